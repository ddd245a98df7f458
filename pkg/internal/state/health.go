package state

import (
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/argocd"
	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/statefile"
	"github.com/keelson/keelson/pkg/internal/strictyaml"
	"github.com/keelson/keelson/pkg/internal/suggest"
)

// bundleRefs reads a health list. A bare name means a shipped bundle, and a path means a folder.
func bundleRefs(specs []statefile.BundleSpec, problems *errlist.List) []model.BundleRef {
	var refs []model.BundleRef
	for _, spec := range specs {
		ref := model.BundleRef{Groups: spec.Groups, OpenLibs: spec.UseOpenLibs, Position: spec.Position}
		if strings.Contains(spec.Bundle, "/") || strings.HasPrefix(spec.Bundle, ".") || filepath.IsAbs(spec.Bundle) {
			ref.Dir = spec.Abs(spec.Bundle)
		} else {
			ref.Name = spec.Bundle
		}
		if spec.Bundle == "" {
			problems.Add(spec.Errorf("an entry of health needs a bundle: a shipped one's name, or a folder"))
			continue
		}
		refs = append(refs, ref)
	}
	return refs
}

func objectMatches(specs []statefile.MatchSpec, problems *errlist.List) (matches []model.ObjectMatch) {
	for _, spec := range specs {
		match := model.ObjectMatch{Group: spec.Group, Kind: spec.Kind, Name: spec.Name, Namespace: spec.Namespace}
		if match == (model.ObjectMatch{}) {
			problems.Add(spec.Errorf("an entry of ignoreHealth needs a group, kind, name or namespace; to gate nothing, set wait: false"))
		}
		matches = append(matches, match)
	}
	return matches
}

func preset[T any](presets map[string][]T, name string, at strictyaml.Place, problems *errlist.List) []T {
	found, ok := presets[name]
	if !ok {
		problems.Add(at.Errorf("no ready-made rule is named %q; %s", name, suggest.Hint(name, slices.Collect(maps.Keys(presets)))))
	}
	return found
}

// argoCD reads a release's argocd key. Without its own health list, it compiles the state's bundles.
func argoCD(spec *statefile.ArgoSpec, stateBundles []model.BundleRef, problems *errlist.List) *model.ArgoCD {
	if spec == nil {
		return nil
	}
	config := &model.ArgoCD{Position: spec.Position, Bundles: stateBundles}
	if spec.Health != nil {
		config.Bundles = bundleRefs(spec.Health, problems)
	}
	config.IgnoreDifferences = argoRules(spec.IgnoreDifferences, problems)
	config.IgnoreResourceUpdates = argoRules(spec.IgnoreResourceUpdates, problems)
	config.Exclusions = exclusions(spec.Exclusions, problems)
	return config
}

func argoRules(specs []statefile.ArgoRuleSpec, problems *errlist.List) (rules []model.IgnoreRule) {
	for _, spec := range specs {
		if spec.Preset != "" {
			rules = append(rules, preset(argocd.IgnorePresets(), spec.Preset, spec.Place, problems)...)
			continue
		}
		if spec.Rule.Name != "" || spec.Rule.Namespace != "" {
			problems.Add(spec.Errorf("argocd-cm has rules for whole kinds only; put a rule with a name or namespace into the Application"))
		}
		spec.Rule.Place = spec.Place
		rules = append(rules, ignoreRules([]statefile.IgnoreSpec{spec.Rule}, problems)...)
	}
	return rules
}

func exclusions(specs []statefile.ExclusionSpec, problems *errlist.List) (all []model.Exclusion) {
	for _, spec := range specs {
		switch {
		case spec.Preset != "":
			all = append(all, preset(argocd.ExclusionPresets(), spec.Preset, spec.Place, problems)...)
			continue
		case len(spec.APIGroups)+len(spec.Kinds) == 0:
			problems.Add(spec.Errorf("an exclusion needs apiGroups or kinds; without them Argo CD would see nothing at all"))
		case slices.ContainsFunc(spec.Kinds, func(kind string) bool { return kind != "*" && argocd.IsPattern(kind) }):
			problems.Add(spec.Errorf(`Argo CD takes only exact names, or "*", as the kinds of an exclusion`))
		}
		all = append(all, model.Exclusion{APIGroups: spec.APIGroups, Kinds: spec.Kinds, Clusters: spec.Clusters})
	}
	return all
}
