package state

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

// decoder fills the schema's types from YAML nodes. Unlike the YAML library's strict
// mode, it keeps each value's position and goes on after an error.
type decoder struct {
	// start is the place of the line before the text's first.
	start    place
	problems *errlist.List
	failures int
	layouts  map[reflect.Type]layout
}

func decode(root *yaml.Node, into any, start place, problems *errlist.List) {
	d := &decoder{start: start, problems: problems, layouts: map[reflect.Type]layout{}}
	d.value(root, reflect.ValueOf(into).Elem(), "the file")
}

func (d *decoder) place(node *yaml.Node) place {
	p := d.start
	p.Line, p.column = p.Line+node.Line, node.Column
	return p
}

func (d *decoder) fail(node *yaml.Node, format string, args ...any) {
	d.failures++
	d.problems.Add(d.place(node).Errorf(format, args...))
}

func (d *decoder) is(node *yaml.Node, kind yaml.Kind, name, want string) bool {
	if node.Kind != kind {
		d.mismatch(node, name, want)
	}
	return node.Kind == kind
}

const aList = "a list"

var isBare = regexp.MustCompile(`^(true|false|\d+)$`)

func (d *decoder) mismatch(node *yaml.Node, name, want string) {
	got := fmt.Sprintf("%q", node.Value)
	switch {
	case node.Kind == yaml.SequenceNode:
		got = aList
	case isTemplate(node):
		got = "a template; quote it, or end the file's name with .gotmpl to render the whole file"
	case node.Kind == yaml.MappingNode:
		got = "a map"
		if want == aList {
			got += `; start each item with "- "`
		}
	case want == aList:
		got += "; put it in brackets"
	case node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 && isBare.MatchString(node.Value):
		got = "the text " + got + "; remove the quotes"
	}
	d.fail(node, "%s must be %s, not %s", name, want, got)
}

// isTemplate recognises an unquoted {{ x }}, which YAML reads as a map whose key is a map.
func isTemplate(node *yaml.Node) bool {
	return node.Kind == yaml.MappingNode && len(node.Content) > 0 && node.Content[0].Kind == yaml.MappingNode
}

func (d *decoder) value(node *yaml.Node, into reflect.Value, name string) {
	node = yamlfile.Resolve(node)
	if yamlfile.IsNull(node) {
		return
	}
	switch into := into.Addr().Interface().(type) {
	case *text:
		if d.is(node, yaml.ScalarNode, name, "a single value") {
			*into = text{d.place(node), node.Value}
		}
	case *valuesEntry:
		if node.Kind == yaml.MappingNode && !isTemplate(node) {
			into.place, into.inline = d.place(node), node
		} else if d.is(node, yaml.ScalarNode, name, "a file's path or a map") {
			into.text = text{d.place(node), node.Value}
		}
	case *string:
		if d.is(node, yaml.ScalarNode, name, "a single value") {
			*into = node.Value
		}
	case *bool:
		if node.Decode(into) != nil {
			d.mismatch(node, name, "true or false")
		}
	case *int:
		if node.ShortTag() != "!!int" || node.Decode(into) != nil || *into < 0 || *into > math.MaxInt32 {
			want := "a whole number"
			if name == "timeout" {
				want += " of seconds"
			}
			d.mismatch(node, name, want)
		}
	default:
		d.compound(node, reflect.ValueOf(into).Elem(), name)
	}
}

func (d *decoder) compound(node *yaml.Node, into reflect.Value, name string) {
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		d.value(node, into.Elem(), name)
	case reflect.Slice:
		if d.is(node, yaml.SequenceNode, name, aList) {
			d.items(node, into, name)
		}
	case reflect.Map:
		if !d.is(node, yaml.MappingNode, name, "a map") {
			return
		}
		into.Set(reflect.MakeMap(into.Type()))
		for _, pair := range d.pairs(node) {
			item := reflect.New(into.Type().Elem()).Elem()
			d.value(pair.Value, item, name+"."+pair.Key.Value)
			d.locate(pair.Key, item)
			into.SetMapIndex(reflect.ValueOf(pair.Key.Value), item)
		}
	default:
		if short, ok := into.Addr().Interface().(shorthand); ok && node.Kind == yaml.ScalarNode {
			d.locate(node, into)
			short.setName(node.Value)
		} else if d.is(node, yaml.MappingNode, name, "a map") {
			before := d.failures
			d.locate(node, into)
			d.fields(node, into)
			if release, ok := into.Addr().Interface().(*releaseSpec); ok {
				release.faulty = d.failures > before
			}
		}
	}
}

