package app

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/keelson/keelson/pkg/internal/model"
)

// warnOfIdleRules names the ignoreDifferences that act on nothing. A rule that several releases
// share is judged only by a run that has planned each of them somewhere.
func (w *workspace) warnOfIdleRules(planned *Planned) {
	acts, judged := map[string]bool{}, map[string]bool{}
	holders := map[string][]*model.Target{}
	for id, release := range planned.releases {
		effects := release.RuleEffects()
		judged[id.Release()] = judged[id.Release()] || effects != nil
		for rule, effect := range effects {
			acts[rule.Text] = acts[rule.Text] || effect
			if holders[rule.Text] == nil {
				holders[rule.Text] = w.targetsWithRule(release.Target.Options.IgnoreDifferences[rule.Index])
			}
		}
	}
	for _, rule := range slices.Sorted(maps.Keys(acts)) {
		if !acts[rule] && !slices.ContainsFunc(holders[rule], func(t *model.Target) bool { return !judged[t.ID.Release()] }) {
			planned.Warnings = append(planned.Warnings, fmt.Sprintf("ignoreDifferences: {%s} matches no field that is compared; "+
				"check its group, kind, name and path, or remove it", rule))
		}
	}
}

func (w *workspace) targetsWithRule(rule model.IgnoreRule) []*model.Target {
	isRule := func(other model.IgnoreRule) bool { return reflect.DeepEqual(other, rule) }
	return filter(w.state.All(), func(t *model.Target) bool {
		return t.Installed && slices.ContainsFunc(t.Options.IgnoreDifferences, isRule)
	})
}
