package helm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Record is one revision with its body.
type Record struct {
	Revision
	*Manifest
	Values       map[string]any
	ChartName    string
	ChartVersion string
	// ServerSide is set when Helm 4 applied the revision server-side.
	ServerSide bool
	// HelmVersion is the one that rendered the revision, as far as the record shows.
	HelmVersion model.HelmVersion

	info release.Info
	body body
	// stored is the digest of the body as it was last read or written.
	stored string
}

// Description is the last column of `helm history`.
func (r *Record) Description() string { return r.info.Description }

// Notes are the chart's NOTES.txt, as rendered for the revision.
func (r *Record) Notes() string { return r.info.Notes }

// Made is when the revision was begun, by the clock of the machine that made it.
func (r *Record) Made() time.Time { return r.info.LastDeployed.Time }

// Chart spells the chart's name and version as `helm history` does.
func (r *Record) Chart() string { return r.ChartName + "-" + r.ChartVersion }

// Deleted is when Helm began to uninstall the revision, if it has.
func (r *Record) Deleted() time.Time { return r.info.Deleted.Time }

// Fetched is a record's Secret, not yet decoded. The zero value is that of no revision.
type Fetched struct {
	secret *corev1.Secret
	engine *Engine
}

// Fetch gets a revision's Secret.
func (s *Store) Fetch(ctx context.Context, revision Revision) (Fetched, error) {
	secret, err := s.client.Core.Secrets(revision.meta.Namespace).Get(ctx, revision.meta.Name, metav1.GetOptions{})
	if err != nil {
		return Fetched{}, fmt.Errorf("read revision %d: %w", revision.Number, err)
	}
	return Fetched{secret, s.engine}, nil
}

// Is reports whether the Secret is that of the revision.
func (f Fetched) Is(revision Revision) bool {
	return f.secret != nil && f.secret.UID == revision.meta.UID
}

// Read fetches a revision's body.
func (s *Store) Read(ctx context.Context, revision Revision) (*Record, error) {
	fetched, err := s.Fetch(ctx, revision)
	if err != nil {
		return nil, err
	}
	return fetched.Record()
}

// Record decodes the body.
func (f Fetched) Record() (*Record, error) {
	record, err := f.engine.decode(f.secret)
	if err != nil {
		return nil, fmt.Errorf("read revision %s from the Secret %s/%s: %w; restore it, or delete it to fall back on the revision before",
			f.secret.Labels["version"], f.secret.Namespace, f.secret.Name, err)
	}
	return record, nil
}

func (e *Engine) decode(secret *corev1.Secret) (*Record, error) {
	b, err := e.decodeBody(secret.Data[recordKey])
	if err != nil {
		return nil, err
	}
	r := &Record{Revision: revisionOf(secret.ObjectMeta), body: b, stored: digestOfRecord(secret)}
	var method string
	var hooks []*release.Hook
	if errors.Join(b.get("info", &r.info), b.get("config", &r.Values), b.get("hooks", &hooks), b.get("apply_method", &method)) != nil {
		return nil, errUndecodable
	}
	metadata := gjson.Get(b["chart"], "metadata")
	r.ChartName, r.ChartVersion, r.ServerSide = metadata.Get("name").Str, metadata.Get("version").Str, method == "ssa"
	if method != "" {
		r.HelmVersion = model.Helm4
	}
	text, _ := e.manifests.Do(b["manifest"], func() (string, error) { return gjson.Parse(b["manifest"]).Str, nil }) // it cannot fail
	r.Manifest, err = e.parseManifest(text, hooks)
	return r, err
}

// HasValues reports whether these are the record's values.
func (r *Record) HasValues(given map[string]any) bool {
	var values map[string]any
	text, err := json.Marshal(given)
	if err != nil || json.Unmarshal(text, &values) != nil {
		return false
	}
	return len(values)+len(r.Values) == 0 || reflect.DeepEqual(values, r.Values)
}

// MadeFrom reports whether the record's chart and values are those of the render.
func (r *Record) MadeFrom(rendered *Rendered) bool {
	if !r.HasValues(rendered.Input.Values) {
		return false
	}
	if r.ChartDigest == ShortDigest(rendered.Input.Chart.Digest) {
		return true
	}
	// Helm's record has no digest, and a chart that was packed again has another. It has
	// the top chart's files, though.
	var stored chart.Chart
	if r.body.get("chart", &stored) != nil || stored.Metadata == nil || stored.Metadata.Version != rendered.chart.Metadata.Version {
		return false
	}
	// A record has no subcharts, so where the digest is known to differ, one of those may have changed.
	if stored.Metadata.AppVersion != rendered.chart.Metadata.AppVersion || r.ChartDigest != "" && len(rendered.chart.Dependencies()) > 0 {
		return false
	}
	contents := func(files []*chart.File) map[string]string {
		byName := map[string]string{}
		for _, file := range files {
			byName[file.Name] = string(file.Data)
		}
		return byName
	}
	sameDefaults := r.ChartDigest == "" || sameJSON(stored.Values, rendered.chart.Values)
	return sameDefaults && maps.Equal(contents(stored.Templates), contents(rendered.chart.Templates))
}

func sameJSON(a, b any) bool {
	textA, errA := json.Marshal(a)
	textB, errB := json.Marshal(b)
	return errA == nil && errB == nil && string(textA) == string(textB)
}

