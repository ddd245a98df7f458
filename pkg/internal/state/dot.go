package state

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"regexp"
	"strings"

	"github.com/keelson/keelson/pkg/internal/suggest"
	"github.com/keelson/keelson/pkg/internal/tmpl"
	"github.com/keelson/keelson/pkg/internal/values"
)

// templateData is the dot of a template.
type templateData struct {
	Values      map[string]any
	StateValues map[string]any
	Environment environmentData
	// Cluster is nil above the clusters: in the state file and an environment's values.
	Cluster *clusterData
	// Release is nil outside a release's fields and values.
	Release *releaseData
	// Namespace and Chart are those that override every release's, if any do.
	KubeContext, Namespace, Chart string
	// Event and HelmfileCommand are set in a hook.
	Event           *eventData
	HelmfileCommand string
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
	return templateData{Environment: environmentData{Name: s.environment, KubeContext: s.kubeContext}, Cluster: s.cluster}
}

func (d templateData) withValues(v stateValues) templateData {
	d.Values, d.StateValues, d.Environment.Values, d.Environment.Defaults = v.merged, v.merged, v.environment, v.defaults
	if v.assigned != nil {
		d.Environment.Values = values.Assign(v.environment, v.assigned)
	}
	return d
}

// copy protects shared values from a template that calls set or merge on them.
func (d templateData) copy() templateData { return d.mapValues(func(leaf any) any { return leaf }) }

func (d templateData) mapValues(f func(leaf any) any) templateData {
	d.Values, d.Environment.Values = values.Map(d.Values, f), values.Map(d.Environment.Values, f)
	d.StateValues, d.Environment.Defaults = d.Values, values.Map(d.Environment.Defaults, f)
	if d.Release != nil {
		release := *d.Release
		release.Labels = maps.Clone(release.Labels)
		d.Release = &release
	}
	return d
}

// data returns the dot for a template in the state. The state values are read only if
// the template can reach them, so listing releases needs no key.
func (r *reader) data(ctx context.Context, s *scope, template string) (templateData, error) {
	if !mayReadValues(template) {
		return s.data(), nil
	}
	v, err := r.valuesFor(ctx, s, template)
	return s.data().withValues(v).copy(), err
}

func (r *reader) valuesFor(ctx context.Context, s *scope, template string) (stateValues, error) {
	v, err := r.stateValues(ctx, s)
	if err != nil && r.keyless != nil {
		// Every release's fields are rendered, selected or not. A version that is kept beside
		// production's secrets must not make a run on a test cluster need production's key.
		if plain, plainErr := r.keyless.stateValues(ctx, s); plainErr == nil && !plain.tainted && readsOnlyPlain(template, plain.encrypted) {
			v, err = plain, nil
		}
	}
	return v, err
}

func mayReadValues(template string) bool {
	return strings.Contains(template, "{{") && (strings.Contains(template, "Values") || readsUnnamed.MatchString(template))
}

var valueReference = regexp.MustCompile(`\.(?:State)?Values(?:\.([\w.]+)|\s*\|\s*get(?:OrNil)?\s+"([^"]+)")`)

// readsOnlyPlain reports whether a template names each value that it reads, and none of
// them is, or holds, one of the encrypted values.
func readsOnlyPlain(template string, encrypted map[string]any) bool {
	references := valueReference.FindAllStringSubmatch(template, -1)
	if len(references) != strings.Count(template, "Values") || readsUnnamed.MatchString(template) {
		return false
	}
	for _, reference := range references {
		level, apart := encrypted, false
		for key := range strings.SplitSeq(reference[1]+reference[2], ".") {
			value, found := level[key]
			if level, _ = value.(map[string]any); level == nil {
				apart = !found
				break
			}
		}
		if !apart {
			return false
		}
	}
	return true
}

var (
	// readsUnnamed matches what can read values that the template does not name.
	readsUnnamed = regexp.MustCompile(`\btpl\b|\.Defaults\b|(\{\{-?|[(|=]|\b(if|with|range|and|or|not))\s*(include|template)\s`)
	absentPart   = regexp.MustCompile(`nil pointer evaluating \*state\.(cluster|release)Data\.\w+`)
	unknownField = regexp.MustCompile(`can't evaluate field (\w+) in type \*?state\.(\w+)`)
)

// render runs a template, and explains a mistake about the dot without Go's names for its types.
func (r *reader) render(ctx context.Context, source tmpl.Source, data templateData) (string, error) {
	source.Observe = r.secrets.follow
	out, err := r.engine.Render(ctx, source, data)
	if err == nil {
		return out, nil
	}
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
					known = append(known, field.Name)
				}
			}
		}
		message = strings.Replace(message, m[0], "there is no field "+m[1]+"; "+suggest.Hint(m[1], known), 1)
	}
	return "", errors.New(message)
}
