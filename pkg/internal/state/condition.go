package state

import (
	"context"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
)

// applySwitches settles what a release's condition and its templated booleans make of a target.
func (r *reader) applySwitches(ctx context.Context, src *source, target *model.Target) error {
	var problems errlist.List
	spec := src.spec
	render := func(key string, field text, otherwise bool) bool {
		if field.value == "" {
			return otherwise
		}
		on, err := r.boolean(ctx, src, key, field)
		problems.Add(err)
		return on
	}
	target.Installed = render("installedTemplate", spec.InstalledTemplate, target.Installed)
	target.Options.Wait = render("waitTemplate", spec.WaitTemplate, target.Options.Wait) || target.Options.Atomic
	if spec.ConditionTemplate.value != "" {
		src.off = !render("conditionTemplate", spec.ConditionTemplate, true)
	} else {
		on, err := r.condition(ctx, src)
		problems.Add(err)
		src.off = !on
	}
	target.Disabled = src.off || !matchesAny(src.doc.picking.selectors, target.Labels)
	if !target.Disabled && target.Installed {
		foreign := src.settings.Foreign
		if spec.VerifyTemplate.value != "" {
			if foreign.Verify = spec.VerifyTemplate; !render("verifyTemplate", spec.VerifyTemplate, false) {
				foreign.Verify = text{}
			}
		}
		problems.Add(r.checkForeign(foreign), r.checkForeign(spec.Foreign))
	}
	return problems.Err()
}

func (r *reader) boolean(ctx context.Context, src *source, key string, field text) (bool, error) {
	if key != "verifyTemplate" && r.readsPlaceholder(ctx, src, field.value) {
		return true, nil
	}
	rendered, err := r.releaseField(ctx, src, field)
	if err != nil {
		return false, err
	}
	var on bool
	if yaml.Unmarshal([]byte(rendered), &on) != nil {
		return false, field.Errorf("%s must give true or false; correct the template", key)
	}
	return on, nil
}

// readsPlaceholder reports whether a template names a SOPS value that this reader cannot see. A
// release that such a value may switch on counts as on, so that it is checked and its inputs compared.
func (r *reader) readsPlaceholder(ctx context.Context, src *source, template string) bool {
	if r.keyless != nil || !src.site.scope.encrypted() || !mayReadValues(template) {
		return false
	}
	state, _ := r.stateValues(ctx, src.site.scope) // rendering the template reports it
	read, _ := secretsRead(template, state.encrypted)
	return len(read) > 0
}

// conditionAction is a template that reads what the condition does.
func (spec *releaseSpec) conditionAction() string {
	if !strings.HasSuffix(spec.Condition.value, "enabled") {
		return ""
	}
	return `{{ if .Values | get "` + spec.Condition.value + `" }}`
}

func (r *reader) condition(ctx context.Context, src *source) (bool, error) {
	condition := src.spec.Condition
	keys := strings.Split(condition.value, ".")
	switch literal := strings.ToLower(condition.value); {
	case literal == "" || literal == "true" || literal == "false":
		return literal != "false", nil
	case keys[len(keys)-1] != "enabled":
		return false, condition.Errorf("condition must be the path of a state value that ends in .enabled, not %q", condition.value)
	case r.readsPlaceholder(ctx, src, src.spec.conditionAction()):
		return true, nil
	}
	state, err := r.valuesFor(ctx, src.site.scope, src.spec.conditionAction())
	if err != nil {
		return false, err
	}
	level := state.merged
	for i, key := range keys[:len(keys)-1] {
		var isMap bool
		if level, isMap = level[key].(map[string]any); !isMap {
			return false, condition.Errorf("condition %s: the state values of environment %s have no map %s; set %[1]s to true or false",
				condition.value, src.doc.environment, strings.Join(keys[:i+1], "."))
		}
	}
	on, isBool := level["enabled"].(bool)
	if !isBool && level["enabled"] != nil {
		r.warn(condition.Errorf("%s is not a boolean, so it counts as false, as in Helmfile; write true or false, without quotes", condition.value).Error())
	}
	return on, nil
}