// StoredCRDs returns the crds/ of the revision's top chart. Helm does not record subcharts.
func (s *Store) StoredCRDs(r *Record) []Object {
	var stored chart.Chart
	if r.body.get("chart", &stored) != nil {
		return nil
	}
	var all []Object
	for _, crd := range stored.CRDObjects() {
		objects, _ := s.engine.parseDocuments(string(crd.File.Data), crd.Filename) // a broken one was never applied
		all = append(all, objects...)
	}
	return all
}

// RenderedAs returns what .Release said when the revision's manifest was rendered. That is
// not the revision itself if it repeats an earlier one.
func (r *Record) RenderedAs() (revision int, install bool) {
	if number, operation, ok := strings.Cut(r.Repeats, "-"); ok {
		revision, _ = strconv.Atoi(number) // we wrote it
		return revision, operation == "install"
	}
	revision = cmp.Or(r.RollbackTo(), r.Number)
	if revision == 1 || strings.HasPrefix(r.info.Description, InstallComplete) {
		return 1, true
	}
	return revision, false
}

// Repeated returns the mark for a revision that repeats this one.
func (r *Record) Repeated() string {
	revision, install := r.RenderedAs()
	if install {
		return RepeatedInstall(revision)
	}
	return fmt.Sprintf("%d-upgrade", revision)
}

// RepeatedInstall returns the mark for a manifest that was rendered as an install, in the given revision.
func RepeatedInstall(revision int) string { return fmt.Sprintf("%d-install", revision) }

// The descriptions that Helm gives a revision that succeeded.
const (
	InstallComplete = "Install complete"
	UpgradeComplete = "Upgrade complete"
)

// BeingUninstalled is the description that tells our uninstall from Helm's.
const BeingUninstalled = "Keelson is uninstalling this release"

// NewRecord makes a render into a revision that is not stored yet. It fails if the record
// would be too large, which is why it is called while planning.
func NewRecord(rendered *Rendered) (*Record, error) {
	shared, err := rendered.record()
	r := shared.Clone()
	r.Manifest = rendered.Manifest
	r.Values = rendered.Input.Values
	return r, err
}

func newRecord(rendered *Rendered) (*Record, error) {
	r := &Record{
		Manifest:     rendered.Manifest,
		Values:       rendered.Input.Values,
		ChartName:    rendered.chart.Name(),
		ChartVersion: rendered.chart.Metadata.Version,
		HelmVersion:  rendered.Input.HelmVersion,
		info:         release.Info{Notes: rendered.notes},
		body:         body{},
	}
	r.storeApplyMethod()
	err := errors.Join(r.body.set("chart", rendered.chart), r.body.set("manifest", rendered.Text), r.storeStatus())
	if len(r.Values) > 0 {
		err = errors.Join(err, r.body.set("config", r.Values))
	}
	if err == nil {
		_, err = r.body.encode(recordHeadroom)
	}
	return r, err
}

// IsCurrent reports whether the record is the whole revision as that is stored now. It takes a nil.
func (r *Record) IsCurrent(revision Revision) bool {
	return r != nil && r.body != nil && r.meta.UID == revision.meta.UID && r.meta.ResourceVersion == revision.meta.ResourceVersion
}

// Clone returns a copy that can be written without changing the original.
func (r *Record) Clone() *Record {
	clone := *r
	clone.body = maps.Clone(r.body)
	clone.Manifest = r.withOwnHooks()
	return &clone
}

// Repeat returns a copy of the revision to be stored as a new one, as a rollback does.
func (r *Record) Repeat() *Record {
	repeat := *r
	repeat.body = maps.Clone(r.body)
	repeat.storeApplyMethod()
	delete(repeat.body, "info") // what Helm 4 noted there is about the old revision
	return &repeat
}

// storeApplyMethod says that the revision is applied client-side. Only Helm 4 writes that field, so it also
// tells which version rendered a revision.
func (r *Record) storeApplyMethod() {
	if r.HelmVersion == model.Helm4 {
		r.body["apply_method"] = `"csa"`
	}
}

// storeStatus puts the record's status and its hooks' last runs into its body. It keeps the fields
// that Helm 4 has added to either, which Helm 3's types would drop.
func (r *Record) storeStatus() error {
	var hooks []*release.Hook
	for _, hook := range r.Hooks {
		hooks = append(hooks, hook.hook)
	}
	var info map[string]json.RawMessage
	err := r.body.get("info", &info)
	err = errors.Join(err, overlay(&info, r.info))
	err = errors.Join(err, r.body.set("info", info))
	if len(hooks) == 0 {
		return err
	}
	var stored []map[string]json.RawMessage
	err = errors.Join(err, r.body.get("hooks", &stored))
	if len(stored) != len(hooks) {
		stored = make([]map[string]json.RawMessage, len(hooks))
	}
	for i, hook := range hooks {
		err = errors.Join(err, overlay(&stored[i], hook))
	}
	return errors.Join(err, r.body.set("hooks", stored))
}

// overlay sets the JSON fields of value in an object, and leaves its other fields as they are.
func overlay(object *map[string]json.RawMessage, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, object)
}

// Ran notes a hook's outcome, for `helm status` and `helm get hooks`.
func (h Hook) Ran(started time.Time, succeeded bool) {
	h.hook.LastRun = release.HookExecution{
		StartedAt:   helmtime.Time{Time: started},
		CompletedAt: helmtime.Now(),
		Phase:       release.HookPhaseFailed,
	}
	if succeeded {
		h.hook.LastRun.Phase = release.HookPhaseSucceeded
	}
}
