package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// layering makes random values over so few keys that layers often meet.
type layering struct {
	*rand.Rand
	s     *story
	files int
	// fallback is set while a part with that strategy is made. It gets no files, which
	// TestHelmfileFallbackKeepsNestedValues covers.
	fallback bool
	// steady is set for a state that gets values from outside. There a key is a map in every layer or
	// in none, since Helmfile damages an outside map that has met a scalar.
	steady bool
}

func (l *layering) value(depth int) any {
	switch kind := l.IntN(10); {
	case kind < 3 && depth > 0:
		return l.tree(depth - 1)
	case kind < 5 && depth > 0:
		list := []any{}
		for range l.IntN(4) {
			list = append(list, l.value(depth-1))
		}
		return list
	default:
		return []any{nil, nil, false, true, 0, 7, "", "text", 1.5}[l.IntN(9)]
	}
}

func (l *layering) tree(depth int) map[string]any {
	tree := map[string]any{}
	for range l.IntN(4) {
		key, value := string(rune('a'+l.IntN(3))), l.value(depth)
		if _, isMap := value.(map[string]any); l.steady && isMap {
			key = "m"
		}
		tree[key] = value
	}
	return tree
}

// list returns a list of values: inline maps, plain files and templates.
func (l *layering) list() string {
	var entries []string
	for range l.IntN(4) {
		entry := asJSON(l.tree(3))
		if kind := l.IntN(3); kind > 0 && !l.fallback {
			l.files++
			path := fmt.Sprintf("values/%d.yaml%s", l.files, []string{"", ".gotmpl"}[kind-1])
			l.s.write(path, strings.ReplaceAll(entry, "}}", "} }"))
			entry = path
		}
		entries = append(entries, strings.ReplaceAll(entry, "}}", "} }"))
	}
	return "[" + strings.Join(entries, ", ") + "]"
}

func (l *layering) part() string {
	strategy := "override"
	if l.fallback {
		strategy = "fallback"
	}
	return fmt.Sprintf("values: %s\nenvironments: {default: {mergeStrategy: %s, values: %s}}\n", l.list(), strategy, l.list())
}

// state has one release, with a random layering of its own.
func (l *layering) state(name string) string {
	var text string
	for i := range 1 + l.IntN(3) {
		l.fallback = l.IntN(3) == 0
		if l.IntN(3) == 0 {
			base := fmt.Sprintf("base-%s-%d.yaml", name, i)
			l.s.write(base, l.part())
			text += "bases: [" + base + "]\n"
		}
		text += l.part() + "---\n"
	}
	l.fallback = false
	return text + fmt.Sprintf("releases: [{name: %s, namespace: x, chart: ./echo, values: %s}]\n", name, l.list())
}

// With fallback, reading a file makes Helmfile write the lower layers over the nested values before it.
func TestHelmfileFallbackKeepsNestedValues(t *testing.T) {
	s := newHelmfileStory(t, `
-- helmfile.yaml --
values: [{a: {b: lowest}}]
---
environments: {default: {mergeStrategy: fallback, values: [{a: {b: environment}}, more.yaml]}}
---
releases: [{name: a, chart: ./echo}]
-- more.yaml --
{}
`)
	s.equal(asJSON(s.helmfile("build").built().RenderedValues), `{"a":{"b":"lowest"}}`)
	s.equal(asJSON(s.ok("build").built().RenderedValues), `{"a":{"b":"environment"}}`)
}

// stateValues returns those of each file that build prints.
func (r *result) stateValues() (all []string) {
	r.s.t.Helper()
	for _, document := range strings.Split(r.exits(0).stdout, "---\n#")[1:] {
		page := *r
		page.stdout = "#" + document
		all = append(all, asJSON(page.built().RenderedValues))
	}
	return all
}

func TestHelmfileRandomLayerings(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := newHelmfileStory(t, "")
			l := &layering{Rand: rand.New(rand.NewPCG(seed, 7)), s: s}
			const states = 60
			entries := "helmfiles:\n"
			for i := range states {
				name, given := fmt.Sprint("r", i), "[]"
				l.steady = i%2 == 0
				if l.steady {
					given = l.list()
				}
				s.write(name+".yaml", l.state(name))
				entries += fmt.Sprintf("  - {path: %s.yaml, values: %s}\n", name, given)
			}
			l.steady = true
			s.write("helmfile.yaml", l.state("top")+entries)
			s.write("over.yaml", asJSON(l.tree(3)))
			build := []string{"build", "--state-values-file", "over.yaml",
				"--state-values-set", fmt.Sprintf("a[%d]=1,m.a=null,m.b[1].a=x", l.IntN(3))}
			ours := s.run(build...).stateValues()
			s.equal(ours, s.helmfile(build...).stateValues())
			s.equal(len(ours), states+1)

			some := []string{"-l", "name=r1", "-l", "name=r2", "-l", "name=r3", "-l", "name=r4", "-l", "name=top"}
			rendered := s.ourRender(some...)
			s.equal(rendered, s.theirRender(some...))
			s.equal(len(rendered), 5)
		})
	}
}
