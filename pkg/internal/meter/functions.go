package meter

import (
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"text/template"
)

// estimate adds to size what a function would make of its arguments. They may be of any number and type.
type estimate func(size *extent, args arguments)

// estimateFor returns nil for a function whose result is not much larger than its arguments, and that does not
// go down into them. The names are those of Go, Sprig, Helm and Helmfile.
func estimateFor(name string) estimate {
	switch name {
	case "print", "printf", "println", "html", "js", "urlquery", "cat", "quote", "squote", "toString", "toStrings", "sortAlpha",
		"toYaml", "mustToYaml", "toYamlPretty", "toToml", "mustToToml", "deepCopy", "mustDeepCopy",
		"toJson", "mustToJson", "toPrettyJson", "mustToPrettyJson", "toRawJson", "mustToRawJson",
		"b64enc", "b32enc", "regexQuoteMeta", "encryptAES":
		return whole
	case "merge", "mustMerge", "mergeOverwrite", "mustMergeOverwrite":
		return merged
	case "concat":
		return concatenated
	case "repeat":
		return func(size *extent, args arguments) { size.bytes = product(args.number(0), len(args.text(1))) }
	case "randAlpha", "randAlphaNum", "randAscii", "randNumeric", "randBytes":
		return func(size *extent, args arguments) { size.bytes = args.number(0) }
	case "indent", "nindent":
		return func(size *extent, args arguments) {
			size.bytes = product(args.number(0), strings.Count(args.text(1), "\n")+1)
		}
	case "until":
		return func(size *extent, args arguments) { size.values = span(0, args.number(0), 1) }
	case "untilStep":
		return func(size *extent, args arguments) { size.values = span(args.number(0), args.number(1), args.number(2)) }
	case "seq":
		return sequence
	case "split", "splitList":
		return func(size *extent, args arguments) { size.values = strings.Count(args.text(1), args.text(0)) }
	case "join":
		return joined
	case "replace":
		return func(size *extent, args arguments) {
			size.bytes = product(strings.Count(args.text(2), args.text(0)), len(args.text(1)))
		}
	case "regexReplaceAll", "mustRegexReplaceAll", "regexReplaceAllLiteral", "mustRegexReplaceAllLiteral":
		return replacedByPattern
	case "wrapWith":
		return func(size *extent, args arguments) {
			size.bytes = product(len(args.text(2))/max(args.number(0), 1), len(args.text(1)))
		}
	default:
		return nil
	}
}

func whole(size *extent, args arguments) {
	for _, arg := range args {
		size.add(arg, 0)
	}
}

func merged(size *extent, args arguments) {
	for i, from := range args {
		for _, into := range args[:i] {
			size.addOverlap(into, from, 0)
		}
	}
}

func concatenated(size *extent, args arguments) {
	for i := range args {
		size.values += args.length(i)
	}
}

func joined(size *extent, args arguments) {
	size.bytes = product(len(args.text(0)), args.length(1))
	whole(size, args)
}

// sequence is for `seq END`, `seq START END` and `seq START STEP END`.
func sequence(size *extent, args arguments) {
	switch len(args) {
	case 1:
		size.values = span(1, args.number(0), 1)
	case 2:
		size.values = span(args.number(0), args.number(1), 1)
	default:
		size.values = span(args.number(0), args.number(2), args.number(1))
	}
}

// replacedByPattern runs the pattern only if the worst case is over the limit.
func replacedByPattern(size *extent, args arguments) {
	text, replacement := args.text(1), args.text(2)
	if product(len(text)+1, len(replacement)) <= size.limits.Bytes {
		return
	}
	if pattern, err := regexp.Compile(args.text(0)); err == nil { // otherwise the function reports it
		pattern.ReplaceAllStringFunc(text, func(match string) string {
			size.bytes += len(replacement) + strings.Count(replacement, "$")*len(match)
			return ""
		})
	}
}

// huge is over every limit, and leaves room to add to it.
const huge = math.MaxInt32 / 2

func product(a, b int) int { return int(max(0, min(float64(a)*float64(b), huge))) }

// span counts the steps from start to end, in either direction.
func span(start, end, step int) int {
	if step == 0 {
		return 0
	}
	return int(min(math.Abs((float64(end)-float64(start))/float64(step)), huge))
}

// arguments give zero for one that is missing or of the wrong type. The function reports that.
type arguments []any

func (a arguments) at(i int) reflect.Value {
	if i < len(a) {
		return reflect.ValueOf(a[i])
	}
	return reflect.Value{}
}

func (a arguments) text(i int) string {
	if v := a.at(i); v.Kind() == reflect.String {
		return v.String()
	}
	return ""
}

// number takes a float too, since a template may spell a whole number as 1e9.
func (a arguments) number(i int) int {
	switch v := a.at(i); {
	case v.CanInt():
		return int(v.Int())
	case v.CanFloat():
		return int(max(-1e18, min(v.Float(), 1e18)))
	default:
		return 0
	}
}

func (a arguments) length(i int) int {
	if v := a.at(i); v.Kind() == reflect.Slice {
		return v.Len()
	}
	return 0
}

// admit returns only if the function may be called.
func (m *Meter) admit(name string, args arguments) {
	size := m.newExtent()
	estimateFor(name)(&size, args)
	m.refuseDeep(name, size)
	switch {
	case size.bytes > m.limits.Bytes:
		m.refuse("%s would make a text larger than the limit of %d MiB; check its arguments", name, m.limits.Bytes>>20)
	case size.values > m.limits.Values:
		m.refuse("%s would make more than the limit of %d values; check its arguments", name, m.limits.Values)
	}
}

// builtin returns those of Go's own functions that have an estimate.
func builtin(name string) any {
	switch name {
	case "print":
		return fmt.Sprint
	case "printf":
		return fmt.Sprintf
	case "println":
		return fmt.Sprintln
	case "html":
		return template.HTMLEscaper
	case "js":
		return template.JSEscaper
	case "urlquery":
		return template.URLQueryEscaper
	default:
		return nil
	}
}

// guard returns a function of the same type, which checks its arguments first.
func (m *Meter) guard(name string, function any) any {
	f := reflect.ValueOf(function)
	return reflect.MakeFunc(f.Type(), func(in []reflect.Value) []reflect.Value {
		call, given := f.Call, in
		if last := len(in) - 1; f.Type().IsVariadic() {
			call, given = f.CallSlice, slices.Clone(in[:last])
			for _, item := range in[last].Seq2() {
				given = append(given, item)
			}
		}
		args := make(arguments, len(given))
		for i, arg := range given {
			args[i] = arg.Interface()
		}
		m.admit(name, args)
		return call(in)
	}).Interface()
}
