package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/model"
)

// The consent flags.
const (
	allowDelete    = "--allow-delete"
	overwriteDrift = "--overwrite-drift"
	takeOwnership  = "--take-ownership"
)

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

// mayDelete reports whether the user has consented to losing the object.
func (s *Step) mayDelete(ref model.Ref) bool {
	return s.Planner.options.Consent.AllowDelete.Covers(s.Target.ID) || slices.ContainsFunc(s.Target.Options.AllowDelete, func(entry string) bool {
		if strings.Count(entry, "/") == 2 {
			return model.Match(entry, ref.Kind+"/"+ref.Namespace+"/"+ref.Name)
		}
		return model.Match(entry, ref.Kind+"/"+ref.Name)
	})
}

// Spares says why a clean-up after a failure must leave the object, or "" if it need not.
func (s *Step) Spares(o *Object) string {
	if loss := s.protection(o.Ref, o.Body); loss != "" && !s.mayDelete(o.Ref) {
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
	if b.mayDelete(o.Ref) {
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
	if o.Ref.Is("argoproj.io", "ApplicationSet") {
		b.guardApplicationSet(o)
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
