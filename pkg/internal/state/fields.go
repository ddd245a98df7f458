package state

import (
	"context"
	"maps"
	"reflect"
	"regexp"
	"strings"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/tmpl"
)

// maxRounds is how often release fields that refer to each other are rendered again.
const maxRounds = 6

var fieldPosition = regexp.MustCompile(`^field:\d+(:\d+)?: `)

// field renders one templated value of the state.
func (r *reader) field(ctx context.Context, field text, data templateData) (string, error) {
	if !strings.Contains(field.value, "{{") {
		return field.value, nil
	}
	out, err := r.render(ctx, tmpl.Source{Name: "field", Dir: field.dir, Text: field.value}, data.copy())
	if err != nil {
		return "", field.Errorf("%s", fieldPosition.ReplaceAllString(err.Error(), ""))
	}
	return out, nil
}

// entryPaths renders an entry of a values or secrets list, and finds its files.
func (r *reader) entryPaths(ctx context.Context, entry text, what, handler string, data templateData) ([]string, error) {
	var err error
	if entry.value, err = r.field(ctx, entry, data); err != nil {
		return nil, err
	}
	return r.paths(entry, what, handler)
}

// releaseField renders a field of a release on one cluster.
func (r *reader) releaseField(ctx context.Context, src *source, field text) (string, error) {
	data, err := r.data(ctx, src.site.scope, field.value)
	if err != nil {
		return "", err
	}
	return r.field(ctx, field, src.complete(data))
}

// complete adds the release to the dot of a template.
func (src *source) complete(data templateData) templateData {
	data.Release = &src.release
	data.KubeContext = src.release.KubeContext
	data.Environment.KubeContext = src.doc.spec.Environments[src.doc.environment].KubeContext.value
	return data
}

// resolveRelease renders the fields that .Release shows. They may refer to each other,
// so each round sees the results of the one before.
func (r *reader) resolveRelease(ctx context.Context, src *source) error {
	spec := src.spec
	src.release = releaseData{
		Name: spec.Name.value, Namespace: spec.Namespace.value, Chart: spec.Chart.value, ChartVersion: spec.Version.value,
		KubeContext: src.site.cluster.Context, Labels: map[string]string{},
	}
	labels := maps.Clone(spec.Labels)
	override(&labels, src.doc.spec.CommonLabels)
	for key, label := range labels {
		src.release.Labels[key] = label.value
	}
	for range maxRounds {
		var problems errlist.List
		render := func(field text) string {
			out, err := r.releaseField(ctx, src, field)
			problems.Add(err)
			return out
		}
		next := releaseData{
			Name: render(spec.Name), Namespace: render(spec.Namespace), Chart: render(spec.Chart), ChartVersion: render(spec.Version),
			KubeContext: src.release.KubeContext, Labels: map[string]string{},
		}
		for key, label := range labels {
			next.Labels[key] = render(label)
		}
		if problems.Len() > 0 || reflect.DeepEqual(next, src.release) {
			return problems.Err()
		}
		src.release = next
	}
	return spec.Errorf("the release's templated fields refer to each other in a circle")
}
