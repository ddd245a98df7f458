package state

import (
	"context"
	"maps"
	"reflect"
	"regexp"
	"strings"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/suggest"
	"github.com/keelson/keelson/pkg/internal/tmpl"
	"github.com/keelson/keelson/pkg/internal/values"
)

// templateData is the dot of a template. analysis_walk.go knows which of its fields hold state values.
type templateData struct {
	Values      map[string]any
	StateValues map[string]any
	Environment environmentData
	// Cluster is nil in the state file and in an environment's values.
	Cluster *clusterData
	// Release is nil outside a release's fields and values.
	Release *releaseData
	// Namespace and Chart are set if a top-level key or a flag overrides those of every release.
	KubeContext, Namespace, Chart string
	// Event and HelmfileCommand are set in a hook.
	Event           *eventData
	HelmfileCommand string

	// fetches gathers what is fetched with this data, and with its copies.
	fetches *fetchLog
	// fetchedForValues and placeholders are those of the state values.
	fetchedForValues fetched
	placeholders     map[string]any
}

type environmentData struct {
	Name        string
	KubeContext string
	Values      map[string]any
	Defaults    map[string]any
}

type clusterData struct {
	Name   string
	Labels map[string]string
}

type releaseData struct {
	Name         string
	Namespace    string
	Labels       map[string]string
	Chart        string
	ChartVersion string
	KubeContext  string
}

func (s *scope) data() templateData {
	return templateData{
		Environment: environmentData{Name: s.environment, KubeContext: s.kubeContext},
		Cluster:     s.cluster,
		fetches:     &fetchLog{origin: s.origin},
	}
}

func (d templateData) withValues(v stateValues) templateData {
	d.Values = v.merged
	d.StateValues = v.merged
	d.Environment.Values = v.environment
	d.Environment.Defaults = v.defaults
	d.fetchedForValues, d.placeholders = v.fetched, v.placeholders
	if v.assigned != nil {
		d.Environment.Values = values.Assign(v.environment, v.assigned)
	}
	return d
}

// copy protects shared values from a template that calls set or merge on them.
func (d templateData) copy() templateData {
	same := func(leaf any) any { return leaf }
	d.Values = values.Map(d.Values, same)
	d.StateValues = d.Values
	d.Environment.Values = values.Map(d.Environment.Values, same)
	d.Environment.Defaults = values.Map(d.Environment.Defaults, same)
	if d.Release != nil {
		release := *d.Release
		release.Labels = maps.Clone(release.Labels)
		d.Release = &release
	}
	return d
}

// data returns the dot for a template in the state. The state values are read only if
// the template can reach them, so listing releases needs no key.
func (r *reader) data(ctx context.Context, s *scope, text string) (templateData, error) {
	template := r.analyse(text)
	if !template.readsValues() {
		return s.data(), nil
	}
	v, err := r.valuesFor(ctx, s, template)
	return s.data().withValues(v).copy(), err
}

// valuesFor returns a scope's values. If they cannot be decrypted, a template that reads no secret gets
// them with placeholders. Every release's fields are rendered, selected or not, so without this a
// run on a test cluster would need production's key.
func (r *reader) valuesFor(ctx context.Context, s *scope, template analysis) (stateValues, error) {
	v, err := r.stateValues(ctx, s)
	if err == nil || r.keyless == nil {
		return v, err
	}
	plain, plainErr := r.keyless.stateValues(ctx, s)
	if plainErr != nil || plain.tainted || len(plain.fetched.deciding) > 0 ||
		template.mayReadSecret(plain.encrypted) || template.mayReadSecret(plain.placeholders) {
		return v, err
	}
	return plain, nil
}

// These match error messages of text/template, which has no error types for them.
var (
	absentPart   = regexp.MustCompile(`nil pointer evaluating \*state\.(cluster|release)Data\.\w+`)
	unknownField = regexp.MustCompile(`can't evaluate field (\w+) in type \*?state\.(\w+)`)
)

// render runs a template, and explains a mistake about the dot without Go's names for its types.
func (r *reader) render(ctx context.Context, source tmpl.Source, data templateData) (string, error) {
	source.Run = r.runProgram
	source.Refs = templateRefs(r.lookup(ctx, data.fetches))
	var out string
	err := data.fetches.excusing(func() (err error) {
		before := len(data.fetches.references)
		out, err = r.engine.Render(ctx, source, data)
		r.notePlaceholders(source, data, len(data.fetches.references) > before)
		return err
	})
	if err == nil {
		return out, nil
	}
	err = errlist.Split(err)[0]
	message := err.Error()
	if m := absentPart.FindStringSubmatch(message); m != nil {
		message = strings.Replace(message, m[0], "there is no "+m[1]+" here; use it in a release's fields or values files, "+
			"and in a .gotmpl state put it off with {{`{{ ... }}`}}", 1)
	}
	if m := unknownField.FindStringSubmatch(message); m != nil {
		var known []string
		for _, part := range []any{data, data.Environment, clusterData{}, releaseData{}} {
			if t := reflect.TypeOf(part); t.Name() == m[2] {
				for field := range t.Fields() {
					if field.IsExported() {
						known = append(known, field.Name)
					}
				}
			}
		}
		message = strings.Replace(message, m[0], "there is no field "+m[1]+"; "+suggest.Hint(m[1], known), 1)
	}
	return "", errlist.Reword(err, message)
}
