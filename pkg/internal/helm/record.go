package helm

import (
	"bytes"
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
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/model"
)

// recordTimeout bounds a write of a record, which a signal does not cancel: half of one
// would leave the release pending.
const recordTimeout = 30 * time.Second

// Record is one revision with its body.
type Record struct {
	Revision
	*Manifest
	Values       map[string]any
	ChartName    string
	ChartVersion string
	// ServerSide is set when Helm 4 applied the revision server-side.
	ServerSide bool

	info release.Info
	body body
}

// Description is the last column of `helm history`.
func (r *Record) Description() string { return r.info.Description }

// Read fetches a revision's body.
func (s *Store) Read(ctx context.Context, revision Revision) (*Record, error) {
	secret, err := s.client.Core.Secrets(revision.meta.Namespace).Get(ctx, revision.meta.Name, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("read revision %d: %w", revision.Number, err)
	}
	record, err := s.decode(secret)
	if err != nil {
		return nil, fmt.Errorf("read revision %d from the Secret %s/%s: %w; restore it, or delete it to fall back on the revision before",
			revision.Number, secret.Namespace, secret.Name, err)
	}
	return record, nil
}

func (s *Store) decode(secret *corev1.Secret) (*Record, error) {
	b, err := s.engine.decodeBody(secret.Data[recordKey])
	if err != nil {
		return nil, err
	}
	r := &Record{Revision: revisionOf(secret.ObjectMeta), body: b}
	var method string
	var hooks []*release.Hook
	if errors.Join(b.get("info", &r.info), b.get("config", &r.Values), b.get("hooks", &hooks), b.get("apply_method", &method)) != nil {
		return nil, errUndecodable
	}
	metadata := gjson.Get(b["chart"], "metadata")
	r.ChartName, r.ChartVersion, r.ServerSide = metadata.Get("name").Str, metadata.Get("version").Str, method == "ssa"
	text, _ := s.engine.manifests.Do(b["manifest"], func() (string, error) { return gjson.Parse(b["manifest"]).Str, nil }) // it cannot fail
	r.Manifest, err = s.engine.parseManifest(text, hooks)
	return r, err
}

// MadeFrom reports whether the record's chart and values are those of the render.
func (r *Record) MadeFrom(rendered *Rendered) bool {
	var values map[string]any
	if text, err := json.Marshal(rendered.Input.Values); err != nil || json.Unmarshal(text, &values) != nil {
		return false
	}
	if len(values)+len(r.Values) > 0 && !reflect.DeepEqual(values, r.Values) {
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
		objects, _ := s.engine.parseCRDs(string(crd.File.Data), crd.Filename) // a broken one was never applied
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
	if _, err := fmt.Sscanf(r.info.Description, "Rollback to %d", &revision); err != nil {
		revision = r.Number
	}
	return revision, revision == 1 || r.info.Description == InstallComplete
}

// Repeated returns the mark for a revision that repeats this one.
func (r *Record) Repeated() string {
	revision, install := r.RenderedAs()
	if install {
		return fmt.Sprintf("%d-install", revision)
	}
	return fmt.Sprintf("%d-upgrade", revision)
}

// The descriptions that Helm gives a revision that succeeded.
const (
	InstallComplete = "Install complete"
	UpgradeComplete = "Upgrade complete"
)

// NewRecord makes a render into a revision that is not stored yet. It fails if the record
// would be too large, which is why it is called while planning.
func NewRecord(rendered *Rendered) (*Record, error) {
	r := &Record{
		Manifest: rendered.Manifest, Values: rendered.Input.Values, body: body{}, info: release.Info{Notes: rendered.notes},
		ChartName: rendered.chart.Name(), ChartVersion: rendered.chart.Metadata.Version,
	}
	err := errors.Join(r.body.set("chart", rendered.chart), r.body.set("manifest", rendered.Text), r.body.set("info", r.info), r.setHooks())
	if len(r.Values) > 0 {
		err = errors.Join(err, r.body.set("config", r.Values))
	}
	if err == nil {
		_, err = r.body.encode(recordHeadroom)
	}
	return r, err
}

// Again returns a copy of the revision to be stored anew, as a rollback does.
func (r *Record) Again() *Record {
	again := *r
	again.body = maps.Clone(r.body)
	delete(again.body, "apply_method")
	return &again
}

func (r *Record) setHooks() error {
	var hooks []*release.Hook
	for _, hook := range r.Hooks {
		hooks = append(hooks, hook.hook)
	}
	if len(hooks) == 0 {
		return nil
	}
	return r.body.set("hooks", hooks)
}

// Ran notes a hook's outcome, for `helm status` and `helm get hooks`.
func (h Hook) Ran(started time.Time, succeeded bool) {
	h.hook.LastRun = release.HookExecution{StartedAt: helmtime.Time{Time: started}, CompletedAt: helmtime.Now(), Phase: release.HookPhaseFailed}
	if succeeded {
		h.hook.LastRun.Phase = release.HookPhaseSucceeded
	}
}

// Create stores the record as the revision after the history's last. The Secret's name is
// what keeps two writers, Helm among them, from making the same revision.
func (s *Store) Create(ctx context.Context, id model.ID, r *Record, history History, previous *Record, marks Marks, status Status) error {
	number := history.Last().Number + 1
	now := helmtime.Now()
	r.info.FirstDeployed, r.info.LastDeployed = now, now
	if previous != nil {
		r.info.FirstDeployed = previous.info.FirstDeployed
	}
	// Labels that users gave the release with `helm --labels` are carried over, as Helm does.
	r.meta = metav1.ObjectMeta{
		Name: fmt.Sprintf("sh.helm.release.v1.%s.v%d", id.Name, number), Namespace: id.Namespace,
		Labels: map[string]string{}, Annotations: map[string]string{},
	}
	maps.Copy(r.meta.Labels, history.Last().meta.Labels)
	delete(r.meta.Labels, "modifiedAt")
	delete(r.meta.Labels, writtenLabel)
	maps.Copy(r.meta.Labels, map[string]string{"name": id.Name, "owner": "helm", "version": strconv.Itoa(number), "createdAt": strconv.FormatInt(now.Unix(), 10)})
	labels, annotations := marks.metadata(number)
	for into, from := range map[*map[string]string]map[string]*string{&r.meta.Labels: labels, &r.meta.Annotations: annotations} {
		for key, value := range from {
			if delete(*into, key); value != nil {
				(*into)[key] = *value
			}
		}
	}
	if err := errors.Join(r.body.set("name", id.Name), r.body.set("namespace", id.Namespace), r.body.set("version", number)); err != nil {
		return err
	}
	err := s.write(ctx, r, status, "Keelson is writing this revision")
	if apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("someone else has just made revision %d; look at the diff again", number)
	}
	return err
}

