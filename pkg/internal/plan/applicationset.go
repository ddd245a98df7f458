package plan

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/diff"
)

// resourcesFinalizer on an Application makes Argo CD delete its workloads with it.
const resourcesFinalizer = "resources-finalizer.argocd.argoproj.io"

// guardApplicationSet refuses a change after which Argo CD may delete Applications, and their
// workloads. It goes by the live policy: one that arrives with the same change is too late for
// Applications that already carry the finalizer.
func (b *builder) guardApplicationSet(o *Object) {
	change := losesApplications(o.Live, o.result)
	var why string
	switch {
	case change == "":
		return
	case diff.Fields("spec", "syncPolicy", "preserveResourcesOnDeletion").Get(o.Live) != true:
		why = "spec.syncPolicy.preserveResourcesOnDeletion is not set in the cluster"
	case strings.Contains(fmt.Sprint(o.Live["spec"]), resourcesFinalizer): // in the template, its patch, or a generator's own
		why = "its template has " + resourcesFinalizer + ", which preserveResourcesOnDeletion does not remove"
	default:
		return
	}
	b.guardDelete(o, fmt.Sprintf("%s, so Argo CD deletes the Applications that it no longer yields, with all that they deployed (%s)", change, why))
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
