package planner

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// Keys says how the fingerprints of a run are keyed. See plan.StepFingerprint.
type Keys struct {
	PlanID string
	// Portable asks for keys that another process can make again from the SOPS files and the cluster.
	// Without it, each key is random and lasts for this run.
	Portable bool
	// Approved has the steps of the saved plan that the run applies, whose keys must be made again.
	Approved map[model.ID]*plan.Step
}

// fingerprinter makes the fingerprints of one release.
type fingerprinter struct {
	// key is nil if there is nothing to make one from.
	key      []byte
	source   plan.KeySource
	unstable []plan.UnstableField
}

// newFingerprinter is told whether the step leaves out the contents of an object.
func newFingerprinter(ctx context.Context, p planned, hidesObjects bool) *fingerprinter {
	keys := p.planner.options.Keys
	switch {
	case p.earlier != nil:
		return p.earlier.fingerprinter
	case !keys.Portable || p.Undoes != nil:
		return &fingerprinter{key: []byte(rand.Text())}
	}
	f := &fingerprinter{}
	if approved := keys.Approved[p.id]; approved != nil {
		f.source = approved.Fingerprint.KeySource
		f.unstable = approved.Fingerprint.Unstable
	} else {
		f.source = p.chooseKeySource(ctx)
		f.unstable = p.findUnstable(ctx)
	}
	chart, _ := p.Chart()
	uid := p.uidOf(ctx, f.source)
	hidesValues := hidesObjects || p.readsCluster || chart.Secrets.present() ||
		slices.ContainsFunc(p.contents.all(), func(o *Object) bool { return o.Ref.Is("", "Secret") })
	if uid == "" && len(chart.KeyDigests) == 0 && hidesValues && keys.Approved == nil {
		p.findings.warn("apply --plan will refuse this release: it has hidden values, and nothing to key their fingerprints with; " +
			"make the plan with credentials that can get the namespace default")
		return f
	}
	f.key = []byte(strings.Join(append([]string{keys.PlanID, p.id.String(), uid}, chart.KeyDigests...), "\n"))
	return f
}

// chooseKeySource picks an object whose UID only those know who can read the cluster.
func (o observed) chooseKeySource(ctx context.Context) plan.KeySource {
	namespace := plan.KeySource{Namespace: metav1.NamespaceDefault}
	switch {
	case len(o.history) > 0:
		return plan.KeySource{Revision: o.history.Last().Number}
	case o.uidOf(ctx, namespace) != "":
		return namespace
	default:
		return plan.KeySource{}
	}
}

// uidOf returns "" if the object is gone or cannot be read. The key is then another, or there is none.
func (o observed) uidOf(ctx context.Context, source plan.KeySource) string {
	for _, revision := range o.history {
		if revision.Number == source.Revision {
			return revision.UID()
		}
	}
	if source.Namespace == "" {
		return ""
	}
	uid, _ := o.planner.namespaceUIDs.Do(source.Namespace, func() (string, error) {
		namespace, err := o.planner.client.Get(ctx, namespaceRef(source.Namespace))
		return diff.Meta(namespace, "uid"), err
	})
	return uid
}

// findUnstable renders the chart as a later try of the same plan would, and returns what differs.
func (p planned) findUnstable(ctx context.Context) (fields []plan.UnstableField) {
	if p.render == nil || p.decision.Action == plan.None {
		return nil
	}
	second, err := p.renderWith(ctx, func(input *helm.Input) {
		input.Revision++
		input.ShiftClock = true
	})
	if err != nil {
		return nil // then every difference counts
	}
	twins := bySlot(second.Manifest)
	for at, object := range slots(p.render.Manifest) {
		twin, ok := twins[at]
		if !ok || reflect.DeepEqual(object.Body, twin.Body) {
			continue
		}
		for _, path := range p.masking.unstablePaths(diff.Normalize(object.Body), diff.Normalize(twin.Body)) {
			fields = append(fields, plan.UnstableField{Slot: at, Path: path})
		}
	}
	return fields
}

// unstablePaths returns the places where two renders of an object differ, in a form that is fit for
// a plan: a path ends above a name that is random or that holds a secret.
func (m *masking) unstablePaths(first, second map[string]any) (paths []diff.Path) {
	for _, path := range diff.Changes(first, second) {
		if path.Get(first) == nil || path.Get(second) == nil {
			path = path[:len(path)-1]
		}
		path = m.aboveSecrets(path)
		if !slices.ContainsFunc(paths, path.Under) {
			paths = append(paths, path)
		}
	}
	return paths
}

// fingerprintSize is in bytes. Nobody without the key can search for a collision, so 12 are plenty.
const fingerprintSize = 12

func (f *fingerprinter) of(parts ...any) string {
	if f.key == nil {
		return ""
	}
	mac := hmac.New(sha256.New, f.key)
	if err := json.NewEncoder(mac).Encode(parts); err != nil {
		return rand.Text() // what has no JSON, such as NaN, is equal to nothing
	}
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil)[:fingerprintSize])
}

