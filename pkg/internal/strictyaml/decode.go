package strictyaml

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/suggest"
	"github.com/keelson/keelson/pkg/internal/yamlfile"
)

// Decode fills the struct that into points to with all that it can read, and returns every mistake.
// The start is the place of the line before the document's first.
//
// A struct that has a method MarkFaulty is told when there was a mistake among its keys.
func Decode(root *yaml.Node, into any, start Place) error {
	d := &decoder{start: start, fieldsOf: map[reflect.Type]map[string]reflect.StructField{}}
	d.value(root, reflect.ValueOf(into).Elem(), "the file")
	return d.problems.Err()
}

type decoder struct {
	start    Place
	problems errlist.List
	// failures also counts the errors that repeat, which problems keeps only once.
	failures int
	// fieldsOf caches Fields.
	fieldsOf map[reflect.Type]map[string]reflect.StructField
}

func (d *decoder) place(node *yaml.Node) Place {
	p := d.start
	p.Line += node.Line
	p.Column = node.Column
	return p
}

func (d *decoder) fail(node *yaml.Node, format string, args ...any) {
	d.failures++
	d.problems.Add(d.place(node).Errorf(format, args...))
}

// expect reports whether the node is of the kind, and records an error if it is not.
func (d *decoder) expect(node *yaml.Node, kind yaml.Kind, name, want string) bool {
	if node.Kind != kind {
		d.mismatch(node, name, want)
	}
	return node.Kind == kind
}

const aList = "a list"

var boolOrNumber = regexp.MustCompile(`^(true|false|\d+)$`)

func (d *decoder) mismatch(node *yaml.Node, name, want string) {
	got := fmt.Sprintf("%q", node.Value)
	switch {
	case node.Kind == yaml.SequenceNode:
		got = aList
	case IsTemplate(node):
		got = "a template; quote it, or end the file's name with .gotmpl to render the whole file"
	case node.Kind == yaml.MappingNode:
		got = "a map"
		if want == aList {
			got += `; start each item with "- "`
		}
	case want == aList:
		got += "; put it in brackets"
	case node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 && boolOrNumber.MatchString(node.Value):
		got = "the text " + got + "; remove the quotes"
	}
	d.fail(node, "%s must be %s, not %s", name, want, got)
}

// IsTemplate recognises an unquoted {{ x }}, which YAML reads as a map whose key is a map.
func IsTemplate(node *yaml.Node) bool {
	return node.Kind == yaml.MappingNode && len(node.Content) > 0 && node.Content[0].Kind == yaml.MappingNode
}

// value decodes one node. The name is what errors call it.
func (d *decoder) value(node *yaml.Node, into reflect.Value, name string) {
	node = yamlfile.Resolve(node)
	if yamlfile.IsNull(node) {
		return
	}
	switch target := into.Addr().Interface().(type) {
	case *Text:
		if d.expect(node, yaml.ScalarNode, name, "a single value") {
			*target = Text{d.place(node), node.Value}
		}
	case *PathOrMap:
		if node.Kind == yaml.MappingNode && !IsTemplate(node) {
			target.Place, target.Inline = d.place(node), node
		} else if d.expect(node, yaml.ScalarNode, name, "a file's path or a map") {
			target.Text = Text{d.place(node), node.Value}
		}
	case *string:
		if d.expect(node, yaml.ScalarNode, name, "a single value") {
			*target = node.Value
		}
	case *bool:
		if node.Decode(target) != nil {
			d.mismatch(node, name, "true or false")
		}
	case *int:
		d.integer(node, target, name)
	default:
		d.compound(node, into, name)
	}
}

func (d *decoder) integer(node *yaml.Node, into *int, name string) {
	if node.ShortTag() == "!!int" && node.Decode(into) == nil && *into >= 0 && *into <= math.MaxInt32 {
		return
	}
	want := "a whole number"
	if name == "timeout" {
		want += " of seconds"
	}
	d.mismatch(node, name, want)
}

func (d *decoder) compound(node *yaml.Node, into reflect.Value, name string) {
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		d.value(node, into.Elem(), name)
	case reflect.Slice:
		if d.expect(node, yaml.SequenceNode, name, aList) {
			d.items(node, into, name)
		}
	case reflect.Map:
		if d.expect(node, yaml.MappingNode, name, "a map") {
			d.entries(node, into, name)
		}
	default:
		if short, ok := into.Addr().Interface().(Shorthand); ok && node.Kind == yaml.ScalarNode {
			d.locate(node, into)
			short.SetName(node.Value)
		} else if d.expect(node, yaml.MappingNode, name, "a map") {
			d.fields(node, into)
		}
	}
}

