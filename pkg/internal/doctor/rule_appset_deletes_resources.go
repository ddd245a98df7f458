package doctor

import (
	"slices"
	"strings"
)

func appSetDeletes() Rule {
	return Rule{
		ID: "appset-deletes-resources", Severity: Warning,
		Finds: "an ApplicationSet that does not preserve its resources",
		check: about(func(s *snapshot) []*applicationSet { return s.applicationSets }, func(_ *snapshot, set *applicationSet) *Finding {
			const message, finalizer = "when a generator stops yielding an Application, or the set is deleted, the workloads are deleted too", "resources-finalizer.argocd.argoproj.io"
			// The controller adds the finalizer only to a template that has none of its own.
			own := set.Spec.Template.Metadata.Finalizers
			switch {
			case slices.ContainsFunc(own, func(name string) bool { return strings.HasPrefix(name, finalizer) }):
				return &Finding{
					Message: message, Evidence: []string{"its template has the finalizer " + finalizer},
					Fix: "remove that from spec.template.metadata.finalizers, and set spec.syncPolicy.preserveResourcesOnDeletion to true",
				}
			case len(own) == 0 && !set.Spec.SyncPolicy.PreserveResourcesOnDeletion:
				return &Finding{
					Message: message, Evidence: []string{"spec.syncPolicy.preserveResourcesOnDeletion is not true"},
					Fix: "in the ApplicationSet's manifest, set spec.syncPolicy.preserveResourcesOnDeletion to true",
				}
			default:
				return nil
			}
		}),
	}
}
