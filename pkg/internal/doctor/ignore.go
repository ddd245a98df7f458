package doctor

import (
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/keelson/keelson/pkg/internal/diff"
)

// maxPointers is the most fields that a fix lists. Beyond that, it names their field manager instead.
const maxPointers = 4

// likelyIgnore guesses the fields of an ignoreDifferences entry for a resource that keeps
// differing, and says on what grounds. They are empty if there is no clue.
func likelyIgnore(r *resource) (fields, why string) {
	switch {
	case strings.HasSuffix(r.Kind, "WebhookConfiguration"):
		return `jqPathExpressions: [".webhooks[]?.clientConfig.caBundle"]`, "its caBundle is usually injected"
	case r.ref().IsCRD():
		return "jsonPointers: [/spec/conversion/webhook/clientConfig/caBundle]", "its caBundle is usually injected"
	case r.Kind == "APIService":
		return "jsonPointers: [/spec/caBundle]", "its caBundle is usually injected"
	case r.live == nil:
		return "", "the live object was not seen"
	}
	var managers, pointers []string
	inList := false
	for _, entry := range (&unstructured.Unstructured{Object: r.live}).GetManagedFields() {
		if strings.HasPrefix(entry.Manager, "argocd") {
			continue
		}
		for _, owned := range comparedFields(entry) {
			managers = append(managers, entry.Manager)
			if pointer, ok := pointerTo(owned); ok {
				pointers = append(pointers, pointer)
			} else {
				inList = true
			}
		}
	}
	slices.Sort(managers)
	slices.Sort(pointers)
	managers = slices.Compact(managers)
	pointers = slices.Compact(pointers)
	switch who := strings.Join(managers, ", "); {
	case len(managers) == 0:
		return "", "nobody else writes it, so suspect a mutating webhook, a default, or a template that is random"
	case inList || len(pointers) > maxPointers:
		return "managedFieldsManagers: " + flowList(managers), who + " also writes it"
	default:
		return "jsonPointers: " + flowList(pointers), who + " writes " + strings.Join(pointers, ", ")
	}
}

// comparedFields returns the innermost fields that a manager owns, outside metadata and status.
// Controllers annotate and report on most objects, and Argo CD does not count that as a difference.
func comparedFields(entry metav1.ManagedFieldsEntry) (paths []fieldpath.Path) {
	var set fieldpath.Set
	if entry.FieldsV1 == nil || set.FromJSON(entry.FieldsV1.GetRawReader()) != nil {
		return nil
	}
	notCompared := fieldpath.NewSet(fieldpath.MakePathOrDie("metadata"), fieldpath.MakePathOrDie("status"))
	set.RecursiveDifference(notCompared).Leaves().Iterate(func(path fieldpath.Path) { paths = append(paths, path.Copy()) })
	return paths
}

// pointerTo spells a managed field as a JSON pointer. That fails for a field in an item of a keyed list.
func pointerTo(owned fieldpath.Path) (string, bool) {
	var names []string
	for _, element := range owned {
		if element.FieldName == nil {
			return "", false
		}
		names = append(names, *element.FieldName)
	}
	return diff.Fields(names...).Pointer()
}

func flowList(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = strconv.Quote(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
