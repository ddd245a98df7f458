package values

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	helmyaml "sigs.k8s.io/yaml"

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
	// references has, by path, the texts whose ref+ references gave the values there and beneath.
	references map[string]string
}

// Expanded returns the layer with the data that its references gave. Numbers become those of a values file.
func (l *Layer) Expanded(data map[string]any, references map[string]string) *Layer {
	expanded := *l
	expanded.references = references
	expanded.Data = Map(data, func(leaf any) any {
		if n, ok := leaf.(int); ok {
			return float64(n)
		}
		return leaf
	})
	return &expanded
}

// IsExpanded reports whether the layer holds results of references.
func (l *Layer) IsExpanded() bool { return l.references != nil }

// AsYAML12 returns a file's layer as the state's parser reads it, for which a bare yes is a text.
func (l *Layer) AsYAML12() (*Layer, error) {
	data, err := DecodeFile(*l.file)
	if err != nil {
		return nil, err
	}
	again := *l
	again.Data, err = forHelm(data, l.Position)
	return &again, err
}

// Under returns the layer moved beneath a key, as a subchart's defaults are.
func (l *Layer) Under(key string) *Layer {
	moved := *l
	moved.Data = map[string]any{key: l.Data}
	moved.depth = l.depth + 1
	return &moved
}

// FileLayer parses a file with the reader of a version of Helm, so that its types are those of `helm -f`.
func FileLayer(file File, version model.HelmVersion) (*Layer, error) {
	layer := &Layer{Position: model.Position{File: file.Name}, file: &file}
	roots, err := yamlfile.Documents(file.Text, file.start())
	if err != nil || len(roots) == 0 {
		return layer, err
	}
	if version == model.Helm4 {
		layer.Data, err = readAsHelm4(file, roots)
	} else {
		layer.Data, err = readAsHelm3(file, roots)
	}
	if err != nil {
		return nil, err
	}
	return layer, RefuseMisreads(layer.Data, layer.Position)
}

// readAsHelm3 refuses a second document, which Helm 3 would leave out without a word.
func readAsHelm3(file File, roots []*yaml.Node) (map[string]any, error) {
	var parsed any
	if err := helmyaml.Unmarshal(file.Text, &parsed); err != nil {
		return nil, yamlfile.Explain(err, file.Text, file.start())
	}
	data, ok := parsed.(map[string]any)
	if !ok && parsed != nil {
		return nil, notAMap(model.Position{File: file.Name})
	}
	if len(roots) == 1 && parsed != nil {
		return data, nil
	}
	remedy := "remove the --- before it, or make it a file of its own"
	if _, err := readAsHelm4(file, roots); err == nil {
		remedy += "; Helm 4 merges the documents, so you can also " + model.Helm4.Remedy()
	}
	second := model.Position{File: file.start().File, Line: roots[min(1, len(roots)-1)].Line}
	return nil, second.Errorf("a second YAML document starts here; %s", remedy)
}

// readAsHelm4 merges the file's documents.
func readAsHelm4(file File, roots []*yaml.Node) (map[string]any, error) {
	for _, root := range roots {
		if root.Kind != yaml.MappingNode {
			return nil, notAMap(model.Position{File: file.start().File, Line: root.Line})
		}
	}
	data, err := loader.LoadValues(bytes.NewReader(file.Text))
	if _, badSeparator := errors.AsType[kubeyaml.YAMLSyntaxError](err); badSeparator { // its text quotes the line
		return nil, file.start().Errorf("a line has values after its ---, which Helm 4 refuses; move them to the next line")
	}
	if err != nil {
		return nil, yamlfile.Explain(errors.Unwrap(err), file.Text, file.start())
	}
	return data, nil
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
	data, err = forHelm(data, position)
	if err != nil {
		return nil, err
	}
	return &Layer{Data: data, Position: position, inline: node}, nil
}

// forHelm gives values the types of a values file.
func forHelm(data map[string]any, position model.Position) (converted map[string]any, err error) {
	text, err := json.Marshal(data)
	if err == nil {
		err = json.Unmarshal(text, &converted)
	}
	if err != nil {
		return nil, position.Errorf("values cannot be given to Helm: %w", err)
	}
	return converted, nil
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
	data = deepCopy(data)
	return data, RefuseMisreads(data, position)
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

// RefuseMisreads stops valid YAML that cannot be what was meant: a key whose indentation became part of it.
func RefuseMisreads(data map[string]any, position model.Position) (err error) {
	Walk(data, func(path Path, _ any) {
		if err == nil && slices.ContainsFunc(path, func(key string) bool { return strings.HasPrefix(key, "\u00a0") }) {
			err = position.Errorf("the key %s starts with what looks like indentation; %s", path, yamlfile.NoBreakRemedy)
		}
	})
	return err
}
