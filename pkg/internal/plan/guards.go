package plan

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
)

// The consent flags.
const (
	allowDelete    = "--allow-delete"
	overwriteDrift = "--overwrite-drift"
	takeOwnership  = "--take-ownership"
)

// An upgrade that deletes this many objects, and over half of its release, is more likely
// a broken values file than a wish.
const massDeletion = 5

func quote(id model.ID) string { return "'" + id.String() + "'" }

// refusal names the way out that loses nothing first, and then the flag for this one target.
func (b *builder) refusal(o *Object, reason, remedy, flag string) model.Refusal {
	refusal := model.Refusal{Reason: reason, Flag: flag, Remedy: fmt.Sprintf("%s, or pass %s=%s", remedy, flag, quote(b.id))}
	if o != nil {
		refusal.Object = o.Ref.String()
	}
	return refusal
}

// protection says what would be lost with an object, or "" if it can simply be made again.
func (s *Step) protection(ref model.Ref, live map[string]any) string {
	claims, _ := diff.Fields("spec", "volumeClaimTemplates").Get(live).([]any)
	switch {
	case ref.IsCRD():
		return "every object of its kind goes with it"
	case ref.Is("", "PersistentVolumeClaim"), ref.Is("", "PersistentVolume"):
		return "its data may go with it"
	case ref.Is("", "Namespace"):
		return "everything in it goes with it"
	case ref.Is("apps", "StatefulSet") && len(claims) > 0:
		return "it holds data in volumes"
	case ref.Is("argoproj.io", "Application"), ref.Is("argoproj.io", "ApplicationSet"):
		return "Argo CD may delete everything that it deployed"
	case ref.Is("argoproj.io", "AppProject"):
		return "its Applications stop working"
	case s.Input.Health.Policy(ref.Group(), ref.Kind).Protected:
		return "a health bundle protects its kind, since what it stands for goes with it"
	default:
		return ""
	}
}

// MayDelete reports whether the user has consented to losing the object.
func (s *Step) MayDelete(ref model.Ref) bool {
	return s.Planner.options.Consent.AllowDelete.Covers(s.Target.ID) || slices.ContainsFunc(s.Target.Options.AllowDelete, func(entry string) bool {
		if strings.Count(entry, "/") == 2 {
			return model.Match(entry, ref.Kind+"/"+ref.Namespace+"/"+ref.Name)
		}
		return model.Match(entry, ref.Kind+"/"+ref.Name)
	})
}

// Spares says why a clean-up after a failure must leave the object, or "" if it need not.
func (s *Step) Spares(o *Object) string {
	if loss := s.protection(o.Ref, o.Body); loss != "" && !s.MayDelete(o.Ref) {
		return loss
	}
	if isKept(o.Body) {
		return "it has " + resourcePolicy + ": keep"
	}
	return ""
}

func isKept(object map[string]any) bool {
	return strings.EqualFold(strings.TrimSpace(diff.Annotation(object, resourcePolicy)), "keep")
}

func (b *builder) guardDelete(o *Object, reason string) {
	if b.MayDelete(o.Ref) {
		return
	}
	remedy := fmt.Sprintf("if that is meant, add allowDelete: [%s/%s] to the release", o.Ref.Kind, o.Ref.Name)
	if b.Target.Position.File == "" { // an orphan has no release to add it to
		remedy = "declare the release again"
	}
	b.refuse(b.refusal(o, reason, remedy, allowDelete))
}

// guardUpdate checks a write to an object that exists.
func (b *builder) guardUpdate(o *Object) {
	if o.Change == "" {
		return
	}
	if o.Change == model.ChangeReplace {
		reason := "it must be deleted and created again, because " + o.note
		if loss := b.protection(o.Ref, o.Live); loss != "" {
			reason += ", and " + loss
		}
		b.guardDelete(o, reason)
	}
	if o.Ref.Is("argoproj.io", "ApplicationSet") && losesGenerator(o.Live, o.result) {
		b.guardDelete(o, "a generator is changed or removed, so Argo CD deletes the Applications that it no longer yields, with all that they deployed "+
			"(spec.syncPolicy.preserveResourcesOnDeletion is not set in the cluster)")
	}
	if b.overwrite() {
		return
	}
	for _, edit := range o.edits {
		switch what := fmt.Sprintf("%s was edited by hand%s", edit.Path, parenthesized(edit.Managers)); {
		case edit.Conflict:
			b.refuse(b.refusal(o, what+", and the state changes it to something else", "put the live value into the state", overwriteDrift))
		case o.Change == model.ChangeReplace:
			b.refuse(b.refusal(o, what+", which the replacement would lose", "put the live value into the state", overwriteDrift))
		}
	}
}

// guardMounted refuses to replace a claim that a pod uses: it would hang in deletion.
func (b *builder) guardMounted(ctx context.Context, o *Object) {
	pods, err := b.Planner.Client.Core.Pods(o.Ref.Namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return // the wait for the deletion will tell
	}
	for _, pod := range pods.Items {
		if slices.ContainsFunc(pod.Spec.Volumes, func(v corev1.Volume) bool {
			return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == o.Ref.Name
		}) {
			b.refuse(model.Refusal{
				Object: o.Ref.String(), Reason: "it cannot be replaced while the pod " + pod.Name + " uses it",
				Remedy: "scale its workload down first, or give the new claim another name",
			})
			return
		}
	}
}

func parenthesized(managers []string) string {
	if len(managers) == 0 {
		return ""
	}
	return " (" + strings.Join(managers, ", ") + ")"
}