// items leaves out an item of which nothing could be read, so that no later check reports it again.
func (d *decoder) items(node *yaml.Node, into reflect.Value, name string) {
	into.Set(reflect.MakeSlice(into.Type(), 0, len(node.Content)))
	for _, child := range node.Content {
		before := d.failures
		if yamlfile.IsNull(yamlfile.Resolve(child)) {
			d.fail(child, "an item of %s is empty; fill it in or remove it", name)
		}
		item := reflect.New(into.Type().Elem()).Elem()
		d.value(child, item, "an item of "+name)
		if d.failures == before || !item.IsZero() {
			into.Set(reflect.Append(into, item))
		}
	}
}

func (d *decoder) entries(node *yaml.Node, into reflect.Value, name string) {
	into.Set(reflect.MakeMap(into.Type()))
	for _, pair := range d.pairs(node) {
		item := reflect.New(into.Type().Elem()).Elem()
		d.value(pair.Value, item, name+"."+pair.Key.Value)
		d.locate(pair.Key, item)
		into.SetMapIndex(reflect.ValueOf(pair.Key.Value), item)
	}
}

func (d *decoder) locate(node *yaml.Node, value reflect.Value) {
	if place := PlaceOf(value); place != nil {
		*place = d.place(node)
	}
}

// pairs returns the entries of a map. A key that repeats is an error, and its first entry counts.
func (d *decoder) pairs(node *yaml.Node) []yamlfile.Pair {
	first := map[string]*yaml.Node{}
	return slices.DeleteFunc(yamlfile.Pairs(node), func(pair yamlfile.Pair) bool {
		earlier, repeated := first[pair.Key.Value]
		if repeated {
			d.fail(pair.Key, "%q is given twice, here and at %s; keep one", pair.Key.Value, d.place(earlier).Position)
		} else {
			first[pair.Key.Value] = pair.Key
		}
		return repeated
	})
}

func (d *decoder) fields(node *yaml.Node, into reflect.Value) {
	fields, cached := d.fieldsOf[into.Type()]
	if !cached {
		fields = Fields(into.Type())
		d.fieldsOf[into.Type()] = fields
	}
	before := d.failures
	d.locate(node, into)
	for _, pair := range d.pairs(node) {
		key := pair.Key.Value
		if field, known := fields[key]; known {
			d.field(pair, field, into.FieldByIndex(field.Index))
		} else {
			d.fail(pair.Key, "unknown key %q; %s", key, suggest.Hint(key, slices.Collect(maps.Keys(fields))))
		}
	}
	if marker, ok := into.Addr().Interface().(interface{ MarkFaulty() }); ok && d.failures > before {
		marker.MarkFaulty()
	}
}

func (d *decoder) field(pair yamlfile.Pair, field reflect.StructField, into reflect.Value) {
	key, node := pair.Key.Value, pair.Value
	switch {
	case field.Tag.Get("empty") != "" && isEmpty(node):
		d.fail(pair.Key, "%s is empty; %s", key, field.Tag.Get("empty"))
	case field.Tag.Get("null") != "" && yamlfile.IsNull(node):
		d.fail(pair.Key, "%s has no value; %s", key, field.Tag.Get("null"))
	case Unsupported(field):
		into.Set(reflect.ValueOf(d.summary(node)))
	case field.Tag.Get("single") != "" && node.Kind != yaml.SequenceNode && !isEmpty(node):
		d.value(&yaml.Node{Kind: yaml.SequenceNode, Line: node.Line, Content: []*yaml.Node{node}}, into, key)
	default:
		d.value(node, into, key)
		allowed := strings.Fields(field.Tag.Get("enum"))
		if len(allowed) > 0 && into.String() != "" && !slices.Contains(allowed, into.String()) {
			d.fail(node, "%s cannot be %q; choose from %s", key, into.String(), strings.Join(allowed, ", "))
		}
	}
}

// summary keeps just enough of an unsupported key's value to tell whether it is the default.
func (d *decoder) summary(node *yaml.Node) Text {
	switch {
	case isEmpty(node):
		return Text{}
	case node.Kind == yaml.ScalarNode:
		return Text{d.place(node), node.Value}
	default:
		return Text{d.place(node), "..."}
	}
}

func isEmpty(node *yaml.Node) bool {
	return yamlfile.IsNull(node) || node.Kind != yaml.ScalarNode && len(node.Content) == 0
}
