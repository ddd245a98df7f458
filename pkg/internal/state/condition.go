package state

import (
	"context"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/helmfile"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/refs"
	"github.com/keelson/keelson/pkg/internal/statefile"
	"github.com/keelson/keelson/pkg/internal/strictyaml"
)

// applyConditions sets what a release's condition and its templated booleans decide about a target.
func (r *reader) applyConditions(ctx context.Context, src *source, target *model.Target) error {
	var problems errlist.List
	spec := src.spec
	render := func(key string, field strictyaml.Text, otherwise bool) bool {
		if field.Value == "" {
			return otherwise
		}
		on, err := r.renderBool(ctx, src, key, field)
		problems.Add(err)
		return on
	}
	target.Installed = render("installedTemplate", spec.InstalledTemplate, target.Installed)
	target.Options.Wait = render("waitTemplate", spec.WaitTemplate, target.Options.Wait) || target.Options.Atomic
	holds, err := r.condition(ctx, src)
	problems.Add(err)
	src.conditionHolds = holds
	target.Disabled = !holds || !src.doc.filter.Selectors.Matches(target.Labels)
	if target.Disabled || !target.Installed {
		return problems.Err()
	}
	if spec.VerifyTemplate.Value != "" {
		src.settings.Verify = new(render("verifyTemplate", spec.VerifyTemplate, false))
	}
	problems.Add(helmfile.CheckRelease(spec.Unsupported, src.settings.Unsupported, r.warner))
	return problems.Err()
}

func (r *reader) renderBool(ctx context.Context, src *source, key string, field strictyaml.Text) (bool, error) {
	if key != "verifyTemplate" && r.readsPlaceholder(ctx, src, r.analyse(field.Value)) {
		return true, nil
	}
	rendered, err := r.releaseField(ctx, src, field)
	if err != nil {
		return false, err
	}
	if refs.HasPlaceholder(rendered) {
		src.fetched.deciding = append(slices.Clip(src.fetched.deciding), r.analyse(field.Value))
		return true, nil
	}
	var on bool
	if yaml.Unmarshal([]byte(rendered), &on) != nil {
		return false, field.Errorf("%s must give true or false; correct the template", key)
	}
	return on, nil
}

// readsPlaceholder reports whether a template names a SOPS value while this reader has no key. A release
// that such a value may switch on counts as on, so that it is still validated and fingerprinted.
func (r *reader) readsPlaceholder(ctx context.Context, src *source, template analysis) bool {
	if r.keyless != nil || !src.site.scope.hasSecrets() || !template.readsValues() {
		return false
	}
	state, _ := r.stateValues(ctx, src.site.scope) // rendering the template reports the error
	read, _ := template.secretsRead(state.encrypted)
	return len(read) > 0
}

// analyseCondition describes the release's condition as a template that branches on the value that it names.
func analyseCondition(spec *statefile.ReleaseSpec) analysis {
	path := spec.Condition.Value
	if !strings.HasSuffix(path, "enabled") {
		return analysis{}
	}
	// The text is never rendered, but stored digests depend on it.
	return analysis{text: `{{ if .Values | get "` + path + `" }}`, references: []reference{{path: strings.Split(path, ".")}}}
}

// condition evaluates the release's conditionTemplate, or else its condition.
func (r *reader) condition(ctx context.Context, src *source) (bool, error) {
	if template := src.spec.ConditionTemplate; template.Value != "" {
		return r.renderBool(ctx, src, "conditionTemplate", template)
	}
	condition := src.spec.Condition
	keys := strings.Split(condition.Value, ".")
	switch literal := strings.ToLower(condition.Value); {
	case literal == "" || literal == "true" || literal == "false":
		return literal != "false", nil
	case keys[len(keys)-1] != "enabled":
		return false, condition.Errorf("condition must be the path of a state value that ends in .enabled, not %q", condition.Value)
	case r.readsPlaceholder(ctx, src, analyseCondition(src.spec)):
		return true, nil
	}
	state, err := r.valuesFor(ctx, src.site.scope, analyseCondition(src.spec))
	if err != nil {
		return false, err
	}
	level := state.merged
	for i, key := range keys[:len(keys)-1] {
		inner, isMap := level[key].(map[string]any)
		if !isMap {
			return false, condition.Errorf("condition %s: the state values of environment %s have no map %s; set %[1]s to true or false",
				condition.Value, src.doc.environment, strings.Join(keys[:i+1], "."))
		}
		level = inner
	}
	on, isBool := level["enabled"].(bool)
	if !isBool && level["enabled"] != nil {
		r.warner.At(condition.Place,
			"%s is not a boolean, so it counts as false, as in Helmfile; write true or false, without quotes", condition.Value)
	}
	return on, nil
}
