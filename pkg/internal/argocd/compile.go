package argocd

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/keelson/keelson/pkg/health"
	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
)

// Base is the argocd-cm data that the compiled keys must live with.
type Base struct {
	// Defaults are the chart's and Own the user's, which win over them key by key.
	Defaults, Own map[string]string
	// Locate says where one of the user's keys is set.
	Locate func(key string) string
}

// compiler adds to the base. Its output depends only on its input, and never on the order of
// a map, because any change to argocd-cm restarts Argo CD.
type compiler struct {
	Base
	*Settings
	out map[string]string
	// legacyChanged is set when the value of LegacyKey must be written.
	legacyChanged bool
	problems      errlist.List
}

// Compile returns the keys of argocd-cm that carry the bundles and rules. Where the base has
// the same key, the value returned holds both.
func Compile(bundles []*health.Bundle, config model.ArgoCD, base Base) (map[string]string, error) {
	data := map[string]string{}
	maps.Copy(data, base.Defaults)
	maps.Copy(data, base.Own)
	c := &compiler{Base: base, Settings: Parse(data), out: map[string]string{}}
	for _, problem := range c.Problems {
		if problem.Fatal {
			c.problems.Add(fmt.Errorf("%s: %s; Argo CD would then fail to load its resource settings",
				c.where(problem.Key), problem.Message))
		}
	}
	if c.problems.Len() > 0 {
		return nil, c.problems.Err()
	}
	differences, exclusions := slices.Clone(config.IgnoreDifferences), slices.Clone(config.Exclusions)
	for _, bundle := range bundles {
		for _, check := range bundle.Checks {
			c.addCheck(bundle.Name, check)
		}
		differences = append(differences, IgnoreRules(bundle)...)
		for _, e := range bundle.Exclusions {
			exclusions = append(exclusions, model.Exclusion(e))
		}
	}
	for _, rule := range differences {
		c.addRule(differencesType, rule)
	}
	for _, rule := range config.IgnoreResourceUpdates {
		c.addRule(updatesType, rule)
	}
	c.addExclusions(exclusions)
	if c.legacyChanged {
		c.out[LegacyKey] = marshal(c.legacy)
	}
	return c.out, c.problems.Err()
}

// IgnoreRules returns a bundle's ignoreDifferences.
func IgnoreRules(bundle *health.Bundle) (rules []model.IgnoreRule) {
	for _, r := range bundle.IgnoreDifferences {
		rules = append(rules, model.IgnoreRule{
			Group:                 r.Group,
			Kind:                  r.Kind,
			JSONPointers:          r.JSONPointers,
			JQPathExpressions:     r.JQPathExpressions,
			ManagedFieldsManagers: r.ManagedFieldsManagers,
		})
	}
	return rules
}

func marshal(value any) string {
	text, _ := yaml.Marshal(value) // these are structs of strings
	return string(text)
}

func (c *compiler) where(key string) string {
	if _, own := c.Own[key]; own {
		return fmt.Sprintf("configs.cm key %s (%s)", key, c.Locate(key))
	}
	return fmt.Sprintf("the chart's default for %s", key)
}

// nameOf spells a kind as Argo CD looks it up: a core kind has no group.
func nameOf(group, kind string) string { return strings.TrimPrefix(group+"/"+kind, "/") }

func splitKey(kind, name string) string {
	if name == everyKind {
		name = "all"
	}
	return LegacyKey + "." + kind + "." + strings.Replace(name, "/", "_", 1)
}

func (c *compiler) setLegacy(name string, change func(*legacyEntry)) {
	if c.legacy == nil {
		c.legacy = map[string]legacyEntry{}
	}
	entry := c.legacy[name]
	change(&entry)
	c.legacy[name] = entry
	c.legacyChanged = true
}

func excerpt(script string) string {
	lines := strings.Split(strings.TrimSpace(script), "\n")
	if len(lines) > 8 {
		lines = append(lines[:8], "...")
	}
	return "    " + strings.Join(lines, "\n    ")
}

