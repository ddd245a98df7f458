package diff

import (
	"encoding/base64"
	"fmt"
	"slices"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/redact"
	"github.com/keelson/keelson/pkg/internal/values"
)

// Mask returns a copy, for showing only, of the value at a path of an object. A Secret's
// data is hidden whatever it holds, and everything else where the redactor knows it.
// A nil redactor hides nothing.
func Mask(r *redact.Redactor, ref model.Ref, path Path, value any) any {
	if r == nil || value == nil {
		return value
	}
	secretData := ref.Is("", "Secret") && len(path) > 0 && (path[0].Name == "data" || path[0].Name == "stringData")
	if fields, ok := value.(map[string]any); ok && (!secretData || len(path) == 1) {
		if fields == nil {
			return nil
		}
		out := make(map[string]any, len(fields))
		for name, field := range fields {
			out[r.TagText(name)] = Mask(r, ref, path.with(Segment{Name: name}), field)
		}
		return out
	}
	if secretData {
		return r.Tag(fmt.Sprint(value))
	}
	if items, ok := value.([]any); ok {
		out := make([]any, len(items))
		for i, item := range items {
			out[i] = Mask(r, ref, path.with(Segment{Indexed: true, Index: i}), item)
		}
		return out
	}
	text, ok := values.Text(value)
	if _, isString := value.(string); !ok || !isString && len(text) < 3 {
		return value
	}
	if isIdentity(path) {
		return r.TagText(text)
	}
	if masked := r.TagField(text); masked != text {
		return masked
	}
	return value
}

// isIdentity reports whether the field is printed in the object's heading anyway.
func isIdentity(path Path) bool {
	return len(path) == 1 || len(path) == 2 && path[0].Name == "metadata"
}

// Texts calls visit with each text that two objects both have at one place.
func Texts(a, b map[string]any, visit func(a, b string)) { texts(shapeOf(a), a, b, visit) }

func texts(s shape, a, b any, visit func(a, b string)) {
	if a == nil || b == nil {
		return
	}
	if branches, by, ok := s.open(a, b); ok {
		for name, value := range branches[0].values {
			texts(s.child(Segment{Name: name, By: by}), value, branches[1].values[name], visit)
		}
		return
	}
	itemsA, _ := a.([]any)
	itemsB, _ := b.([]any)
	for i := range min(len(itemsA), len(itemsB)) {
		texts(s.child(Segment{Indexed: true}), itemsA[i], itemsB[i], visit)
	}
	textA, okA := values.Text(a)
	if textB, okB := values.Text(b); okA && okB {
		visit(textA, textB)
	}
}

// SecretValues returns what a Secret holds, decoded. Other objects hold none.
func SecretValues(object map[string]any) (found []string) {
	if !isSecret(object) {
		return nil
	}
	for _, field := range []string{"data", "stringData"} {
		values.Walk(object[field], func(_ values.Path, leaf any) {
			text, _ := values.Text(leaf)
			if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && field == "data" {
				text = string(decoded)
			}
			found = append(found, text)
		})
	}
	return slices.DeleteFunc(found, func(text string) bool { return text == "" })
}
