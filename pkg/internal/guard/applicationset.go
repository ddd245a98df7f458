package guard

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// resourcesFinalizer on an Application makes Argo CD delete its workloads with it.
const resourcesFinalizer = "resources-finalizer.argocd.argoproj.io"

// checkApplicationSet refuses a change after which Argo CD may delete Applications, and their
// workloads. It goes by the live policy: one that arrives with the same change is too late for
// Applications that already carry the finalizer.
func checkApplicationSet(c Consent, o Object) []plan.Refusal {
	if !o.Ref.Is("argoproj.io", "ApplicationSet") || o.Change != plan.Update && o.Change != plan.Replace {
		return nil
	}
	change, danger := losesApplications(o.Live, o.Result), deletesWorkloads(o.Live)
	if change == "" || danger == "" {
		return nil
	}
	return c.refuseDelete(o.Ref,
		fmt.Sprintf("%s, so Argo CD deletes the Applications that it no longer yields, with all that they deployed (%s)", change, danger))
}

// losesApplications names a change that may take a name from the set's Applications.
func losesApplications(live, result map[string]any) string {
	before, _ := diff.Fields("spec", "generators").Get(live).([]any)
	after, _ := diff.Fields("spec", "generators").Get(result).([]any)
	for _, old := range before {
		if !slices.ContainsFunc(after, func(kept any) bool { return reflect.DeepEqual(old, kept) }) {
			return "a generator is changed or removed"
		}
	}
	if name := diff.Fields("spec", "template", "metadata", "name"); name.Text(live) != name.Text(result) {
		return "the name in its template is changed"
	}
	return ""
}

// deletesWorkloads says why a deleted Application of the set would take its workloads along.
func deletesWorkloads(live map[string]any) string {
	switch {
	case diff.Fields("spec", "syncPolicy", "preserveResourcesOnDeletion").Get(live) != true:
		return "spec.syncPolicy.preserveResourcesOnDeletion is not set in the cluster"
	case strings.Contains(fmt.Sprint(live["spec"]), resourcesFinalizer): // in the template, its patch, or a generator's own
		return "its template has " + resourcesFinalizer + ", which preserveResourcesOnDeletion does not remove"
	default:
		return ""
	}
}