// metadata gives nil for what is to be absent.
func (m Marks) metadata(revision int) (labels, annotations map[string]*string) {
	optional := func(value string) *string {
		if value == "" {
			return nil
		}
		return &value
	}
	var paths []byte
	if len(m.SecretPaths) > 0 {
		paths, _ = json.Marshal(m.SecretPaths) // lists of strings always encode
	}
	labels = map[string]*string{
		stateLabel: optional(m.State), chartLabel: optional(m.ChartDigest), repeatsLabel: optional(m.Repeats), revisionLabel: optional(strconv.Itoa(revision)),
	}
	return labels, map[string]*string{clusterAnnotation: optional(m.Cluster), secretPathsAnnotation: optional(string(paths))}
}

// SetStatus rewrites a record, unless someone else has done so since it was read. An empty
// description keeps the one that is there.
func (s *Store) SetStatus(ctx context.Context, r *Record, status Status, description string) error {
	r.meta.Labels = maps.Clone(r.meta.Labels)
	r.meta.Labels["modifiedAt"] = strconv.FormatInt(time.Now().Unix(), 10)
	if err := s.write(ctx, r, status, cmp.Or(description, r.info.Description)); err != nil {
		return fmt.Errorf("record revision %d as %s: %w", r.Number, status, err)
	}
	return nil
}

// MarkWritten says, with the record's next write, whether all of its objects are in the
// cluster and only the gate is left.
func (r *Record) MarkWritten(written bool) {
	r.meta.Labels = maps.Clone(r.meta.Labels)
	if delete(r.meta.Labels, writtenLabel); written {
		r.meta.Labels[writtenLabel] = "true"
	}
}

// maxDescription keeps a long error from pushing the record over its limit.
const maxDescription = 1500

func (s *Store) write(ctx context.Context, r *Record, status Status, description string) error {
	r.info.Status, r.info.Description = status, description[:min(len(description), maxDescription)]
	r.meta.Labels["status"] = status.String()
	if err := errors.Join(r.body.set("info", r.info), r.setHooks()); err != nil {
		return err
	}
	encoded, err := r.body.encode(0)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTimeout)
	defer cancel()
	secrets := s.client.Core.Secrets(r.meta.Namespace)
	secret := &corev1.Secret{ObjectMeta: r.meta, Type: RecordType, Data: map[string][]byte{recordKey: encoded}}
	wanted := secret
	err = cluster.Confirm(ctx, func() (err error) {
		if r.meta.ResourceVersion == "" {
			secret, err = secrets.Create(ctx, wanted, metav1.CreateOptions{FieldManager: cluster.FieldManager})
		} else {
			secret, err = secrets.Update(ctx, wanted, metav1.UpdateOptions{FieldManager: cluster.FieldManager})
		}
		return err
	}, func() (landed bool, err error) {
		if secret, err = secrets.Get(ctx, wanted.Name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
			return false, nil
		}
		return err == nil && bytes.Equal(secret.Data[recordKey], encoded), err
	})
	if err == nil {
		r.Revision = revisionOf(secret.ObjectMeta)
	}
	return err
}

// Adopt marks an existing revision as ours, leaving its body alone.
func (s *Store) Adopt(ctx context.Context, revision Revision, marks Marks) error {
	labels, annotations := marks.metadata(revision.Number)
	patch, err := json.Marshal(map[string]any{"metadata": map[string]any{"labels": labels, "annotations": annotations}})
	if err == nil {
		err = cluster.Repeat(ctx, func() error {
			_, err := s.client.Metadata.Resource(corev1.SchemeGroupVersion.WithResource("secrets")).Namespace(revision.meta.Namespace).
				Patch(ctx, revision.meta.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: cluster.FieldManager})
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("label revision %d: %w", revision.Number, err)
	}
	return nil
}

// Delete removes records, oldest first, so that the release stays visible until the last is gone.
func (s *Store) Delete(ctx context.Context, revisions History) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), recordTimeout)
	defer cancel()
	for _, r := range revisions {
		err := cluster.Repeat(ctx, func() error {
			return s.client.Core.Secrets(r.meta.Namespace).Delete(ctx, r.meta.Name, metav1.DeleteOptions{})
		})
		if err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("delete the record of revision %d: %w", r.Number, err)
		}
	}
	return nil
}
