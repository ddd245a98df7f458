package values

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	helmyaml "sigs.k8s.io/yaml"

	"github.com/keelson/keelson/pkg/internal/charts"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/yamlfile"
)

// File is a values file's text.
type File struct {
	Name string
	// Text is what is parsed: the file after rendering or decryption.
	Text []byte
	// Written is the file as it is on disk.
	Written   []byte
	Encrypted bool
}

// start is where the lines of Text are counted from. They are not the file's own once a
// template has added or removed some.
func (f File) start() model.Position {
	if !f.Encrypted && bytes.Count(f.Text, []byte("\n")) != bytes.Count(f.Written, []byte("\n")) {
		return model.Position{File: f.Name + " (as rendered)"}
	}
	return model.Position{File: f.Name}
}

// Layer is one source of a release's values. It is never changed, so targets can share it.
type Layer struct {
	Data     map[string]any
	Position model.Position

	file   *File
	inline *yaml.Node
	// depth is the number of keys that Under has put above the layer's own.
	depth int
}

// Under returns the layer moved beneath a key, as a subchart's defaults are.
func (l *Layer) Under(key string) *Layer {
	moved := *l
	moved.Data, moved.depth = map[string]any{key: l.Data}, l.depth+1
	return &moved
}

// FileLayer parses a file with Helm's reader, so that its types are those of `helm -f`.
func FileLayer(file File) (*Layer, error) {
	layer := &Layer{Position: model.Position{File: file.Name}, file: &file}
	roots, err := yamlfile.Documents(file.Text, file.start())
	if err != nil || len(roots) == 0 {
		return layer, err
	}
	var parsed any
	if err := helmyaml.Unmarshal(file.Text, &parsed); err != nil {
		return nil, yamlfile.Explain(err, file.Text, file.start())
	}
	data, ok := parsed.(map[string]any)
	if !ok && parsed != nil {
		return nil, notAMap(layer.Position)
	}
	// Helm 3 reads the first document only and Helm 4 merges them all, so neither is guessed.
	if len(roots) > 1 || parsed == nil {
		second := model.Position{File: file.start().File, Line: roots[min(1, len(roots)-1)].Line}
		return nil, second.Errorf("a second YAML document starts here; remove the --- before it, or make it a file of its own")
	}
	layer.Data = data
	return layer, refuseMisreads(data, layer.Position)
}

func notAMap(position model.Position) error {
	return position.Errorf(`values must be a map; write "key: value", with a space after the colon`)
}

// InlineLayer converts values that are written in the state. They are read as YAML 1.2,
// like the state around them, and reach the chart with the types of a values file.
func InlineLayer(node *yaml.Node, position model.Position) (*Layer, error) {
	data, err := Decode(node, position)
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(data)
	if err != nil {
		return nil, position.Errorf("values cannot be given to Helm: %w", err)
	}
	layer := &Layer{Position: position, inline: node}
	if err := json.Unmarshal(text, &layer.Data); err != nil {
		return nil, position.Errorf("values cannot be given to Helm: %w", err)
	}
	return layer, nil
}

// RenderedLayer is InlineLayer for values that were rendered to text. Lines are those of the written node.
func RenderedLayer(text string, written *yaml.Node, position model.Position) (*Layer, error) {
	roots, err := yamlfile.Documents([]byte(text), model.Position{File: position.String() + " (as rendered)"})
	if err != nil {
		return nil, err
	}
	if len(roots) == 0 {
		return &Layer{Position: position}, nil
	}
	layer, err := InlineLayer(roots[0], position)
	if err == nil {
		layer.inline = written
	}
	return layer, err
}

// Decode reads a node as state values: YAML 1.2, with integers kept as integers.
func Decode(node *yaml.Node, position model.Position) (map[string]any, error) {
	if node.Kind != yaml.MappingNode {
		return nil, notAMap(position)
	}
	var data map[string]any
	if err := node.Decode(&data); err != nil {
		// The error's line counts from the top of the part. One that has none is put at the node.
		start := model.Position{File: position.File, Line: max(0, position.Line-node.Line)}
		if _, hasLine := errors.AsType[*yaml.TypeError](err); !hasLine {
			err = fmt.Errorf("line %d: %s", node.Line, strings.TrimPrefix(err.Error(), "yaml: "))
		}
		return nil, yamlfile.Explain(err, nil, start)
	}
	data = Copy(data)
	return data, refuseMisreads(data, position)
}

// DecodeFile reads a file as state values.
func DecodeFile(file File) (map[string]any, error) {
	position := file.start()
	roots, err := yamlfile.Documents(file.Text, position)
	if err != nil {
		return nil, err
	}
	var merged map[string]any
	for _, root := range roots {
		data, err := Decode(root, position)
		if err != nil {
			return nil, err
		}
		merged = Merge(merged, data)
	}
	return merged, nil
}

var secretRef = regexp.MustCompile(`ref\+[\w-]+://`)

// IsRef reports whether a text holds a reference that Helmfile would resolve.
func IsRef(text string) bool { return strings.Contains(text, "ref+") && secretRef.MatchString(text) }

// RefuseRefs returns an error for values that hold such a reference.
func RefuseRefs(data map[string]any, position model.Position) error {
	return refuseMisreads(data, position)
}

