package diff

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/redact"
	"github.com/keelson/keelson/pkg/internal/twin"
	"github.com/keelson/keelson/pkg/internal/values"
)

// Masker makes copies of one object's versions for showing. Its masks are tagged, so that a diff of
// two copies still finds a changed secret.
type Masker struct {
	Ref      model.Ref
	Evidence twin.Evidence
	// Filter makes the tags, and hides secrets where there is no evidence.
	Filter *redact.Redactor
}

// Object masks a whole version of the object.
func (m Masker) Object(object map[string]any) map[string]any {
	_, masked := m.At(nil, nil, object)
	fields, _ := masked.(map[string]any)
	return fields
}

// At masks a path and the value at its end. Live is the version in which the path's lists are looked up.
func (m Masker) At(live map[string]any, path Path, value any) (Path, any) {
	if m.Ref.Is("", "Secret") {
		value = m.hideSecretData(path, value)
	}
	if len(m.Evidence) == 0 && m.Filter.Empty() {
		return path, value
	}
	shown, evidence, container := slices.Clone(path), m.Evidence, any(live)
	for i, step := range path {
		item := step.get(container)
		if i == len(path)-1 && item == nil {
			item = value
		}
		if step.inList() {
			evidence = itemEvidence(evidence, step, container, item)
			shown[i].Name = m.itemName(evidence, step, item)
		} else {
			shown[i].Name, evidence = evidence.MaskKey(step.Name, m.Filter)
		}
		container = item
	}
	return shown, evidence.Mask(value, m.Filter)
}

func itemEvidence(evidence twin.Evidence, step Segment, container, item any) twin.Evidence {
	list, _ := container.([]any)
	if i := step.Position(list); i >= 0 {
		return evidence.Items(list)[i]
	}
	return evidence.Items(append(slices.Clip(list), item))[len(list)]
}

// itemName masks the key by which a step finds its item.
func (m Masker) itemName(evidence twin.Evidence, step Segment, item any) string {
	if step.Indexed {
		return ""
	}
	key := item
	if step.By != "." {
		key = Fields(step.By).Get(item)
		evidence, _ = evidence.Field(step.By)
	}
	if key == nil {
		key = step.Name
	}
	if masked := evidence.Mask(key, m.Filter); masked != key {
		return fmt.Sprint(masked)
	}
	return step.Name
}

// isSecretData is true of any field that a Secret should not have, so that a misspelt stringData is hidden too.
func isSecretData(field string) bool {
	return !slices.Contains([]string{"apiVersion", "kind", "metadata", "type", "immutable"}, field)
}

// hideSecretData hides what a Secret holds, whether or not it depends on a secret of the state.
func (m Masker) hideSecretData(path Path, value any) any {
	if value == nil || len(path) > 0 && !isSecretData(path[0].Name) {
		return value
	}
	fields, isMap := value.(map[string]any)
	if !isMap || len(path) > 1 {
		return m.Filter.Tag(fmt.Sprint(value))
	}
	out := maps.Clone(fields)
	for name, field := range fields {
		out[name] = m.hideSecretData(path.with(Segment{Name: name}), field)
	}
	return out
}

// WithoutSecretData returns a Secret with only the keys of its data, since the values are hidden anyway.
// Any other object is returned as it is.
func WithoutSecretData(object map[string]any) map[string]any {
	if !isSecret(object) {
		return object
	}
	keys := map[string]any{}
	for _, field := range []string{"data", "stringData"} {
		data, _ := object[field].(map[string]any)
		for key := range data {
			keys[key] = ""
		}
	}
	return Fields("data").Set(Fields("stringData").Set(object, nil), keys)
}

// SecretValues returns what a Secret holds, decoded. Other objects hold none.
func SecretValues(object map[string]any) (found []string) {
	if !isSecret(object) {
		return nil
	}
	for field, data := range object {
		if !isSecretData(field) {
			continue
		}
		values.Walk(data, func(_ values.Path, leaf any) {
			text, _ := values.Text(leaf)
			if decoded, err := base64.StdEncoding.DecodeString(text); err == nil && field == "data" {
				text = string(decoded)
			}
			found = append(found, text)
		})
	}
	return slices.DeleteFunc(found, func(text string) bool { return text == "" })
}
