package planner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/model"
)

// RulePart is one pointer, expression or list of managers of a target's ignoreDifferences.
type RulePart struct {
	// Index is that of its rule, and Text spells it with what the rule matches.
	Index int
	Text  string
}

// RuleEffects says whether each part can act on one of the release's objects. It is nil if those are not known.
func (r *Release) RuleEffects() map[RulePart]bool {
	if r.Error != "" || len(r.Manifest) == 0 {
		return r.ruleEffects
	}
	effects := map[RulePart]bool{}
	for i, rule := range r.Target.Options.IgnoreDifferences {
		objects := slices.DeleteFunc(r.all(), func(o *Object) bool { return len(diff.RulesFor([]model.IgnoreRule{rule}, o.Ref)) == 0 })
		note := func(part string, canAct func(o *Object) bool) {
			name := RulePart{i, describeRule(rule) + ", " + part}
			effects[name] = effects[name] || slices.ContainsFunc(objects, canAct)
		}
		for _, pointer := range rule.JSONPointers {
			note("jsonPointers: "+pointer, func(o *Object) bool { return diff.PointerCanAct(pointer, o.Body, o.Live) })
		}
		for _, expression := range rule.JQPathExpressions {
			note("jqPathExpressions: "+expression, func(o *Object) bool { return diff.ExpressionCanAct(expression, o.Body, o.Live) })
		}
		if managers := rule.ManagedFieldsManagers; len(managers) > 0 {
			note("managedFieldsManagers: "+strings.Join(managers, " "), func(*Object) bool { return true })
		}
	}
	return effects
}

func describeRule(rule model.IgnoreRule) string {
	text := fmt.Sprintf("group: %q, kind: %s", rule.Group, rule.Kind)
	if rule.Namespace != "" {
		text += ", namespace: " + rule.Namespace
	}
	if rule.Name != "" {
		text += ", name: " + rule.Name
	}
	return text
}
