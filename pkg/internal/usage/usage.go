// Package usage finds which values a chart reads. It follows the text of the templates and renders
// nothing, so it also sees the features that are switched off. Where it cannot follow a value, as into
// toYaml, it takes everything beneath that value as read.
package usage

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/keelson/keelson/pkg/internal/memo"
	"github.com/keelson/keelson/pkg/internal/values"
)

// Chart answers for one chart and its subcharts. It is safe for concurrent use.
type Chart struct {
	loaded *chart.Chart
	// parsed is kept only once a question needs more than one pass, since the trees are large.
	parsed   func() *program
	own      func() *key
	extended memo.Map[string, *key]
	defaults func() map[string]any
}

// Of returns the usage of a chart, which it does not change.
func Of(loaded *chart.Chart) *Chart {
	return &Chart{
		loaded:   loaded,
		parsed:   sync.OnceValue(func() *program { return parseChart(loaded) }),
		own:      sync.OnceValue(func() *key { return parseChart(loaded).follow(question{}) }),
		defaults: sync.OnceValue(func() map[string]any { return defaultsOf(loaded) }),
	}
}

// Unread returns the highest keys of a release's values that no template reads, whatever is switched on.
// Globals are never among them, since they are meant to be shared.
func (c *Chart) Unread(given map[string]any) []values.Path {
	if len(given) == 0 {
		return nil
	}
	unread := c.own().unread(given, c.defaults())
	if len(unread) > 0 {
		return c.keysWith(given).unread(given, c.defaults())
	}
	return nil
}

// Opaque reports whether the chart passes its values on as a whole, so that any key at the top may be read.
func (c *Chart) Opaque() bool { return c.own().whole || c.own().each != nil }

// keysWith also counts what the templates inside the values read, where the chart passes them to tpl.
func (c *Chart) keysWith(given map[string]any) *key {
	texts := templatesIn(given)
	if len(texts) == 0 {
		return c.own()
	}
	root, _ := c.extended.Do(strings.Join(texts, "\x00"), func() (*key, error) { // it cannot fail
		return c.parsed().follow(question{texts: texts}), nil
	})
	return root
}

// Reads reports whether a template reads the value at the path, or something beneath it.
func (c *Chart) Reads(given map[string]any, path values.Path) bool {
	return c.keysWith(given).reads(path)
}

// Declares reports whether the path is among the defaults of the chart or of its subcharts.
func (c *Chart) Declares(path values.Path) bool {
	_, declared := path.Get(c.defaults())
	return declared
}

// Key is a value that a template reads.
type Key struct {
	Path values.Path
	// Whole is set if the template uses the value as it is, with all that lies beneath it.
	Whole bool
}

// OfTemplate returns the keys that one template reads, such as "web/templates/service.yaml". Where the
// template goes through a map or a list, the keys are those that the final values have there.
// A name that is none of the chart's stands for all templates, since a patch or a post-renderer may have changed it.
func (c *Chart) OfTemplate(name string, final map[string]any) []Key {
	if c.parsed().trees[name] == nil {
		name = ""
	}
	return c.parsed().follow(question{texts: templatesIn(final), template: name}).list(nil, final)
}

// templatesIn returns the texts that may be templates, sorted and without repeats.
func templatesIn(tree map[string]any) []string {
	found := map[string]bool{}
	values.Walk(tree, func(path values.Path, leaf any) {
		text, _ := leaf.(string)
		for _, text := range append(path, text) {
			if strings.Contains(text, "{{") {
				found[text] = true
			}
		}
	})
	return slices.Sorted(maps.Keys(found))
}

// defaultsOf lays a chart's defaults over those of its subcharts.
func defaultsOf(c *chart.Chart) map[string]any {
	beneath := map[string]any{}
	for name, sub := range subcharts(c) {
		beneath[name] = defaultsOf(sub)
	}
	return values.Merge(beneath, c.Values)
}
