package guard

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// Loss says what would be lost with an object, or "" if it can simply be made again.
func Loss(ref model.Ref, object map[string]any, protected bool) string {
	claims, _ := diff.Fields("spec", "volumeClaimTemplates").Get(object).([]any)
	switch {
	case ref.IsCRD():
		return "every object of its kind goes with it"
	case ref.Is("", "PersistentVolumeClaim"), ref.Is("", "PersistentVolume"),
		ref.Is("snapshot.storage.k8s.io", "VolumeSnapshot"), ref.Is("snapshot.storage.k8s.io", "VolumeSnapshotContent"):
		return "its data may go with it"
	case ref.Is("", "Namespace"):
		return "everything in it goes with it"
	case ref.Is("apps", "StatefulSet") && len(claims) > 0:
		return "it holds data in volumes"
	case ref.Is("argoproj.io", "Application"), ref.Is("argoproj.io", "ApplicationSet"):
		return "Argo CD may delete everything that it deployed"
	case ref.Is("argoproj.io", "AppProject"):
		return "its Applications stop working"
	case protected:
		return "a health bundle protects its kind, since what it stands for goes with it"
	default:
		return ""
	}
}

const (
	keepPolicy       = model.ResourcePolicyAnnotation + ": keep"
	removeKeepPolicy = "if that is meant, remove the annotation from the chart and from the cluster first"
)

// IsKeepPolicy reports whether the value of the resource policy asks to keep its object.
func IsKeepPolicy(policy string) bool { return strings.EqualFold(strings.TrimSpace(policy), "keep") }

// KeptByPolicy says why an object is never deleted, if any of its versions asks for that.
func KeptByPolicy(versions ...map[string]any) string {
	for _, object := range versions {
		if IsKeepPolicy(diff.Annotation(object, model.ResourcePolicyAnnotation)) {
			return "it has " + keepPolicy
		}
	}
	return ""
}

// KeptAfterFailure says why atomic and cleanupOnFail must leave an object, or "" if they may delete it.
func KeptAfterFailure(c Consent, ref model.Ref, body map[string]any, protected bool) string {
	if loss := Loss(ref, body, protected); loss != "" && !c.MayDelete(ref) {
		return loss
	}
	return KeptByPolicy(body)
}

func (c Consent) refuseDelete(ref model.Ref, reason string) []plan.Refusal {
	if c.MayDelete(ref) {
		return nil
	}
	remedy := fmt.Sprintf("if that is meant, add allowDelete: [%s/%s] to the release", ref.Kind, ref.Name)
	if c.Orphan {
		remedy = "declare the release again"
	}
	return c.refuse(ref.String(), reason, remedy, model.AllowDeleteFlag)
}

func checkDelete(c Consent, o Object) []plan.Refusal {
	loss := Loss(o.Ref, o.Live, o.Protected)
	if o.Change != plan.Delete || loss == "" {
		return nil
	}
	return c.refuseDelete(o.Ref, "it would be deleted, and "+loss)
}

// ReplaceReason says why an object cannot be updated.
func ReplaceReason(immutable []string) string {
	return strings.Join(immutable, ", ") + " cannot be changed in place"
}

func checkReplace(c Consent, o Object) []plan.Refusal {
	if o.Change != plan.Replace {
		return nil
	}
	reason := "it must be deleted and created again, because " + ReplaceReason(o.Immutable)
	if kept := KeptByPolicy(o.Live, o.Body); kept != "" {
		remedy := "give it another name; or, " + removeKeepPolicy
		return []plan.Refusal{{Object: o.Ref.String(), Reason: reason + ", but " + kept, Remedy: remedy}}
	}
	if loss := Loss(o.Ref, o.Live, o.Protected); loss != "" {
		reason += ", and " + loss
	}
	return c.refuseDelete(o.Ref, reason)
}

func checkRerunHook(c Consent, o Object) []plan.Refusal {
	loss := Loss(o.Ref, o.Body, o.Protected)
	if o.RerunHook == "" || loss == "" {
		return nil
	}
	return c.refuseDelete(o.Ref, "it is a "+o.RerunHook+" hook, so it would be deleted and created again, and "+loss)
}

// checkMountedClaim refuses to replace a claim that a pod uses. Its deletion would hang, and would
// take effect whenever that pod next restarts.
func checkMountedClaim(_ Consent, o Object) []plan.Refusal {
	switch {
	case o.PodsErr != nil:
		return []plan.Refusal{{
			Object: o.Ref.String(),
			Reason: fmt.Sprintf("it cannot be replaced while a pod uses it, and the pods cannot be listed (%v)", o.PodsErr),
			Remedy: "try again with permission to list pods, or give the new claim another name",
		}}
	case o.MountedBy != "":
		return []plan.Refusal{{
			Object: o.Ref.String(),
			Reason: "it cannot be replaced while the pod " + o.MountedBy + " uses it",
			Remedy: "scale its workload down first, or give the new claim another name",
		}}
	default:
		return nil
	}
}

// deletions returns the objects that are deleted, and those among them that lack consent.
func (r Release) deletions() (all, unconsented []Object) {
	all = slices.DeleteFunc(slices.Clone(r.Objects), func(o Object) bool { return o.Change != plan.Delete })
	unconsented = slices.DeleteFunc(slices.Clone(all), func(o Object) bool { return r.Consent.MayDelete(o.Ref) })
	return all, unconsented
}

// checkMovedObjects refuses deletions while it is not known whether another release now wants the objects.
func checkMovedObjects(r Release) []plan.Refusal {
	_, unconsented := r.deletions()
	if r.Undoing || r.UnselectedErr == nil || len(unconsented) == 0 {
		return nil
	}
	reason := fmt.Sprintf("%s would be deleted, and may have moved to a release that is not selected and cannot be rendered",
		unconsented[0].Ref)
	return r.Consent.refuse("", reason, "repair or select that release", model.AllowDeleteFlag)
}

// An upgrade that deletes this many objects, and over half of its release, is more likely a broken
// values file than a wish.
const massDeletion = 5

func checkMassDeletion(r Release) []plan.Refusal {
	all, unconsented := r.deletions()
	if r.Undoing || r.Action != plan.Upgrade || len(unconsented) < massDeletion || 2*len(unconsented) <= r.StoredObjects {
		return nil
	}
	reason := fmt.Sprintf("the upgrade deletes %d of the release's %d objects", len(all), r.StoredObjects)
	return r.Consent.refuse("", reason, "check that the values are whole", model.AllowDeleteFlag)
}

// Prune counts a cluster's releases that carry the state's name.
type Prune struct {
	// Pruned are those that the run removes, Declared those that the state has, and All also has the orphans that stay.
	Pruned, Declared, All int
}

// checkMassPrune is for a state file that was cut short. One release alone is let go, as after a rename, unless none is left.
func checkMassPrune(r Release) []plan.Refusal {
	p := r.Prune
	if 2*p.Pruned <= p.All || p.Pruned == 1 && p.Declared > 0 || r.Consent.DeleteAny {
		return nil
	}
	reason := fmt.Sprintf("the run prunes %d of the %s that the state has on this cluster", p.Pruned, model.Count(p.All, "release"))
	return r.Consent.refuse("", reason, "check that the state is whole", model.AllowDeleteFlag)
}
