package app

import (
	"context"
	"slices"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/redact"
	"github.com/keelson/keelson/pkg/internal/state"
	"github.com/keelson/keelson/pkg/internal/twin"
	"github.com/keelson/keelson/pkg/internal/values"
)

// valueMasker hides secrets in a target's values, overridden ones too. Its zero value hides nothing.
type valueMasker struct {
	twins      []*values.Stack
	comparison twin.Comparison
	// final is the evidence for the final values.
	final  twin.Evidence
	filter *redact.Redactor
}

func (w *workspace) newValueMasker(ctx context.Context, target *model.Target, own *state.Values, defaults []*values.Layer) valueMasker {
	m := valueMasker{filter: w.Redactor}
	if own.Twin == nil {
		return m
	}
	var twins []*state.Values
	var finals []any
	twins, m.comparison = own.Twins(ctx)
	for _, other := range twins {
		_ = w.addCompiled(ctx, target, other) // what a twin lacks is hidden
		stack := overDefaults(other, defaults)
		m.twins = append(m.twins, stack)
		finals = append(finals, stack.Final)
	}
	final := overDefaults(own, defaults).Final
	m.final = twin.Evidence{{Value: final, Hidden: m.comparison.Compare(final, finals)}}
	return m
}

// path hides each key that depends on a secret.
func (m valueMasker) path(path values.Path) values.Path {
	if m.final == nil {
		return path
	}
	shown := slices.Clone(path)
	for i, hidden := range m.final[0].Hidden.HiddenKeys(m.final[0].Value, path) {
		if hidden {
			shown[i] = redact.Mask
		}
	}
	return shown
}

// origins masks the values that the layers give a path. Each is compared with what the same layer gives it in the twins.
func (m valueMasker) origins(path values.Path, origins []values.Origin) []values.Origin {
	if m.filter == nil {
		return origins
	}
	counterparts := make([][]any, len(origins))
	secretReference := make([]bool, len(origins))
	for _, stack := range m.twins {
		others := stack.Origins(path)
		for i := range origins {
			var counterpart any
			if len(others) == len(origins) {
				counterpart = others[i].Value
			}
			secretReference[i] = secretReference[i] || counterpart == nil || others[i].Reference != origins[i].Reference
			counterparts[i] = append(counterparts[i], counterpart)
		}
	}
	for i, origin := range origins {
		evidence := twin.Evidence{{Value: origin.Value}}
		if m.final != nil {
			evidence[0].Hidden = m.comparison.Compare(origin.Value, counterparts[i])
		}
		masked := plan.MapTexts(evidence.Mask(origin.Value, m.filter), redact.Untag)
		origins[i].Value = plan.MapTexts(masked, m.filter.Report)
		if origin.Reference != "" && (secretReference[i] || origin.Encrypted || m.final != nil && len(m.twins) == 0) {
			origins[i].Reference = redact.Mask
		}
		origins[i].Reference = m.filter.Text(origins[i].Reference)
		origins[i].Position.File = m.filter.Text(origin.Position.File) // a secret may choose the file
		if origin.Encrypted && evidence[0].Hidden != nil {
			origins[i].Value = redact.Mask
		}
	}
	return origins
}
