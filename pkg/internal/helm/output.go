package helm

import (
	"cmp"
	"strings"

	"helm.sh/helm/v3/pkg/release"
)

// Output says which parts of a render are printed.
type Output struct{ IncludeCRDs, SkipTests, NoHooks bool }

// Template returns the render as `helm template` prints it.
func (r *Rendered) Template(output Output) string {
	var text strings.Builder
	if output.IncludeCRDs {
		for _, file := range r.crdFiles {
			writeDocument(&text, file.source, file.text)
		}
	}
	out := strings.TrimSpace(text.String()+r.Text) + "\n"
	text.Reset()
	for _, hook := range r.Hooks {
		if !output.NoHooks && (!output.SkipTests || !hook.On(release.HookTest)) {
			writeDocument(&text, hook.hook.Path, hook.hook.Manifest)
		}
	}
	return out + text.String()
}

// Files returns what Template does, by the template that made each part.
func (r *Rendered) Files(output Output) map[string]string {
	files, source := map[string]string{}, r.chart.Name()+"/manifest.yaml"
	for _, document := range r.split(r.Template(output)) {
		source = cmp.Or(sourceOf(document), source)
		files[source] += "---\n" + document + "\n"
	}
	return files
}
