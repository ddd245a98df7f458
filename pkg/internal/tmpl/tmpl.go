// Package tmpl is the template language of state and values files: Go templates with
// Sprig and Helmfile's functions.
package tmpl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strings"
	"text/template"

	"github.com/Masterminds/sprig/v3"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/memo"
	"github.com/keelson/keelson/pkg/internal/meter"
	"github.com/keelson/keelson/pkg/internal/textfile"
)

// maxDepth bounds tpl and include calling themselves.
const maxDepth = 100

// Engine renders templates. It is safe for concurrent use.
type Engine struct {
	// NoFiles forbids templates to read files and to run programs. It is set before the first use.
	NoFiles bool
	// ReadFile reads a file for a template. It may be replaced before the first use.
	ReadFile func(path string) ([]byte, error)

	noExec  bool
	sprig   template.FuncMap
	helpers memo.Map[string, []Helper]
}

// New returns an Engine. With noExec, templates may not run programs.
func New(noExec bool) *Engine {
	return &Engine{ReadFile: textfile.ReadRaw, noExec: noExec, sprig: sprig.TxtFuncMap()}
}

// Source is a template and where it lives.
type Source struct {
	// Name starts each error.
	Name string
	// Dir is what readFile and exec are relative to.
	Dir  string
	Text string
	// Run, if set, is called in place of each program that the template runs. Call spells the program
	// with all its input, and run starts it.
	Run func(call string, run func() (string, error)) (string, error)
	// Refs is nil where a template may not fetch secrets.
	Refs Refs
}

// Refs replaces the ref+ references in a text or a map.
type Refs interface {
	Text(string) (string, error)
	Map(map[string]any) (map[string]any, error)
}

// Render executes the template. A missing key is an error.
func (e *Engine) Render(ctx context.Context, source Source, data any) (string, error) {
	if !strings.Contains(source.Text, "{{") {
		return source.Text, nil
	}
	r := &render{engine: e, ctx: ctx, source: source}
	text, err := r.withinLimits(data)
	if errors.Is(err, errTooDeep) {
		return "", fmt.Errorf("%s: %w", source.Name, err)
	}
	if err != nil {
		return "", errlist.Reword(err, tidy(err.Error()))
	}
	return text, nil
}

var errorNoise = regexp.MustCompile(`template: |executing "[^"]*" at |error calling \w+: `)

func tidy(message string) string {
	message = errorNoise.ReplaceAllString(message, "")
	if strings.Contains(message, "map has no entry for key") {
		message += `; set the value, or read it with a default: .Values | get "key" "default"`
	}
	return message
}

// render is the state of one Render call.
type render struct {
	engine *Engine
	ctx    context.Context
	source Source
	meter  *meter.Meter
	depth  int
}

// fieldsOnly matches a short text that only prints fields, such as `{{ .Release.Name }}-db`. A large state renders
// thousands of those, and to meter one costs as much as to render it.
var fieldsOnly = regexp.MustCompile(`^(?:[^{]*\{\{ *\.[\w.]+ *\}\})+[^{]*$`)

func (r *render) withinLimits(data any) (string, error) {
	const short = 200
	if text := r.source.Text; len(text) < short && fieldsOnly.MatchString(text) {
		t, err := template.New(r.source.Name).Option(strictKeys).Parse(text)
		if err != nil {
			return "", err
		}
		var out strings.Builder
		err = t.Execute(&out, data)
		return out.String(), err
	}
	return meter.Run(r.ctx, meter.Default(), r.source.Name, func(m *meter.Meter) (string, error) {
		r.meter = m
		return r.text(r.source.Text, data)
	})
}

const strictKeys = "missingkey=error"

var word = regexp.MustCompile(`[A-Za-z_]\w*`)

func (r *render) text(text string, data any) (string, error) {
	t := template.New(r.source.Name).Option(strictKeys)
	own := r.funcs()
	own["include"] = func(name string, data any) (string, error) { return r.execute(t, name, data) }
	// Registering all of Sprig costs more than rendering a short field, so only the
	// functions that the text names are registered.
	helpers, err := r.helpersFor(text)
	if err != nil {
		return "", err
	}
	used := template.FuncMap{}
	for _, source := range append([]Helper{{Text: text}}, helpers...) {
		for _, name := range word.FindAllString(source.Text, -1) {
			if f, ok := r.engine.sprig[name]; ok {
				used[name] = f
			}
		}
	}
	maps.Copy(used, own)
	t.Funcs(used)
	for _, helper := range helpers {
		if _, err := t.New(helper.Name).Parse(helper.Text); err != nil {
			return "", err
		}
	}
	if _, err := t.Parse(text); err != nil {
		return "", err
	}
	r.meter.Instrument(t, used, func(file string) string {
		if file == r.source.Name && r.depth > 0 {
			return "" // the lines of a tpl's text are not those of the file
		}
		return file
	})
	return r.execute(t, t.Name(), data)
}

var errTooDeep = errors.New("tpl or include calls itself without end")

func (r *render) execute(t *template.Template, name string, data any) (string, error) {
	r.depth++
	if r.depth > maxDepth {
		return "", errTooDeep
	}
	defer func() { r.depth-- }()
	var out strings.Builder
	err := t.ExecuteTemplate(&out, name, data)
	if errors.Is(err, errTooDeep) {
		return "", errTooDeep
	}
	return out.String(), cmp.Or(err, r.meter.CheckOutput(r.source.Name, out.String()))
}
