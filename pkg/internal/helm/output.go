package helm

import (
	"cmp"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"
)

// Output says which parts of a render are printed.
type Output struct {
	IncludeCRDs, SkipTests, NoHooks bool
	// ShowOnly, if set, has globs for the templates, by their paths within the chart.
	ShowOnly []string
}

// Notes are the chart's NOTES.txt.
func (r *Rendered) Notes() string { return r.notes }

// excuses reports whether a render may go on after an error of parsing, and notes it if so.
func (r *Rendered) excuses(err error) bool {
	if err == nil || !r.Input.ForPrinting {
		return false
	}
	r.Undeployable = true
	return true
}

func unparsedManifest(text string, hooks []*release.Hook) *Manifest {
	manifest := &Manifest{Text: text}
	for _, hook := range hooks {
		manifest.Hooks = append(manifest.Hooks, Hook{hook: hook})
	}
	return manifest
}

// Template returns the render as `helm template` prints it.
func (r *Rendered) Template(output Output) string {
	whole := r.wholeTemplate(output)
	if len(output.ShowOnly) == 0 {
		return whole
	}
	var text strings.Builder
	for _, glob := range output.ShowOnly {
		for _, document := range documentsFrom(whole, glob) {
			text.WriteString("---\n" + document + "\n")
		}
	}
	return text.String()
}

// Unmatched returns the globs of ShowOnly that match nothing.
func (r *Rendered) Unmatched(output Output) []string {
	return slices.DeleteFunc(slices.Clone(output.ShowOnly), func(glob string) bool {
		return len(documentsFrom(r.wholeTemplate(output), glob)) > 0
	})
}

var sourceInChart = regexp.MustCompile(`# Source: [^/]+/(.+)`)

// documentsFrom returns the documents whose template matches the glob.
func documentsFrom(text, glob string) []string {
	return slices.DeleteFunc(splitDocuments(text), func(document string) bool {
		source := sourceInChart.FindStringSubmatch(document)
		if source == nil {
			return true
		}
		matches, _ := path.Match(filepath.ToSlash(glob), source[1]) // a bad glob matches nothing
		return !matches
	})
}

func (r *Rendered) wholeTemplate(output Output) string {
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
