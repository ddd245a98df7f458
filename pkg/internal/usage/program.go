package usage

import (
	"bytes"
	"cmp"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"
	"text/template/parse"

	"helm.sh/helm/v3/pkg/chart"
)

const globalKey = "global"

// program is a chart with its subcharts, parsed. It does not change.
type program struct {
	top *unit
	// trees has the files and the defines by name. A name has several where it depends on the values which of them wins.
	trees map[string][]*parse.Tree
	// defaultTexts and fileTexts are what the charts themselves may pass to tpl.
	defaultTexts, fileTexts []string
	// broken is set if a template does not parse.
	broken bool
}

// unit is a chart under one of its names.
type unit struct {
	chart *chart.Chart
	name  string
	// folder starts the names of its templates, and rendered has those that Helm runs.
	folder   string
	rendered []string
	subs     []*unit
	// optional is set if a condition or a tag can switch it off.
	optional bool
}

// source is a template's file.
type source struct {
	name, text string
	optional   bool
}

func parseChart(loaded *chart.Chart) *program {
	p := &program{top: &unit{chart: loaded, name: loaded.Name(), folder: loaded.Name()}, trees: map[string][]*parse.Tree{}}
	sources := p.add(p.top)
	// Of two defines with one name, Helm takes the one that is nearer to the top chart.
	slices.SortFunc(sources, func(a, b source) int {
		return cmp.Or(strings.Count(a.name, "/")-strings.Count(b.name, "/"), strings.Compare(a.name, b.name))
	})
	settled := map[string]bool{}
	for _, file := range sources {
		trees, err := parseText(file.name, file.text)
		p.broken = p.broken || err != nil
		for name, tree := range trees {
			if !settled[name] && !parse.IsEmptyTree(tree.Root) {
				p.trees[name] = append(p.trees[name], tree)
				settled[name] = !file.optional
			}
		}
	}
	return p
}

// add completes a unit with its subcharts, and returns their templates.
func (p *program) add(u *unit) (sources []source) {
	c := u.chart
	for _, file := range c.Templates {
		isPartial := strings.HasPrefix(path.Base(file.Name), "_")
		if !isPartial && strings.EqualFold(c.Metadata.Type, "library") {
			continue
		}
		name := path.Join(u.folder, file.Name)
		sources = append(sources, source{name, string(file.Data), u.optional})
		if !isPartial {
			u.rendered = append(u.rendered, name)
		}
	}
	p.defaultTexts = append(p.defaultTexts, templatesIn(c.Values)...)
	p.defaultTexts = slices.AppendSeq(p.defaultTexts, maps.Values(c.Metadata.Annotations))
	for _, file := range c.Files {
		if path.Ext(file.Name) != ".md" && (bytes.Contains(file.Data, []byte("{{")) || bytes.Contains(file.Data, []byte(".Values."))) {
			p.fileTexts = append(p.fileTexts, string(file.Data))
		}
	}
	for name, sub := range subcharts(c) {
		inner := &unit{chart: sub, name: name, folder: path.Join(u.folder, "charts", name), optional: u.optional}
		if declared := u.dependency(name); declared != nil {
			// A library's tag is customary. A chart whose library is switched off does not render.
			isLibrary := strings.EqualFold(sub.Metadata.Type, "library")
			inner.optional = u.optional || !isLibrary && (declared.Condition != "" || len(declared.Tags) > 0)
		}
		u.subs = append(u.subs, inner)
		sources = append(sources, p.add(inner)...)
	}
	return sources
}

// dependency returns the entry of Chart.yaml for a subchart, or nil.
func (u *unit) dependency(name string) *chart.Dependency {
	for _, dependency := range u.chart.Metadata.Dependencies {
		if cmp.Or(dependency.Alias, dependency.Name) == name {
			return dependency
		}
	}
	return nil
}

func parseText(name, text string) (map[string]*parse.Tree, error) {
	trees := map[string]*parse.Tree{}
	parser := parse.New(name)
	parser.Mode = parse.SkipFuncCheck
	_, err := parser.Parse(text, "", "", trees)
	return trees, err
}

// subcharts yields each subchart with the key of its values: once for each alias.
func subcharts(c *chart.Chart) iter.Seq2[string, *chart.Chart] {
	return func(yield func(string, *chart.Chart) bool) {
		for _, sub := range c.Dependencies() {
			var names []string
			for _, dependency := range c.Metadata.Dependencies {
				if dependency.Name == sub.Name() {
					names = append(names, cmp.Or(dependency.Alias, sub.Name()))
				}
			}
			if names == nil {
				names = []string{sub.Name()}
			}
			for _, name := range names {
				if !yield(name, sub) {
					return
				}
			}
		}
	}
}
