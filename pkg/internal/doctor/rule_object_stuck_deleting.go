package doctor

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson/keelson/pkg/internal/diff"
)

func objectStuckDeleting() Rule {
	return Rule{
		ID: "object-stuck-deleting", Severity: Error,
		Finds: "an object or namespace of a release that a finalizer keeps from being deleted",
		check: eachObject(func(s *snapshot, o *object) *Finding {
			deleted := o.deleted()
			if deleted == nil || !s.overdue(deleted.Time) {
				return nil
			}
			f := &Finding{Message: "its deletion does not finish", Evidence: []string{"it was deleted " + s.ago(deleted.Time)}}
			finalizers := (&unstructured.Unstructured{Object: o.live}).GetFinalizers()
			for _, finalizer := range finalizers {
				f.Evidence = append(f.Evidence, "it waits for the finalizer "+finalizer)
			}
			switch {
			case slices.Contains(finalizers, "kubernetes.io/pvc-protection"):
				f.Fix = steps("pods still use it, and it goes, with its data, when they do; to see them:", s.kubectlOn("describe", o.ref))
			case len(finalizers) > 0:
				f.Fix = steps("start or repair the controller that owns the finalizer; only if that is gone for good, give up its cleanup:", s.dropFinalizers(o.ref))
			default:
				for _, condition := range conditionsOf(o.live) {
					if o.ref.Is("", "Namespace") && diff.Fields("status").Text(condition) == "True" {
						f.Evidence = append(f.Evidence, diff.Fields("message").Text(condition))
					}
				}
				f.Fix = steps("release or delete what it waits for:", s.kubectlOn("describe", o.ref))
			}
			return f
		}),
	}
}
