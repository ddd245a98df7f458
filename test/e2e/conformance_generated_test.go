package e2e

import (
	"encoding/base64"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

// A chart may generate passwords, certificates and names, which then differ between the two sides. Two renders show
// where they are. Each such value is replaced by a name that says where and when its side first had it. So the sides
// agree only if both keep, renew and share the same values.

// document is an object of a manifest, with a Secret's stringData under data.
type document struct {
	unstructured.Unstructured
	text string
}

var documentStart = regexp.MustCompile(`(?m)^---`)

func (s *story) documents(manifest string) (documents []document) {
	for _, text := range documentStart.Split(manifest, -1) {
		d := document{text: text}
		s.check(yaml.Unmarshal([]byte(text), &d.Object))
		plain, _ := d.Object["stringData"].(map[string]any)
		for key, value := range plain {
			s.check(unstructured.SetNestedField(d.Object, base64.StdEncoding.EncodeToString(fmt.Append(nil, value)), "data", key))
		}
		delete(d.Object, "stringData")
		if len(d.Object) > 0 {
			documents = append(documents, d)
		}
	}
	return documents
}

// mapLeaves copies a tree, with each of its plain values replaced. It visits them in a fixed order.
func mapLeaves(tree any, path string, replace func(path string, value any) any) any {
	switch tree := tree.(type) {
	case map[string]any:
		fields := map[string]any{}
		for _, name := range slices.Sorted(maps.Keys(tree)) {
			fields[name] = mapLeaves(tree[name], path+"/"+name, replace)
		}
		return fields
	case []any:
		items := make([]any, len(tree))
		for i, item := range tree {
			items[i] = mapLeaves(item, fmt.Sprint(path, "/", i), replace)
		}
		return items
	default:
		return replace(path, tree)
	}
}

// generatedFields are the places at which two renders have differed.
type generatedFields struct {
	// paths are spelt "Secret/login/data/password".
	paths map[string]bool
	names []generatedName
}

// generatedName describes a "Kind/name" that ends in a random word.
type generatedName struct {
	prefix string
	length int
}

func (g *generatedFields) learn(first, second []document) {
	for i := range min(len(first), len(second)) {
		a, b := first[i], second[i]
		if a.text == b.text {
			continue
		}
		id, otherID := a.GetKind()+"/"+a.GetName(), b.GetKind()+"/"+b.GetName()
		if id != otherID {
			prefix := id
			for !strings.HasPrefix(otherID, prefix) {
				prefix = prefix[:strings.LastIndexAny(prefix[:len(prefix)-1], "/-.")+1]
			}
			g.names = append(g.names, generatedName{prefix, len(id)})
		}
		values := map[string]any{}
		mapLeaves(a.Object, g.stable(id), func(path string, value any) any {
			values[path] = value
			return value
		})
		mapLeaves(b.Object, g.stable(id), func(path string, value any) any {
			if values[path] != value {
				g.paths[path] = true
			}
			return value
		})
	}
}

// stable replaces the random end of a "Kind/name" with a star.
func (g *generatedFields) stable(id string) string {
	for _, name := range g.names {
		if strings.HasPrefix(id, name.prefix) && len(id) == name.length {
			return name.prefix + "*"
		}
	}
	return id
}

func (g *generatedFields) stableName(kind, name string) string {
	return strings.TrimPrefix(g.stable(kind+"/"+name), kind+"/")
}

// uid matches the server's identifiers, which a chart may look up, as in the name of a claim's volume.
var uid = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// valueNames has the names of one side's generated values.
type valueNames map[any]string

// withNamedValues copies a snapshot, with names in place of its generated values.
func (c *chartTrial) withNamedValues(raw snapshot, names valueNames) snapshot {
	named := snapshot{Objects: map[string]map[string]any{}}
	for _, revision := range raw.Records {
		revision.Manifest = uid.ReplaceAllString(c.nameInManifest(revision.Manifest, names), "UID")
		revision.Hooks = slices.Clone(revision.Hooks)
		for i, hook := range revision.Hooks {
			revision.Hooks[i].Name = c.generated.stableName(hook.Kind, hook.Name)
			revision.Hooks[i].Manifest = c.nameInManifest(hook.Manifest, names)
		}
		named.Records = append(named.Records, revision)
	}
	for _, write := range raw.Journal {
		write.Name = c.generated.stableName(write.Kind, write.Name)
		named.Journal = append(named.Journal, write)
	}
	for _, key := range slices.Sorted(maps.Keys(raw.Objects)) {
		object, _ := c.nameInObject(raw.Objects[key], names)
		if isRevivedRole(object) {
			continue
		}
		if c.generated.stable(key) != key {
			key = fmt.Sprint(object["metadata"].(map[string]any)["name"])
		}
		named.Objects[key] = object
	}
	return named
}

// isRevivedRole reports whether an object is the bare ClusterRole that Kubernetes sometimes makes, when an
// aggregated role is deleted just as its rules are written.
func isRevivedRole(object map[string]any) bool {
	return object["kind"] == "ClusterRole" && len(object["metadata"].(map[string]any)) == 1
}

// nameInManifest leaves the text of the documents that have no generated value as it is.
func (c *chartTrial) nameInManifest(manifest string, names valueNames) string {
	for _, d := range c.documents(manifest) {
		if object, changed := c.nameInObject(d.Object, names); changed {
			text, err := yaml.Marshal(object)
			c.check(err)
			manifest = strings.Replace(manifest, d.text, "\n"+string(text), 1)
		}
	}
	return manifest
}

func (c *chartTrial) nameInObject(object map[string]any, names valueNames) (named map[string]any, changed bool) {
	typed := unstructured.Unstructured{Object: object}
	tree := mapLeaves(object, c.generated.stable(typed.GetKind()+"/"+typed.GetName()), func(path string, value any) any {
		if !c.generated.paths[path] {
			return value
		}
		if names[value] == "" {
			names[value] = fmt.Sprintf("(%s of %s)", path, c.step)
		}
		changed = true
		return names[value]
	})
	return tree.(map[string]any), changed
}
