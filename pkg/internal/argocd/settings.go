// Package argocd reads and writes the resource settings of Argo CD's argocd-cm.
package argocd

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Argo CD finds its ConfigMap by this name and label.
const (
	ConfigMapName = "argocd-cm"
	PartOfLabel   = "app.kubernetes.io/part-of"
	PartOf        = "argocd"
)

const (
	// LegacyKey holds a YAML map by group/Kind. It is the only place for a wildcard, which
	// the key of a ConfigMap cannot spell.
	LegacyKey     = "resource.customizations"
	exclusionsKey = "resource.exclusions"
	inclusionsKey = "resource.inclusions"
	comparisonKey = "resource.compareoptions"

	// The types of a split key, resource.customizations.TYPE.GROUP_Kind.
	healthType      = "health"
	openLibsType    = "useOpenLibs"
	differencesType = "ignoreDifferences"
	updatesType     = "ignoreResourceUpdates"

	everyKind = "*/*"
)

// Fields are the fields that a rule ignores.
type Fields struct {
	JSONPointers          []string `json:"jsonPointers,omitempty"`
	JQPathExpressions     []string `json:"jqPathExpressions,omitempty"`
	ManagedFieldsManagers []string `json:"managedFieldsManagers,omitempty"`
}

// legacyEntry is one entry of LegacyKey. The rules in it are strings that hold YAML.
type legacyEntry struct {
	Health                string           `json:"health.lua,omitempty"`
	OpenLibs              bool             `json:"health.lua.useOpenLibs,omitempty"`
	Actions               string           `json:"actions,omitempty"`
	IgnoreDifferences     string           `json:"ignoreDifferences,omitempty"`
	IgnoreResourceUpdates string           `json:"ignoreResourceUpdates,omitempty"`
	KnownTypeFields       []knownTypeField `json:"knownTypeFields,omitempty"`
}

type knownTypeField struct {
	Field string `json:"field,omitempty"`
	Type  string `json:"type,omitempty"`
}

// Override is what argocd-cm says about one kind, or one pattern of kinds.
type Override struct {
	Health   string
	OpenLibs bool
	// HealthKey is the key of the ConfigMap that Health comes from.
	HealthKey                                string
	IgnoreDifferences, IgnoreResourceUpdates Fields
}

// Problem is a key that Argo CD cannot use. A Fatal one keeps it from loading its resource settings.
type Problem struct {
	Key     string
	Message string
	Fatal   bool
}

// Settings are the overrides of an argocd-cm, by group/Kind, Kind or pattern.
type Settings struct {
	Overrides map[string]Override
	Problems  []Problem

	legacy     map[string]legacyEntry
	exclusions []exclusion
}

type exclusion struct {
	APIGroups []string `json:"apiGroups,omitempty"`
	Kinds     []string `json:"kinds,omitempty"`
	Clusters  []string `json:"clusters,omitempty"`
}

// compareOptions is read only for its faults: Argo CD loads it with the overrides, and fails with it.
type compareOptions struct {
	IgnoreAggregatedRoles              bool   `json:"ignoreAggregatedRoles"`
	IgnoreResourceStatusField          string `json:"ignoreResourceStatusField"`
	IgnoreDifferencesOnResourceUpdates bool   `json:"ignoreDifferencesOnResourceUpdates"`
}

// Parse reads the data of an argocd-cm as Argo CD does: the legacy key first, and then each
// split key replaces one field.
func Parse(data map[string]string) *Settings {
	s := &Settings{Overrides: map[string]Override{}}
	s.decode(exclusionsKey, data[exclusionsKey], &s.exclusions)
	s.decode(inclusionsKey, data[inclusionsKey], &[]exclusion{})
	s.decode(comparisonKey, data[comparisonKey], &compareOptions{})
	s.decode(LegacyKey, data[LegacyKey], &s.legacy)
	for _, kind := range slices.Sorted(maps.Keys(s.legacy)) {
		entry := s.legacy[kind]
		o := Override{Health: entry.Health, OpenLibs: entry.OpenLibs, HealthKey: LegacyKey}
		s.decode(LegacyKey, entry.IgnoreDifferences, &o.IgnoreDifferences)
		s.decode(LegacyKey, entry.IgnoreResourceUpdates, &o.IgnoreResourceUpdates)
		s.Overrides[kind] = o
	}
	for _, key := range slices.Sorted(maps.Keys(data)) {
		if key != LegacyKey && strings.HasPrefix(key, LegacyKey) {
			s.parseSplit(key, data[key])
		}
	}
	return s
}

