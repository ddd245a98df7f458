package values

import (
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/strvals"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Stack is a release's values.
type Stack struct {
	// Final is what the chart receives.
	Final  map[string]any
	layers []*Layer
}

// Add lays a layer on top.
func (s *Stack) Add(layer *Layer) {
	s.layers = append(s.layers, layer)
	s.Final = Merge(s.Final, layer.Data)
}

// Layers returns the layers, the lowest first.
func (s *Stack) Layers() []*Layer { return s.layers }

// Clone returns a stack to which layers can be added apart from this one.
func (s *Stack) Clone() Stack { return Stack{Final: s.Final, layers: slices.Clip(s.layers)} }

// MarkExpanded records the text whose references gave the values of the top layer.
func (s *Stack) MarkExpanded(written string) {
	top := *s.layers[len(s.layers)-1]
	top.references = map[string]string{"": written}
	s.layers[len(s.layers)-1] = &top
}

// Over returns the stack with a layer put beneath it.
func (s *Stack) Over(base *Layer) *Stack {
	return &Stack{Final: Merge(base.Data, s.Final), layers: slices.Concat([]*Layer{base}, s.layers)}
}

// Set applies one `name=value` argument as Helm's --set does, or as --set-string does.
func (s *Stack) Set(argument string, asString bool, position model.Position) error {
	if asString {
		return s.set(argument, strvals.ParseIntoString, position)
	}
	return s.set(argument, strvals.ParseInto, position)
}

// SetText sets a name to a text as it is, as Helm's --set-file does.
func (s *Stack) SetText(name, text string, position model.Position) error {
	return s.set(name+"=file", func(argument string, into map[string]any) error {
		return strvals.ParseIntoFile(argument, into, func([]rune) (any, error) { return text, nil })
	}, position)
}

func (s *Stack) set(argument string, parse func(string, map[string]any) error, position model.Position) error {
	s.Final = deepCopy(s.Final) // the parser writes into the lists and maps that it finds
	alone := map[string]any{}
	for _, into := range []map[string]any{s.Final, alone} {
		if err := parse(argument, into); err != nil {
			name, _, _ := strings.Cut(argument, "=")
			if strings.Contains(err.Error(), "interface conversion") {
				return position.Errorf("cannot set %s: an earlier value on that path is null or of another type; "+
					"correct the name, or set it under values", name)
			}
			return position.Errorf("cannot set %s: %w", name, err)
		}
	}
	s.layers = append(s.layers, &Layer{Data: alone, Position: position})
	return RefuseMisreads(alone, position)
}
