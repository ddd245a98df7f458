package doctor

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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
		var owned map[string]any
		if strings.HasPrefix(entry.Manager, "argocd") || entry.FieldsV1 == nil || decode(entry.FieldsV1, &owned) != nil {
			continue
		}
		// Controllers annotate and report on most objects, which Argo CD does not count as a difference.
		delete(owned, "f:metadata")
		delete(owned, "f:status")
		if len(owned) > 0 {
			managers = append(managers, entry.Manager)
			found, list := ownedPointers(owned, "")
			pointers = append(pointers, found...)
			inList = inList || list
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

// ownedPointers turns a set of managed fields into JSON pointers. It also reports whether some
// field is in an item of a keyed list, which a pointer cannot name.
func ownedPointers(set map[string]any, at string) (pointers []string, inList bool) {
	for member, beneath := range set {
		name, isField := strings.CutPrefix(member, "f:")
		pointer := at + "/" + strings.NewReplacer("~", "~0", "/", "~1").Replace(name)
		switch children, _ := beneath.(map[string]any); {
		case !isField:
			inList = inList || member != "."
		case len(children) == 0:
			pointers = append(pointers, pointer)
		default:
			found, list := ownedPointers(children, pointer)
			pointers = append(pointers, found...)
			inList = inList || list
		}
	}
	return pointers, inList
}

func flowList(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = strconv.Quote(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}
