// Package crdschema works out which stored data a change to a CustomResourceDefinition drops. It makes no request.
package crdschema

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/version"

	"github.com/keelson/keelson/pkg/internal/diff"
)

// Narrowing is a schema that will apply to the objects that are stored at one version, and that lacks some of their fields.
type Narrowing struct {
	// APIVersion and Kind say how to read those objects today.
	APIVersion, Kind string
	old, next        *schema.Structural
}

type definition = apiextensionsv1.CustomResourceDefinition

// Narrowings compares a live CRD with what a write makes of it.
func Narrowings(live, result map[string]any) (found []Narrowing, err error) {
	if reflect.DeepEqual(live["spec"], result["spec"]) {
		return nil, nil
	}
	var old, next definition
	if err := decode(live, &old); err != nil {
		return nil, err
	}
	if err := decode(result, &next); err != nil {
		return nil, err
	}
	converts := next.Spec.Conversion != nil && next.Spec.Conversion.Strategy == apiextensionsv1.WebhookConverter
	for _, stored := range old.Spec.Versions {
		if !stored.Storage && !slices.Contains(old.Status.StoredVersions, stored.Name) {
			continue
		}
		for _, target := range next.Spec.Versions {
			// Without a webhook, an object goes into the storage version as it is.
			if target.Name != stored.Name && (converts || !target.Storage) {
				continue
			}
			n := Narrowing{APIVersion: old.Spec.Group + "/" + servedFor(old, stored), Kind: old.Spec.Names.Kind}
			n.old, err = structural(old, stored)
			if err != nil {
				return nil, err
			}
			n.next, err = structural(next, target)
			if err != nil {
				return nil, err
			}
			if !next.Spec.PreserveUnknownFields && narrows(n.old, n.next) {
				found = append(found, n)
			}
		}
	}
	return found, nil
}

func decode(object map[string]any, into *definition) error {
	text, err := json.Marshal(object)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

// servedFor returns a version at which the objects of a stored one can be read.
func servedFor(crd definition, stored apiextensionsv1.CustomResourceDefinitionVersion) string {
	i := slices.IndexFunc(crd.Spec.Versions, func(v apiextensionsv1.CustomResourceDefinitionVersion) bool { return v.Served })
	if stored.Served || i < 0 {
		return stored.Name
	}
	return crd.Spec.Versions[i].Name
}

func structural(crd definition, v apiextensionsv1.CustomResourceDefinitionVersion) (*schema.Structural, error) {
	if v.Schema == nil || v.Schema.OpenAPIV3Schema == nil || crd.Spec.PreserveUnknownFields {
		return &schema.Structural{Extensions: schema.Extensions{XPreserveUnknownFields: true}}, nil
	}
	var props apiextensions.JSONSchemaProps
	err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(v.Schema.OpenAPIV3Schema, &props, nil)
	if err != nil {
		return nil, err
	}
	return schema.NewStructural(&props)
}

// narrows reports whether an object that fits the old schema may have a field that the next one drops.
func narrows(old, next *schema.Structural) bool {
	if old == nil {
		return false
	}
	if next == nil {
		next = &schema.Structural{}
	}
	if old.XPreserveUnknownFields {
		return !next.XPreserveUnknownFields || !reflect.DeepEqual(old.Properties, next.Properties) ||
			!reflect.DeepEqual(old.Items, next.Items)
	}
	for name, field := range old.Properties {
		nextField, known := child(next, name)
		if known && narrows(&field, nextField) || !known && !next.XPreserveUnknownFields {
			return true
		}
	}
	if old.AdditionalProperties != nil {
		if next.AdditionalProperties == nil {
			return true
		}
		return narrows(old.AdditionalProperties.Structural, next.AdditionalProperties.Structural)
	}
	return narrows(old.Items, next.Items)
}

func child(s *schema.Structural, name string) (field *schema.Structural, known bool) {
	if property, ok := s.Properties[name]; ok {
		return &property, true
	}
	if s.AdditionalProperties != nil {
		return s.AdditionalProperties.Structural, true
	}
	return nil, false
}

// Drops returns the fields that an object loses. One that has its old default is nobody's data, and is left out.
func (n Narrowing) Drops(object map[string]any) []diff.Path {
	pruned := runtime.DeepCopyJSON(object)
	pruning.Prune(pruned, n.next, true)
	return slices.DeleteFunc(diff.PositionalChanges(object, pruned), func(path diff.Path) bool {
		s := n.old
		for _, step := range path {
			switch {
			case s == nil:
			case step.Indexed:
				s = s.Items
			default:
				s, _ = child(s, step.Name)
			}
		}
		return isDefault(s, path.Get(object))
	})
}

func isDefault(s *schema.Structural, value any) bool {
	if s == nil || s.Default.Object == nil {
		return false
	}
	fields, _ := value.(map[string]any)
	given, isMap := s.Default.Object.(map[string]any)
	if !isMap {
		return reflect.DeepEqual(s.Default.Object, value)
	}
	for name, field := range fields { // the server fills in the defaults within a default
		if inner, _ := child(s, name); !reflect.DeepEqual(given[name], field) && !isDefault(inner, field) {
			return false
		}
	}
	return true
}

// FieldName spells a path without the positions in its lists, as in spec.users[].name.
func FieldName(path diff.Path) string {
	var name strings.Builder
	for _, step := range path {
		if step.Indexed {
			name.WriteString("[]")
		} else {
			name.WriteString("." + step.Name)
		}
	}
	return strings.TrimPrefix(name.String(), ".")
}

// Downgrade describes a change that takes away a CRD's newest version, and returns "" for any other.
func Downgrade(live, result map[string]any) string {
	newest := func(crd map[string]any) (name string) {
		versions, _ := diff.Fields("spec", "versions").Get(crd).([]any)
		for _, v := range versions {
			if other := diff.Fields("name").Text(v); name == "" || version.CompareKubeAwareVersionStrings(other, name) > 0 {
				name = other
			}
		}
		return name
	}
	if was, is := newest(live), newest(result); version.CompareKubeAwareVersionStrings(is, was) < 0 {
		return fmt.Sprintf("its newest version goes from %s back to %s", was, is)
	}
	return ""
}
