package doctor

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/keelson/keelson/pkg/internal/diagnosis"
)

// Rule finds one kind of fault.
type Rule struct {
	ID       string
	Severity diagnosis.Severity
	// Finds says in one line what the rule looks for.
	Finds string
	check func(*snapshot) []Finding
}

// Rules returns every rule, with causes before their effects.
func Rules() []Rule {
	return slices.Concat(
		clusterRules(), inputRules(), releaseRules(), objectRules(), upgradeRules(),
		configRules(), secretRules(),
		applicationErrorRules(), applicationStuckRules(), applicationSyncRules(), applicationRiskRules(),
	)
}

// Describe lists the rules for a reader.
func Describe() (described []diagnosis.Rule) {
	for _, rule := range Rules() {
		described = append(described, diagnosis.Rule{ID: rule.ID, Severity: rule.Severity, Finds: rule.Finds})
	}
	return described
}

// each makes a check that runs a test on every item of a snapshot. A finding that names no
// object gets the name of the item.
func each[T fmt.Stringer](items func(*snapshot) []T, test func(*snapshot, T) *Finding) func(*snapshot) []Finding {
	return func(s *snapshot) (found []Finding) {
		for _, item := range items(s) {
			if f := test(s, item); f != nil {
				f.Object = cmp.Or(f.Object, item.String())
				found = append(found, *f)
			}
		}
		return found
	}
}

func eachTarget(test func(*snapshot, Target) *Finding) func(*snapshot) []Finding {
	return each(func(s *snapshot) []Target { return s.Targets }, test)
}

func eachRelease(test func(*snapshot, *release) *Finding) func(*snapshot) []Finding {
	return each(func(s *snapshot) []*release { return s.releases }, test)
}

func eachObject(test func(*snapshot, *object) *Finding) func(*snapshot) []Finding {
	return each(func(s *snapshot) (all []*object) {
		for _, r := range s.releases {
			all = append(all, r.objects...)
		}
		return all
	}, test)
}

func eachConfig(test func(*snapshot, *config) *Finding) func(*snapshot) []Finding {
	return each(func(s *snapshot) []*config { return s.configs }, test)
}

func eachSecret(test func(*snapshot, *argoSecret) *Finding) func(*snapshot) []Finding {
	return each(func(s *snapshot) []*argoSecret { return s.secrets }, test)
}

func eachApplication(test func(*snapshot, *application) *Finding) func(*snapshot) []Finding {
	return each(func(s *snapshot) []*application { return s.applications }, test)
}

func eachApplicationSet(test func(*snapshot, *applicationSet) *Finding) func(*snapshot) []Finding {
	return each(func(s *snapshot) []*applicationSet { return s.applicationSets }, test)
}

func eachScript(test func(*snapshot, *config, *script) *Finding) func(*snapshot) []Finding {
	return func(s *snapshot) (found []Finding) {
		for _, c := range s.configs {
			for _, sc := range c.scripts {
				if f := test(s, c, sc); f != nil {
					f.Object = c.String()
					found = append(found, *f)
				}
			}
		}
		return found
	}
}
