package app

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/state"
	"github.com/keelson/keelson/pkg/internal/suggest"
	"github.com/keelson/keelson/pkg/internal/values"
)

// Explained is a final value, with the layers that it overrides, nearest first.
type Explained struct {
	Key string `json:"key"`
	Setting
	Overrides []Setting `json:"overrides"`
}

// Setting is a value, as JSON, and where it is written.
type Setting struct {
	Value json.RawMessage `json:"value"`
	File  string          `json:"file"`
	Line  int             `json:"line"`
	// Source is File and Line as people read them.
	Source string `json:"source"`
	// Reference is what is written there, if its ref+ references gave the value.
	Reference string `json:"reference,omitempty"`
}

// Explain traces a target's values. With a key it covers only what lies beneath that, and
// takes in the chart's defaults too.
func (a *App) Explain(ctx context.Context, name, key string, showSecrets bool) (model.ID, []Explained, error) {
	w, err := a.open(ctx, state.Options{})
	if err == nil {
		err = w.check()
	}
	if err != nil {
		return model.ID{}, nil, err
	}
	target, err := w.findTarget(name)
	if err != nil {
		return model.ID{}, nil, err
	}
	own, err := w.finalValues(ctx, target)
	if err != nil {
		return target.ID, nil, err
	}
	var defaults []*values.Layer
	if key != "" {
		defaults, err = w.chartDefaults(ctx, target)
		if err != nil {
			w.Warn(fmt.Sprintf("the chart's defaults are left out: %v", err))
		}
	}
	stack, mask := overDefaults(own, defaults), valueMasker{}
	if !showSecrets {
		mask = w.newValueMasker(ctx, target, own, defaults)
	}
	explained := []Explained{}
	var keys []string
	values.Walk(stack.Final, func(path values.Path, _ any) {
		shown := mask.path(path)
		for i := range shown {
			keys = append(keys, shown[:i+1].String())
		}
		if !isBeneath(shown, key) {
			return
		}
		settings := []Setting{}
		for _, origin := range mask.origins(path, stack.Origins(path)) {
			value, _ := json.Marshal(origin.Value) // values come from JSON
			at := origin.Position
			settings = append(settings, Setting{
				Value: value, File: at.File, Line: at.Line, Source: origin.String(), Reference: origin.Reference,
			})
		}
		if len(settings) > 0 {
			explained = append(explained, Explained{Key: shown.String(), Setting: settings[0], Overrides: settings[1:]})
		}
	})
	if key != "" && len(explained) == 0 {
		return target.ID, nil, &state.NoMatchError{Message: fmt.Sprintf("%s has no value %q; %s", target.ID, key, suggest.Hint(key, keys))}
	}
	return target.ID, explained, nil
}

// isBeneath takes a key with dots in it bare, in quotes, or escaped as for --set.
func isBeneath(path values.Path, key string) bool {
	bare := strings.NewReplacer(`"`, "", `\`, "")
	rest, ok := strings.CutPrefix(bare.Replace(path.String()), bare.Replace(key))
	return ok && (key == "" || rest == "" || rest[0] == '.' || rest[0] == '[')
}

func overDefaults(own *state.Values, defaults []*values.Layer) *values.Stack {
	stack := &own.Stack
	for _, layer := range defaults {
		stack = stack.Over(layer)
	}
	return stack
}

func (w *workspace) chartDefaults(ctx context.Context, target *model.Target) ([]*values.Layer, error) {
	c, err := w.chart(ctx, target)
	if err != nil {
		return nil, err
	}
	var layers []*values.Layer
	for _, file := range c.ValuesFiles() {
		layer, err := values.FileLayer(values.File{Name: file.Name, Text: file.Text, Written: file.Text}, target.Options.HelmVersion)
		if err != nil {
			return nil, err
		}
		if len(layer.Data) == 0 {
			continue
		}
		for _, key := range slices.Backward(file.Keys) {
			layer = layer.Under(key)
		}
		layers = append(layers, layer)
	}
	return layers, nil
}

// findTarget takes name, namespace/name or cluster/namespace/name.
func (w *workspace) findTarget(name string) (*model.Target, error) {
	var known []string
	found := slices.DeleteFunc(slices.Clone(w.selected.Targets), func(t *model.Target) bool {
		known = append(known, t.ID.String(), t.ID.Namespace+"/"+t.ID.Name, t.ID.Name)
		return !slices.Contains(known[len(known)-3:], name)
	})
	switch len(found) {
	case 0:
		return nil, &state.NoMatchError{Message: fmt.Sprintf("no target is named %q; %s", name, suggest.Hint(name, known))}
	case 1:
		return found[0], nil
	}
	names := make([]string, len(found))
	for i, target := range found {
		names[i] = target.ID.String()
	}
	list := strings.Join(names, "\n  ")
	return nil, &UsageError{fmt.Sprintf("%q names %d targets; choose one, or pass --env or --cluster:\n  %s", name, len(found), list)}
}
