package diff

import (
	"encoding/base64"
	"maps"
	"strings"
)

// Annotation returns one of an object's annotations.
func Annotation(object map[string]any, name string) string {
	return Fields("metadata", "annotations", name).Text(object)
}

// Label returns one of an object's labels.
func Label(object map[string]any, name string) string {
	return Fields("metadata", "labels", name).Text(object)
}

// Meta returns a text field of an object's metadata.
func Meta(object map[string]any, name string) string { return Fields("metadata", name).Text(object) }

func isSecret(object map[string]any) bool {
	return object["kind"] == "Secret" && object["apiVersion"] == "v1"
}

// Normalize spells a manifest's object as the server stores it after a patch: without nulls, and with
// a Secret's stringData under data.
func Normalize(written map[string]any) map[string]any {
	pruned, hadNulls := withoutNulls(written)
	object, _ := pruned.(map[string]any)
	if hadNulls {
		object = withBlankSelectors(object, written)
	}
	if !isSecret(object) {
		return object
	}
	data, _ := object["data"].(map[string]any)
	for key, value := range data {
		if text, ok := value.(string); ok && strings.ContainsAny(text, "\r\n") {
			object = Fields("data", key).Set(object, strings.NewReplacer("\r", "", "\n", "").Replace(text))
		}
	}
	plain, _ := object["stringData"].(map[string]any)
	for key, value := range plain {
		if text, ok := value.(string); ok { // anything else stays, for the server to reject
			object = Fields("data", key).Set(object, base64.StdEncoding.EncodeToString([]byte(text)))
			object = Fields("stringData", key).Set(object, nil)
		}
	}
	if rest, ok := object["stringData"].(map[string]any); ok && len(rest) == 0 {
		object = Fields("stringData").Set(object, nil)
	}
	return object
}

// withoutNulls copies only the parts of a tree that change.
func withoutNulls(tree any) (any, bool) {
	switch tree := tree.(type) {
	case map[string]any:
		return fieldsWithoutNulls(tree)
	case []any:
		var out []any
		for i, item := range tree {
			if pruned, changed := withoutNulls(item); changed {
				if out == nil {
					out = append(out, tree...)
				}
				out[i] = pruned
			}
		}
		if out != nil {
			return out, true
		}
	}
	return tree, false
}

func fieldsWithoutNulls(fields map[string]any) (any, bool) {
	var out map[string]any
	for name, field := range fields {
		pruned, changed := withoutNulls(field)
		if field != nil && !changed {
			continue
		}
		if out == nil {
			out = maps.Clone(fields)
		}
		out[name] = pruned
		if field == nil {
			delete(out, name)
		}
	}
	if out == nil {
		return fields, false
	}
	return out, true
}

// WithoutServerFields drops what the server and controllers keep about an object, leaving what a
// manifest can set.
func WithoutServerFields(object map[string]any) map[string]any {
	if object == nil {
		return nil
	}
	out := maps.Clone(object)
	delete(out, "status")
	if metadata, ok := object["metadata"].(map[string]any); ok {
		metadata = maps.Clone(metadata)
		for _, name := range []string{
			"creationTimestamp", "deletionGracePeriodSeconds", "deletionTimestamp",
			"generation", "managedFields", "resourceVersion", "selfLink", "uid",
		} {
			delete(metadata, name)
		}
		out["metadata"] = metadata
	}
	// The server counts a DaemonSet's templates here, in the answer to a dry run too.
	out = Fields("metadata", "annotations", "deprecated.daemonset.template.generation").Set(out, nil)
	// This annotation holds a second copy of the object, a Secret's data included.
	return Fields("metadata", "annotations", "kubectl.kubernetes.io/last-applied-configuration").Set(out, nil)
}