func (f *fingerprinter) ofStep(p planned) plan.StepFingerprint {
	step := plan.StepFingerprint{KeySource: f.source, KeyCheck: f.of("key"), Unstable: f.unstable}
	for _, revision := range p.history {
		if revision.Plan == "" || revision.Plan != p.planner.options.Keys.PlanID {
			step.BaseRevision = revision.Number
		}
	}
	step.Inputs = f.of("no chart")
	if chart, ok := p.Chart(); ok {
		settings := []any{p.options.CRDs, p.options.CreateNamespace, p.options.IgnoreDifferences, p.Ignore}
		if p.options.HelmVersion != model.Helm3 { // the default adds nothing, so that saved plans stay valid
			settings = append(settings, p.options.HelmVersion.String())
		}
		step.Inputs = f.of(chart.RenderDigest, chart.Values, chart.Shape, chart.Shape.DeclaredNamespace, settings)
	}
	return step
}

// ofObjects returns the function that fingerprints the objects of a plan.
func (f *fingerprinter) ofObjects(p planned) func(*Object) plan.ObjectFingerprint {
	current := f.locateUnstable(p.manifest(p.decision))
	// An earlier try of this plan may have left objects with random names, which this try deletes.
	leftover := map[origin]unstableObject{}
	for _, record := range p.applied {
		if record.Plan == p.planner.options.Keys.PlanID {
			maps.Copy(leftover, f.locateUnstable(record.Manifest))
		}
	}
	return func(o *Object) plan.ObjectFingerprint {
		if o.Change != plan.Delete {
			return f.ofObject(o, current[o.origin])
		}
		unstable := leftover[o.origin]
		fingerprint := f.ofObject(o, unstable)
		fingerprint.Leftover = unstable.hasRandomName()
		return fingerprint
	}
}

// unstableObject has the unstable fields of one object, if it has any.
type unstableObject struct {
	slot  slot
	paths []diff.Path
}

func (f *fingerprinter) locateUnstable(manifest *helm.Manifest) map[origin]unstableObject {
	objects := map[origin]unstableObject{}
	if len(f.unstable) == 0 {
		return objects
	}
	inSlot := bySlot(manifest)
	for _, field := range f.unstable {
		if object, ok := inSlot[field.Slot]; ok {
			at := originOf(object)
			objects[at] = unstableObject{slot: field.Slot, paths: append(objects[at].paths, field.Path)}
		}
	}
	return objects
}

func (u unstableObject) hasRandomName() bool {
	return slices.ContainsFunc(u.paths, diff.Fields("metadata", "name").Under)
}

// stable returns the object with a placeholder in each unstable field.
func (u unstableObject) stable(object map[string]any) map[string]any {
	for _, path := range u.paths {
		if path.Get(object) != nil {
			object = path.Set(object, "unstable")
		}
	}
	return object
}

func (f *fingerprinter) ofObject(o *Object, unstable unstableObject) plan.ObjectFingerprint {
	if !o.changes() || f.key == nil {
		return plan.ObjectFingerprint{}
	}
	fingerprint := plan.ObjectFingerprint{Identity: f.of(o.Ref.Group(), o.Ref.Kind, o.Ref.Name), Contested: o.Contested}
	if unstable.hasRandomName() {
		fingerprint.Identity = f.of(unstable.slot)
	}
	if o.Change != plan.Delete {
		fingerprint.Content = f.of(unstable.stable(o.normalized))
	}
	// The merge is used, and not the server's dry run, so that read-only credentials give the same plan.
	if o.merged != nil {
		before, after := unstable.stable(diff.WithoutServerFields(o.Live)), unstable.stable(o.merged)
		for _, path := range diff.Changes(before, after) {
			fingerprint.Fields = append(fingerprint.Fields, f.ofField(path, path.Get(before), path.Get(after))...)
		}
	}
	for _, edit := range o.edits {
		if o.overwrites(edit) {
			fingerprint.Losses = append(fingerprint.Losses, f.of(edit.Path.String(), edit.Live))
		}
	}
	for _, dependent := range o.dependents {
		fingerprint.Losses = append(fingerprint.Losses, f.of("dependent", dependent.Ref.String()))
	}
	for _, dropped := range o.dropped {
		for _, holder := range dropped.Holders {
			fingerprint.Losses = append(fingerprint.Losses, f.of("dropped", dropped.Field, holder.String()))
		}
	}
	if o.deletedByHand {
		fingerprint.Losses = append(fingerprint.Losses, f.of("deleted by hand"))
	}
	if o.owner != nil {
		fingerprint.Losses = append(fingerprint.Losses, f.of("owner", o.owner.Application, o.owner.Release))
	}
	return fingerprint
}

// ofField counts a new map as each of its fields. So it makes no difference if a controller has
// meanwhile added the first annotation to an object that the plan annotates.
func (f *fingerprinter) ofField(path diff.Path, before, after any) (fingerprints []string) {
	added, _ := after.(map[string]any)
	if before != nil || len(added) == 0 {
		return []string{f.of(path.String(), before, after)}
	}
	for _, name := range slices.Sorted(maps.Keys(added)) {
		fingerprints = append(fingerprints, f.ofField(slices.Concat(path, diff.Fields(name)), nil, added[name])...)
	}
	return fingerprints
}
