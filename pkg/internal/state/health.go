package state

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/argocd"
	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/suggest"
)

// shorthand is a map in the state that may also be written as a bare name.
type shorthand interface{ setName(name string) }

type bundleSpec struct {
	place
	Bundle      string   `key:"bundle"`
	Groups      []string `key:"groups"`
	UseOpenLibs bool     `key:"useOpenLibs"`
}

func (b *bundleSpec) setName(name string) { b.Bundle = name }

type matchSpec struct {
	place
	Group     string `key:"group"`
	Kind      string `key:"kind"`
	Name      string `key:"name"`
	Namespace string `key:"namespace"`
}

type argoSpec struct {
	place
	Health                []bundleSpec    `key:"health"`
	IgnoreDifferences     []argoRuleSpec  `key:"ignoreDifferences"`
	IgnoreResourceUpdates []argoRuleSpec  `key:"ignoreResourceUpdates"`
	Exclusions            []exclusionSpec `key:"exclusions"`
}

type argoRuleSpec struct {
	place
	Rule   ignoreSpec `key:",inline"`
	preset string
}

func (r *argoRuleSpec) setName(name string) { r.preset = name }

type exclusionSpec struct {
	place
	APIGroups []string `key:"apiGroups"`
	Kinds     []string `key:"kinds"`
	Clusters  []string `key:"clusters"`
	preset    string
}

func (e *exclusionSpec) setName(name string) { e.preset = name }

// bundleRefs takes a bare name for a shipped bundle, and anything with a slash for a folder.
func bundleRefs(specs []bundleSpec, problems *errlist.List) []model.BundleRef {
	var refs []model.BundleRef
	for _, spec := range specs {
		ref := model.BundleRef{Name: spec.Bundle, Groups: spec.Groups, OpenLibs: spec.UseOpenLibs, Position: spec.Position}
		if strings.Contains(spec.Bundle, "/") || strings.HasPrefix(spec.Bundle, ".") || filepath.IsAbs(spec.Bundle) {
			ref.Name, ref.Dir = "", spec.abs(spec.Bundle)
		}
		if spec.Bundle == "" {
			problems.Add(spec.Errorf("an entry of health needs a bundle: a shipped one's name, or a folder"))
			continue
		}
		refs = append(refs, ref)
	}
	return refs
}

func objectMatches(specs []matchSpec, problems *errlist.List) (matches []model.ObjectMatch) {
	for _, spec := range specs {
		match := model.ObjectMatch{Group: spec.Group, Kind: spec.Kind, Name: spec.Name, Namespace: spec.Namespace}
		if match == (model.ObjectMatch{}) {
			problems.Add(spec.Errorf("an entry of ignoreHealth needs a group, kind, name or namespace; to gate nothing, set wait: false"))
		}
		matches = append(matches, match)
	}
	return matches
}

func preset[T any](presets map[string][]T, name string, at place, problems *errlist.List) []T {
	found, ok := presets[name]
	if !ok {
		problems.Add(at.Errorf("no ready-made rule is named %q; %s", name, suggest.Hint(name, slices.Collect(maps.Keys(presets)))))
	}
	return found
}

func (spec *argoSpec) resolve(stateBundles []model.BundleRef, problems *errlist.List) *model.ArgoCD {
	if spec == nil {
		return nil
	}
	config := &model.ArgoCD{Position: spec.Position, Bundles: stateBundles}
	if spec.Health != nil {
		config.Bundles = bundleRefs(spec.Health, problems)
	}
	rules := func(specs []argoRuleSpec) (rules []model.IgnoreRule) {
		for _, r := range specs {
			if r.preset != "" {
				rules = append(rules, preset(argocd.IgnorePresets(), r.preset, r.place, problems)...)
				continue
			}
			if r.Rule.place = r.place; r.Rule.Name != "" || r.Rule.Namespace != "" {
				problems.Add(r.Errorf("argocd-cm has rules for whole kinds only; put a rule with a name or namespace into the Application"))
			}
			rules = append(rules, ignoreRules([]ignoreSpec{r.Rule}, problems)...)
		}
		return rules
	}
	config.IgnoreDifferences, config.IgnoreResourceUpdates = rules(spec.IgnoreDifferences), rules(spec.IgnoreResourceUpdates)
	for _, e := range spec.Exclusions {
		switch {
		case e.preset != "":
			config.Exclusions = append(config.Exclusions, preset(argocd.ExclusionPresets(), e.preset, e.place, problems)...)
			continue
		case len(e.APIGroups)+len(e.Kinds) == 0:
			problems.Add(e.Errorf("an exclusion needs apiGroups or kinds; without them Argo CD would see nothing at all"))
		case slices.ContainsFunc(e.Kinds, func(kind string) bool { return kind != "*" && argocd.IsPattern(kind) }):
			problems.Add(e.Errorf(`Argo CD takes only exact names, or "*", as the kinds of an exclusion`))
		}
		config.Exclusions = append(config.Exclusions, model.Exclusion{APIGroups: e.APIGroups, Kinds: e.Kinds, Clusters: e.Clusters})
	}
	return config
}
