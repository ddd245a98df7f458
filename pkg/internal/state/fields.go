package state

import (
	"cmp"
	"context"
	"maps"
	"path"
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
func (r *reader) entryPaths(ctx context.Context, entry text, what string, missing missing, data templateData) ([]string, error) {
	var err error
	if entry.value, err = r.field(ctx, entry, data); err != nil {
		return nil, err
	}
	return r.paths(ctx, entry, what, missing)
}

// releaseField renders a field of a release on one cluster.
func (r *reader) releaseField(ctx context.Context, src *source, field text) (string, error) {
	if !strings.Contains(field.value, "{{") {
		return field.value, nil
	}
	data, err := r.data(ctx, src.site.scope, field.value)
	if err != nil {
		return "", err
	}
	return r.field(ctx, field, src.declared(data))
}

// complete adds the release to the dot of a template.
func (src *source) complete(data templateData) templateData {
	top := &src.doc.spec
	data.Release = &src.release
	data.Namespace, data.Chart, data.KubeContext = top.Namespace.value, top.Chart.value, top.KubeContext.value
	if src.doc.namesContexts() {
		data.KubeContext = src.release.KubeContext
	}
	return data
}

// declared is complete for a release's own fields, which do not see the top-level overrides in .Release.
func (src *source) declared(data templateData) templateData {
	data = src.complete(data)
	data.Release = &src.fields
	return data
}

// namesContexts reports whether templates see the context that a release goes to. In Helmfile
// they see only one that the state or the command line names.
func (doc *document) namesContexts() bool { return doc.native || len(doc.top.spec.Clusters) > 0 }

// resolveRelease works out what .Release shows: in the release's fields, and then in its files.
func (r *reader) resolveRelease(ctx context.Context, src *source) error {
	if err := r.resolveFields(ctx, src); err != nil {
		return err
	}
	top, release := &src.doc.spec, src.fields
	release.Namespace, release.KubeContext = cmp.Or(top.Namespace.value, release.Namespace), cmp.Or(top.KubeContext.value, release.KubeContext)
	if release.Chart = cmp.Or(top.Chart.value, release.Chart); !src.doc.native {
		release.Labels = src.labels(release.Namespace)
	}
	src.release = release
	return nil
}

// labels are the release's own and the automatic ones.
func (src *source) labels(namespace string) map[string]string {
	labels := maps.Clone(src.fields.Labels)
	labels["name"], labels["namespace"], labels["chart"] = src.fields.Name, namespace, src.fields.Chart[strings.LastIndex(src.fields.Chart, "/")+1:]
	if src.doc.native {
		labels["chart"] = path.Base(src.fields.Chart)
	}
	return labels
}

// resolveFields renders the fields that .Release shows. They may refer to each other,
// so each round sees the results of the one before.
func (r *reader) resolveFields(ctx context.Context, src *source) error {
	spec := src.spec
	src.fields = releaseData{
		Name: spec.Name.value, Namespace: spec.Namespace.value, Chart: spec.Chart.value, ChartVersion: spec.Version.value,
		KubeContext: firstText(spec.Settings.KubeContext, src.doc.spec.HelmDefaults.KubeContext).value, Labels: map[string]string{},
	}
	if src.doc.namesContexts() {
		src.fields.KubeContext = src.site.cluster.Context
	}
	labels := maps.Clone(spec.Labels)
	override(&labels, src.doc.spec.CommonLabels)
	for key, label := range labels {
		src.fields.Labels[key] = label.value
	}
	for range maxRounds {
		var problems errlist.List
		render := func(field text) string {
			out, err := r.releaseField(ctx, src, field)
			problems.Add(err)
			return out
		}
		trimmed := func(field text) string { return strings.TrimSpace(render(field)) }
		next := releaseData{
			Name: trimmed(spec.Name), Namespace: trimmed(spec.Namespace), Chart: trimmed(spec.Chart), ChartVersion: trimmed(spec.Version),
			KubeContext: src.fields.KubeContext, Labels: map[string]string{},
		}
		for key, label := range labels {
			next.Labels[key] = render(label)
		}
		if problems.Len() > 0 || reflect.DeepEqual(next, src.fields) {
			return problems.Err()
		}
		src.fields = next
	}
	return spec.Errorf("the release's templated fields refer to each other in a circle")
}

// firstText returns the first that is not empty.
func firstText(texts ...text) text {
	for _, t := range texts {
		if t.value != "" {
			return t
		}
	}
	return text{}
}