// decode records a fatal problem if the text cannot be decoded, and a lesser one if it has a field that Argo CD silently ignores.
func (s *Settings) decode(key, text string, into any) {
	if err := yaml.Unmarshal([]byte(text), into); err != nil {
		s.Problems = append(s.Problems, Problem{key, "it does not hold the YAML that Argo CD expects: " + lastClause(err), true})
	} else if err := yaml.UnmarshalStrict([]byte(text), into); err != nil {
		s.Problems = append(s.Problems, Problem{key, "Argo CD ignores part of it: " + lastClause(err), false})
	}
}

func lastClause(err error) string {
	return strings.NewReplacer(
		"error converting YAML to JSON: ", "",
		"error unmarshaling JSON: ", "",
		"while decoding JSON: ", "",
		"json: ", "",
	).Replace(err.Error())
}

func (s *Settings) parseSplit(key, value string) {
	problem := func(fatal bool, format string, args ...any) {
		s.Problems = append(s.Problems, Problem{key, fmt.Sprintf(format, args...), fatal})
	}
	parts := strings.SplitN(key, ".", 4)
	if len(parts) < 4 {
		problem(false, "Argo CD ignores it, because it names no kind; the form is %s.TYPE.GROUP_Kind", LegacyKey)
		return
	}
	if parts[3] == "" || strings.Count(parts[3], "_") > 1 {
		problem(true, "it must end in GROUP_Kind or Kind; an underscore is no wildcard here")
		return
	}
	kind := strings.Replace(parts[3], "_", "/", 1)
	if kind == "all" {
		kind = everyKind
	}
	o := s.Overrides[kind]
	switch parts[2] {
	case healthType:
		o.Health = value
		o.HealthKey = key
		if strings.HasPrefix(kind, "/") {
			problem(false, "it never matches: a core kind is written with no underscore")
		}
	case openLibsType:
		var err error
		o.OpenLibs, err = strconv.ParseBool(value)
		if err != nil {
			problem(true, "it must be true or false")
		}
	case differencesType:
		o.IgnoreDifferences = Fields{}
		s.decode(key, value, &o.IgnoreDifferences)
	case updatesType:
		o.IgnoreResourceUpdates = Fields{}
		s.decode(key, value, &o.IgnoreResourceUpdates)
	case "knownTypeFields":
		s.decode(key, value, &[]knownTypeField{})
	case "actions":
	default:
		problem(true, "%q is not a type of customization", parts[2])
	}
	s.Overrides[kind] = o
}

// IsPattern reports whether an override's name is a glob.
func IsPattern(kind string) bool { return strings.ContainsAny(kind, "*?[{") }

// Overlaps returns the pairs of wildcard health checks that can match one kind. Argo CD picks
// among those at random.
func (s *Settings) Overlaps() (pairs [][2]string) {
	var patterns []string
	for _, kind := range slices.Sorted(maps.Keys(s.Overrides)) {
		if IsPattern(kind) && s.Overrides[kind].Health != "" {
			for _, earlier := range patterns {
				if overlap(earlier, kind) {
					pairs = append(pairs, [2]string{earlier, kind})
				}
			}
			patterns = append(patterns, kind)
		}
	}
	return pairs
}

// overlap compares groups with groups and kinds with kinds, since a name has only one slash.
func overlap(a, b string) bool {
	groupA, kindA, okA := strings.Cut(a, "/")
	groupB, kindB, okB := strings.Cut(b, "/")
	if okA && okB {
		return model.Overlap(groupA, groupB) && model.Overlap(kindA, kindB)
	}
	return model.Overlap(a, b)
}