// refuseMisreads stops valid YAML that cannot be what was meant: a reference that Helmfile would
// resolve and that would be deployed as a password, and a key whose indentation became part of it.
func refuseMisreads(data map[string]any, position model.Position) (err error) {
	Walk(data, func(path Path, leaf any) {
		if text, ok := leaf.(string); ok && err == nil && IsRef(text) {
			err = position.Errorf("%s: ref+ values are not supported; keep the value in a SOPS file under secrets", path)
		}
		if err == nil && slices.ContainsFunc(path, func(key string) bool { return strings.HasPrefix(key, "\u00a0") }) {
			err = position.Errorf("the key %s starts with what looks like indentation; %s", path, yamlfile.NoBreakRemedy)
		}
	})
	return err
}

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

// Over returns the stack with a layer put beneath it.
func (s *Stack) Over(base *Layer) *Stack {
	return &Stack{Final: Merge(base.Data, s.Final), layers: slices.Concat([]*Layer{base}, s.layers)}
}

// Set applies one `name=value` argument as Helm's --set does, or as --set-string does.
func (s *Stack) Set(argument string, asString bool, position model.Position) error {
	if asString {
		return s.set(argument, charts.SetString, position)
	}
	return s.set(argument, charts.Set, position)
}

// SetText sets a name to a text as it is, as Helm's --set-file does.
func (s *Stack) SetText(name, text string, position model.Position) error {
	return s.set(name+"=file", func(argument string, into map[string]any) error {
		return charts.SetFile(argument, text, into)
	}, position)
}

func (s *Stack) set(argument string, parse func(string, map[string]any) error, position model.Position) error {
	s.Final = Copy(s.Final) // the parser writes into the lists and maps that it finds
	alone := map[string]any{}
	for _, into := range []map[string]any{s.Final, alone} {
		if err := parse(argument, into); err != nil {
			name, _, _ := strings.Cut(argument, "=")
			if strings.Contains(err.Error(), "interface conversion") {
				return position.Errorf("cannot set %s: an earlier value on that path is null or of another type; correct the name, or set it under values", name)
			}
			return position.Errorf("cannot set %s: %w", name, err)
		}
	}
	s.layers = append(s.layers, &Layer{Data: alone, Position: position})
	return refuseMisreads(alone, position)
}

// Origin is a layer that sets a value.
type Origin struct {
	Position model.Position
	// Rendered is set when the line is one of a template's output, not of the template.
	Rendered  bool
	Encrypted bool
	Value     any
}

func (o Origin) String() string {
	if o.Rendered {
		return fmt.Sprintf("%s (line %d of its output)", o.Position.File, o.Position.Line)
	}
	return o.Position.String()
}

// Origins returns the layers that set the path, the one that wins first.
func (s *Stack) Origins(path Path) []Origin {
	var origins []Origin
	for _, layer := range slices.Backward(s.layers) {
		value, ok := path.Get(layer.Data)
		_, inList := index(path[len(path)-1])
		padding := value == nil && inList && layer.file == nil && layer.inline == nil // the items before set's a[2]
		if ok && !padding {
			origin := layer.Locate(path)
			origin.Value = value
			origins = append(origins, origin)
		}
	}
	return origins
}

// Locate finds the line at which the layer sets the path.
func (l *Layer) Locate(path Path) Origin {
	origin := Origin{Position: l.Position}
	path = path[min(l.depth, len(path)):]
	switch {
	case l.inline != nil:
		origin.Position.Line += lineOf(l.inline, path) - l.inline.Line
	case l.file != nil:
		text := l.file.Text
		if l.file.Encrypted {
			origin.Encrypted, text = true, l.file.Written // keys are not encrypted
		}
		if roots, err := yamlfile.Documents(text, l.Position); err == nil && len(roots) > 0 {
			origin.Position.Line = lineOf(roots[0], path)
		}
		if origin.Position.Line > 0 && string(text) != string(l.file.Written) {
			origin.Position.Line, origin.Rendered = templateLine(string(l.file.Written), string(text), origin.Position.Line)
		}
	}
	return origin
}

func lineOf(node *yaml.Node, path Path) int {
	line := node.Line
	for _, step := range path {
		if i, ok := index(step); ok && node.Kind == yaml.SequenceNode && i < len(node.Content) {
			line, node = node.Content[i].Line, yamlfile.Resolve(node.Content[i])
			continue
		}
		pairs := yamlfile.Pairs(node)
		i := slices.IndexFunc(pairs, func(p yamlfile.Pair) bool { return p.Key.Value == step })
		if i < 0 {
			break
		}
		line, node = pairs[i].Key.Line, pairs[i].Value
	}
	return line
}

// templateLine maps a line of a template's output to the line of the template that
// starts with the same key. It returns the output's line, and true, when that is ambiguous.
func templateLine(template, output string, line int) (int, bool) {
	outputLines := strings.Split(output, "\n")
	if line > len(outputLines) {
		return line, true // YAML also breaks lines at CR and at Unicode's separators
	}
	key, _, _ := strings.Cut(outputLines[line-1], ":")
	starting := func(lines []string) (numbers []int) {
		for i, text := range lines {
			if text == key || strings.HasPrefix(text, key+":") {
				numbers = append(numbers, i+1)
			}
		}
		return numbers
	}
	inOutput, inTemplate := starting(outputLines), starting(strings.Split(template, "\n"))
	if len(inOutput) != len(inTemplate) {
		return line, true
	}
	return inTemplate[slices.Index(inOutput, line)], false
}
