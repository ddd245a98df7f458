package diff

import (
	"maps"
	"slices"
	"strings"
)

// WithNulls gives an object that is to be created the nulls that Normalize took from it, where
// the server keeps them: in the data of a ConfigMap or Secret, where null is an empty text, and
// in a custom resource, where it may be a value, as in the Helm values of an Application.
func WithNulls(object, written map[string]any) map[string]any {
	apiVersion, _ := object["apiVersion"].(string)
	group, _, grouped := strings.Cut(apiVersion, "/")
	custom := grouped && strings.Contains(group, ".") && !strings.HasSuffix(group, ".k8s.io")
	for name, field := range written {
		isData := apiVersion == "v1" && slices.Contains([]string{"data", "stringData", "binaryData"}, name)
		if isData || custom && name != "metadata" && name != "status" {
			if restored, changed := withNulls(object[name], field); changed {
				object = maps.Clone(object)
				object[name] = restored
			}
		}
	}
	return object
}

// withNulls copies only the parts of a tree that change.
func withNulls(tree, written any) (any, bool) {
	changed := false
	switch written := written.(type) {
	case map[string]any:
		fields, isMap := tree.(map[string]any)
		if !isMap && tree != nil {
			break
		}
		for name, field := range written {
			if restored, differs := withNulls(fields[name], field); differs || field == nil && fields[name] == nil {
				if !changed {
					fields, changed = maps.Collect(maps.All(fields)), true
				}
				fields[name] = restored
				tree = fields
			}
		}
	case []any:
		items, _ := tree.([]any)
		for i := 0; i < len(items) && len(items) == len(written); i++ {
			if restored, differs := withNulls(items[i], written[i]); differs {
				if !changed {
					items, changed = slices.Clone(items), true
				}
				items[i] = restored
				tree = items
			}
		}
	}
	return tree, changed
}
