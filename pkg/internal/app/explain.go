package app

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/redact"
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
}

// Explain traces a target's values. With a key it covers only what lies beneath that, and
// takes in the chart's defaults too.
func (a *App) Explain(ctx context.Context, name, key string, showSecrets bool) (model.ID, []Explained, error) {
	s, err := a.open(ctx, state.Options{})
	if err == nil {
		err = s.check()
	}
	if err != nil {
		return model.ID{}, nil, err
	}
	target, err := s.findTarget(name)
	if err != nil {
		return model.ID{}, nil, err
	}
	own, err := s.state.Values(ctx, target)
	if err != nil {
		return target.ID, nil, err
	}
	stack := &own.Stack
	if key != "" {
		if defaults, err := s.chartDefaults(ctx, target); err != nil {
			s.Warn(fmt.Sprintf("the chart's defaults are left out: %v", err))
		} else {
			stack = stack.Over(defaults)
		}
	}
	secrets := redact.New(own.Secrets...)
	explained := []Explained{}
	var keys []string
	values.Walk(stack.Final, func(path values.Path, _ any) {
		keys = append(keys, path.String())
		if rest, ok := strings.CutPrefix(strings.ReplaceAll(path.String(), `"`, ""), strings.ReplaceAll(key, `"`, "")); !ok || key != "" && rest != "" && !strings.ContainsAny(rest[:1], ".[") {
			return
		}
		settings := []Setting{}
		for _, origin := range stack.Origins(path) {
			if !showSecrets {
				origin.Value = s.maskValue(origin, secrets)
			}
			value, _ := json.Marshal(origin.Value) // values come from JSON
			settings = append(settings, Setting{Value: value, File: origin.Position.File, Line: origin.Position.Line, Source: origin.String()})
		}
		if len(settings) > 0 {
			explained = append(explained, Explained{Key: path.String(), Setting: settings[0], Overrides: settings[1:]})
		}
	})
	if key != "" && len(explained) == 0 {
		return target.ID, nil, &state.NoMatchError{Message: fmt.Sprintf("%s has no value %q; %s", target.ID, key, suggest.Hint(key, keys))}
	}
	return target.ID, explained, nil
}

func (s *session) maskValue(origin values.Origin, secrets *redact.Redactor) any {
	if origin.Encrypted {
		return redact.Mask
	}
	return values.Map(map[string]any{"": origin.Value}, func(leaf any) any {
		if text, ok := values.Text(leaf); ok && (secrets.Holds(text) || s.Redactor.Reveals(text)) {
			return s.Redactor.Text(secrets.Field(text))
		}
		return leaf
	})[""]
}

func (s *session) chartDefaults(ctx context.Context, target *model.Target) (*values.Layer, error) {
	chart, err := s.chart(ctx, target)
	if err != nil {
		return nil, err
	}
	file := values.File{Name: fmt.Sprintf("chart %s %s: values.yaml", chart.Name, chart.Version)}
	for _, raw := range chart.Loaded().Raw {
		if raw.Name == "values.yaml" {
			file.Text, file.Written = raw.Data, raw.Data
		}
	}
	return values.FileLayer(file)
}

// findTarget takes name, namespace/name or cluster/namespace/name.
func (s *session) findTarget(name string) (*model.Target, error) {
	var known []string
	found := slices.DeleteFunc(slices.Clone(s.selected.Targets), func(t *model.Target) bool {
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
	return nil, &UsageError{fmt.Sprintf("%q names %d targets; choose one, or pass --env or --cluster:\n  %s", name, len(found), strings.Join(names, "\n  "))}
}