// items leaves out an item of which nothing could be read, so that no later check reports it again.
func (d *decoder) items(node *yaml.Node, into reflect.Value, name string) {
	into.Set(reflect.MakeSlice(into.Type(), 0, len(node.Content)))
	for _, child := range node.Content {
		item, before := reflect.New(into.Type().Elem()).Elem(), d.failures
		if yamlfile.IsNull(yamlfile.Resolve(child)) {
			d.fail(child, "an item of %s is empty; fill it in or remove it", name)
		}
		if d.value(child, item, "an item of "+name); d.failures == before || !item.IsZero() {
			into.Set(reflect.Append(into, item))
		}
	}
}

func (p *place) setPlace(to place) { *p = to }

func (d *decoder) locate(node *yaml.Node, value reflect.Value) {
	if placed, ok := value.Addr().Interface().(interface{ setPlace(place) }); ok {
		placed.setPlace(d.place(node))
	}
}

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
	layout := d.layout(into.Type())
	for _, pair := range d.pairs(node) {
		key := pair.Key.Value
		field, known := layout[key]
		switch {
		case known && field.Tag.Get("empty") != "" && isEmpty(pair.Value):
			d.fail(pair.Key, "%s is empty; %s", key, field.Tag.Get("empty"))
		case known && field.Tag.Get("null") != "" && yamlfile.IsNull(pair.Value):
			d.fail(pair.Key, "%s has no value; %s", key, field.Tag.Get("null"))
		case known && isForeign(field):
			into.FieldByIndex(field.Index).Set(reflect.ValueOf(d.summary(pair.Value)))
		case known:
			value := into.FieldByIndex(field.Index)
			if field.Tag.Get("single") != "" && pair.Value.Kind != yaml.SequenceNode && !isEmpty(pair.Value) {
				pair.Value = &yaml.Node{Kind: yaml.SequenceNode, Line: pair.Value.Line, Content: []*yaml.Node{pair.Value}}
			}
			d.value(pair.Value, value, key)
			if allowed := strings.Fields(field.Tag.Get("enum")); len(allowed) > 0 && value.String() != "" && !slices.Contains(allowed, value.String()) {
				d.fail(pair.Value, "%s cannot be %q; choose from %s", key, value.String(), strings.Join(allowed, ", "))
			}
		default:
			d.fail(pair.Key, "unknown key %q; %s", key, suggest.Hint(key, slices.Collect(maps.Keys(layout))))
		}
	}
}

// summary keeps of a foreign key's value only what tells whether it is the default.
func (d *decoder) summary(node *yaml.Node) text {
	switch {
	case isEmpty(node):
		return text{}
	case node.Kind == yaml.ScalarNode:
		return text{d.place(node), node.Value}
	default:
		return text{d.place(node), "..."}
	}
}

func isEmpty(node *yaml.Node) bool {
	return yamlfile.IsNull(node) || node.Kind != yaml.ScalarNode && len(node.Content) == 0
}

// layout is the fields of a struct, by the keys in their tags.
type layout map[string]reflect.StructField

func (d *decoder) layout(t reflect.Type) layout {
	if l, ok := d.layouts[t]; ok {
		return l
	}
	l := layout{}
	for field := range t.Fields() {
		switch key := field.Tag.Get("key"); key {
		case "":
		case ",inline":
			for key, inner := range d.layout(field.Type) {
				inner.Index = slices.Concat(field.Index, inner.Index)
				l[key] = inner
			}
		default:
			l[key] = field
		}
	}
	d.layouts[t] = l
	return l
}
