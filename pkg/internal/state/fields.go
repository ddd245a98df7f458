package state

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"regexp"
	"strings"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/helmfile"
	"github.com/keelson/keelson/pkg/internal/strictyaml"
	"github.com/keelson/keelson/pkg/internal/tmpl"
)

// maxRounds limits how often release fields that refer to each other are rendered.
const maxRounds = 6

var fieldPosition = regexp.MustCompile(`^field:\d+(:\d+)?: `)

// field renders one templated value of the state.
func (r *reader) field(ctx context.Context, field strictyaml.Text, data templateData) (string, error) {
	if !strings.Contains(field.Value, "{{") {
		return field.Value, nil
	}
	out, err := r.render(ctx, tmpl.Source{Name: "field", Dir: field.Dir, Text: field.Value}, data.copy())
	if err != nil {
		return "", field.Errorf("%w", errlist.Reword(err, fieldPosition.ReplaceAllString(err.Error(), "")))
	}
	return out, nil
}

// entryPaths renders an entry of a values or secrets list, and finds its files.
func (r *reader) entryPaths(
	ctx context.Context, entry strictyaml.Text, what string, missing missingPolicy, data templateData,
) ([]string, error) {
	path, err := r.field(ctx, entry, data)
	if err != nil {
		return nil, err
	}
	return r.paths(ctx, entry.WithValue(path), what, missing)
}

// releaseField renders a field of a release on one cluster.
func (r *reader) releaseField(ctx context.Context, src *source, field strictyaml.Text) (string, error) {
	if !strings.Contains(field.Value, "{{") {
		return field.Value, nil
	}
	data, err := r.data(ctx, src.site.scope, field.Value)
	if err != nil {
		return "", err
	}
	out, err := r.field(ctx, field, src.forFields(data))
	src.fetched = src.fetched.plus(data.fetches.fetched)
	return out, err
}

// forFiles adds the release to the data of its values files and hooks.
func (src *source) forFiles(data templateData) templateData {
	file := &src.doc.spec
	data.Release = &src.release
	data.Namespace = file.Namespace.Value
	data.Chart = file.Chart.Value
	data.KubeContext = file.KubeContext.Value
	if src.doc.showsActualContext() {
		data.KubeContext = src.release.KubeContext
	}
	return data
}

// forFields adds the release to the data of its own fields, where .Release lacks the top-level overrides.
func (src *source) forFields(data templateData) templateData {
	data = src.forFiles(data)
	data.Release = &src.declared
	return data
}

// showsActualContext reports whether templates see the context that a release goes to.
func (doc *document) showsActualContext() bool {
	return doc.dialect.ShowsActualContext() || doc.hasClusters()
}

// resolveRelease works out what .Release shows, first in the release's fields and then in its files.
func (r *reader) resolveRelease(ctx context.Context, src *source) error {
	if err := r.resolveFields(ctx, src); err != nil {
		return err
	}
	file := &src.doc.spec
	release := src.declared
	release.Namespace = cmp.Or(file.Namespace.Value, release.Namespace)
	release.KubeContext = cmp.Or(file.KubeContext.Value, release.KubeContext)
	release.Chart = cmp.Or(file.Chart.Value, release.Chart)
	if src.doc.dialect.ShowsAutomaticLabels() {
		release.Labels = src.labels(release.Namespace)
	}
	src.release = release
	return nil
}

// labels returns the release's own labels and the automatic ones.
func (src *source) labels(namespace string) map[string]string {
	labels := maps.Clone(src.declared.Labels)
	labels["name"] = src.declared.Name
	labels["namespace"] = namespace
	labels["chart"] = src.doc.dialect.ChartLabel(src.declared.Chart)
	return labels
}

// resolveFields renders the fields that .Release shows. They may refer to each other,
// so they are rendered again with the results until nothing changes.
func (r *reader) resolveFields(ctx context.Context, src *source) error {
	spec := src.spec
	kubeContext := firstText(spec.Settings.KubeContext, src.doc.spec.HelmDefaults.KubeContext).Value
	if src.doc.showsActualContext() {
		kubeContext = src.site.cluster.Context
	}
	labels := helmfile.Labels(&src.doc.spec, spec)
	src.declared = releaseData{
		Name:         spec.Name.Value,
		Namespace:    spec.Namespace.Value,
		Chart:        spec.Chart.Value,
		ChartVersion: spec.Version.Value,
		KubeContext:  kubeContext,
		Labels:       map[string]string{},
	}
	for key, label := range labels {
		src.declared.Labels[key] = label.Value
	}
	for range maxRounds {
		var problems errlist.List
		render := func(field strictyaml.Text) string {
			out, err := r.releaseField(ctx, src, field)
			problems.Add(err)
			return out
		}
		next := releaseData{
			Name:         strings.TrimSpace(render(spec.Name)),
			Namespace:    strings.TrimSpace(render(spec.Namespace)),
			Chart:        strings.TrimSpace(render(spec.Chart)),
			ChartVersion: strings.TrimSpace(render(spec.Version)),
			KubeContext:  kubeContext,
			Labels:       map[string]string{},
		}
		for key, label := range labels {
			next.Labels[key] = render(label)
		}
		if problems.Len() > 0 || reflect.DeepEqual(next, src.declared) {
			return problems.Err()
		}
		src.declared = next
	}
	return spec.Errorf("the release's templated fields refer to each other in a circle")
}

// firstText returns the first text that is not empty.
func firstText(texts ...strictyaml.Text) strictyaml.Text {
	for _, t := range texts {
		if t.Value != "" {
			return t
		}
	}
	return strictyaml.Text{}
}