func (c *compiler) addCheck(bundle string, check health.Check) {
	name, source := nameOf(check.Group, check.Kind), bundle+"/"+check.Path
	if theirs := c.Overrides[name]; theirs.Health != "" && strings.TrimSpace(theirs.Health) != strings.TrimSpace(check.Source) {
		c.problems.Add(fmt.Errorf("%s has two health checks; "+
			"remove the key, or take the bundle out of argocd.health\n  %s:\n%s\n  the bundle's %s:\n%s",
			name, c.where(theirs.HealthKey), excerpt(theirs.Health), source, excerpt(check.Source)))
		return
	}
	if !IsPattern(name) {
		c.out[splitKey(healthType, name)] = check.Source
		if check.OpenLibs {
			c.out[splitKey(openLibsType, name)] = "true"
		}
		return
	}
	for _, other := range slices.Sorted(maps.Keys(c.Overrides)) {
		if theirs := c.Overrides[other]; other != name && theirs.Health != "" && IsPattern(other) && overlap(name, other) {
			c.problems.Add(fmt.Errorf("the health check for %s in %s overlaps the one for %s in the bundle's %s, "+
				"and Argo CD would pick between them at random; remove or narrow one",
				other, c.where(theirs.HealthKey), name, source))
		}
	}
	c.setLegacy(name, func(entry *legacyEntry) {
		entry.Health = check.Source
		entry.OpenLibs = check.OpenLibs
	})
}

func (c *compiler) addRule(kind string, rule model.IgnoreRule) {
	name := nameOf(rule.Group, rule.Kind)
	if len(rule.ManagedFieldsManagers) > 0 && kind == differencesType {
		switch {
		case IsPattern(name) && name != everyKind:
			c.problems.Add(fmt.Errorf(`%s for %s: Argo CD looks managedFieldsManagers up only for an exact kind, `+
				`or for group "*" with kind "*"`, kind, name))
		case rule.Group == "":
			name = "/" + name // the spelling under which managers are looked up, and which the other rules accept too
		}
	}
	// A split key replaces the same field of the legacy key, so what is there is carried over.
	o := c.Overrides[name]
	fields := &o.IgnoreDifferences
	if kind == updatesType {
		fields = &o.IgnoreResourceUpdates
	}
	fields.JSONPointers = union(fields.JSONPointers, rule.JSONPointers)
	fields.JQPathExpressions = union(fields.JQPathExpressions, rule.JQPathExpressions)
	fields.ManagedFieldsManagers = union(fields.ManagedFieldsManagers, rule.ManagedFieldsManagers)
	c.Overrides[name] = o
	switch {
	case !IsPattern(name) || name == everyKind:
		c.out[splitKey(kind, name)] = marshal(fields)
	case kind == updatesType:
		c.setLegacy(name, func(entry *legacyEntry) { entry.IgnoreResourceUpdates = marshal(fields) })
	default:
		c.setLegacy(name, func(entry *legacyEntry) { entry.IgnoreDifferences = marshal(fields) })
	}
}

func union[T any](list, more []T) []T {
	list = slices.Clone(list)
	for _, item := range more {
		if !slices.ContainsFunc(list, func(have T) bool { return reflect.DeepEqual(have, item) }) {
			list = append(list, item)
		}
	}
	return list
}

// addExclusions keeps the chart's defaults, which any value for the key would replace whole,
// unless the user has emptied it.
func (c *compiler) addExclusions(added []model.Exclusion) {
	if len(added) == 0 {
		return
	}
	var all []exclusion
	if own, set := c.Own[exclusionsKey]; !set || own != "" {
		all = Parse(map[string]string{exclusionsKey: c.Defaults[exclusionsKey]}).exclusions
	}
	all = union(all, c.exclusions)
	for _, e := range added {
		all = union(all, []exclusion{exclusion(e)})
	}
	c.out[exclusionsKey] = marshal(all)
}

// ConfigMap spells compiled data as the argocd-cm of an Argo CD that was installed another way.
func ConfigMap(data map[string]string, namespace string) string {
	type metadata struct {
		Name      string            `json:"name"`
		Namespace string            `json:"namespace"`
		Labels    map[string]string `json:"labels"`
	}
	labels := map[string]string{PartOfLabel: PartOf, "app.kubernetes.io/name": ConfigMapName}
	return marshal(struct {
		APIVersion string            `json:"apiVersion"`
		Kind       string            `json:"kind"`
		Metadata   metadata          `json:"metadata"`
		Data       map[string]string `json:"data"`
	}{"v1", "ConfigMap", metadata{ConfigMapName, cmp.Or(namespace, "argocd"), labels}, data})
}