// losesGenerator goes by the live policy: one that arrives with the same change is too late
// for Applications that already carry the finalizer.
func losesGenerator(live, result map[string]any) bool {
	if diff.Fields("spec", "syncPolicy", "preserveResourcesOnDeletion").Get(live) == true {
		return false
	}
	before, _ := diff.Fields("spec", "generators").Get(live).([]any)
	after, _ := diff.Fields("spec", "generators").Get(result).([]any)
	return slices.ContainsFunc(before, func(old any) bool {
		return !slices.ContainsFunc(after, func(kept any) bool { return reflect.DeepEqual(old, kept) })
	})
}

// planDeletes finds the objects that were applied and are no longer wanted.
func (b *builder) planDeletes(ctx context.Context, past map[model.Key]*stored, order []model.Key) {
	wanted := map[model.Key]bool{}
	for _, object := range allObjects(b.manifest) {
		wanted[b.place(object.Ref).Key()] = true
	}
	var gone []*Object
	for _, key := range slices.Backward(order) {
		if !wanted[key] {
			gone = append(gone, past[key].latest)
		}
	}
	each(gone, func(o *Object) { b.failAt(o, b.planDelete(ctx, o, past[o.Ref.Key()])) })
	b.Deletes = slices.DeleteFunc(gone, func(o *Object) bool { return o.Change == "" })
	slices.SortStableFunc(b.Deletes, func(x, y *Object) int {
		return cmp.Compare(helm.UninstallRank(x.Ref.Kind), helm.UninstallRank(y.Ref.Kind))
	})

	unconsented := slices.DeleteFunc(slices.Clone(b.Deletes), func(o *Object) bool { return b.MayDelete(o.Ref) })
	if len(unconsented) > 0 && b.undo == nil {
		if _, err := b.Planner.others(); err != nil {
			b.refuse(b.refusal(nil, fmt.Sprintf("%s would be deleted, and may have moved to a release that is not selected and cannot be rendered", unconsented[0].Ref),
				"repair or select that release", allowDelete))
		}
	}
	if n := len(unconsented); b.Action == model.ActionUpgrade && b.undo == nil && n >= massDeletion && 2*n > len(order) {
		b.refuse(b.refusal(nil, fmt.Sprintf("the upgrade deletes %d of the release's %d objects", len(b.Deletes), len(order)), "check that the values are whole", allowDelete))
	}
}

func (b *builder) planDelete(ctx context.Context, o *Object, past *stored) error {
	if err := b.read(ctx, o); err != nil || o.Live == nil {
		return err
	}
	if why := b.whyKept(o, past); why != "" {
		b.note("%s stays: %s", o.Ref, why)
		return nil
	}
	if loss := b.protection(o.Ref, o.Live); loss != "" {
		b.guardDelete(o, "it would be deleted, and "+loss)
	}
	if b.Action == model.ActionUpgrade {
		if err := b.guardEditedDelete(ctx, o, past); err != nil {
			return err
		}
	}
	o.Change = model.ChangeDelete
	if b.Planner.options.Writing {
		if err := b.Planner.Client.Delete(ctx, o.Ref, "", cluster.DryRun); cluster.Denied(err) {
			return b.judge(o, err)
		}
	}
	return nil
}

// whyKept says why an object that left the manifest stays in the cluster, if it does.
func (b *builder) whyKept(o *Object, past *stored) string {
	owner, owned := b.ownerOf(o.Live)
	application, _ := argoApplication(o)
	switch {
	case owned && owner != b.id:
		return fmt.Sprintf("the release %s/%s owns it now", owner.Namespace, owner.Name)
	case !owned && !b.wrote(past):
		return "this release never wrote it"
	case application != "":
		return "the Argo CD Application " + application + " tracks it"
	case isKept(o.Live) || isKept(o.Body):
		return "it has " + resourcePolicy + ": keep"
	case slices.ContainsFunc(b.ownCRDs, func(crd helm.Object) bool { return b.place(crd.Ref).Key() == o.Ref.Key() }):
		return "it has moved to the chart's crds/"
	}
	if rivals := b.rivals(o.Ref.Key()); len(rivals) > 0 {
		return fmt.Sprintf("it is handed over to %s/%s", rivals[0].target.ID.Namespace, rivals[0].target.ID.Name)
	}
	if b.undo == nil {
		return ""
	}
	if slices.ContainsFunc(b.undo.Manifest, func(was *Object) bool { return was.Ref.Key() == o.Ref.Key() && was.Live != nil }) {
		return "it was there before this run"
	}
	return b.Spares(o)
}

// guardEditedDelete keeps an upgrade from taking a hand edit away with its object.
func (b *builder) guardEditedDelete(ctx context.Context, o *Object, past *stored) error {
	o.input.Applied = past.versions
	unchanged := b.Planner.newBuilder(b.Input) // it writes nothing, so it only looks for drift
	unchanged.apis = b.apis
	if err := unchanged.planUpdate(ctx, o); err != nil {
		return err
	}
	o.edits = slices.DeleteFunc(o.edits, func(e diff.Edit) bool { return e.Applied == nil })
	if len(o.edits) > 0 && !b.overwrite() && !b.MayDelete(o.Ref) {
		edit := o.edits[0]
		b.refuse(b.refusal(o, fmt.Sprintf("%s was edited by hand%s, and the state deletes the object", edit.Path, parenthesized(edit.Managers)), "keep the object in the state", overwriteDrift))
	}
	return nil
}
