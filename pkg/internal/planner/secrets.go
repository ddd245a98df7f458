package planner

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/redact"
	"github.com/keelson/keelson/pkg/internal/values"
)

// secrets is what one target's plan must hide. It grows as revisions and objects are read.
type secrets struct {
	// redactor knows all that has been found, and runRedactor filters all output of the run.
	redactor, runRedactor *redact.Redactor
	// given are the secrets among the values, and paths the places where those stand.
	given  []string
	values map[string]any
	paths  []values.Path

	mu sync.Mutex
	// stored are the secrets that were found in the values of stored revisions.
	stored []string
}

func newSecrets(request Request, runRedactor *redact.Redactor) *secrets {
	chart, _ := request.Chart()
	s := &secrets{
		redactor:    redact.New(chart.Secrets...),
		runRedactor: runRedactor,
		given:       chart.Secrets,
		values:      chart.Values,
		paths:       secretPaths(chart),
	}
	id := request.Target.ID
	s.redactor.Public(id.Cluster, id.Namespace, id.Name)
	return s
}

// secretPaths are the values that hold a secret. Where that is in some lines of a longer text,
// each such line has a path that ends in "#" and its number.
func secretPaths(chart Chart) (paths []values.Path) {
	if len(chart.Secrets) == 0 {
		return nil
	}
	known := redact.New(chart.Secrets...)
	values.Walk(chart.Values, func(path values.Path, leaf any) {
		text, ok := values.Text(leaf)
		if !ok || !known.Holds(text) {
			return
		}
		paths = append(paths, path)
		if !strings.Contains(text, "\n") || slices.Contains(chart.Secrets, text) {
			return
		}
		for i, line := range strings.Split(text, "\n") {
			if known.Holds(line) {
				paths = append(paths, append(slices.Clip(path), "#"+strconv.Itoa(i+1)))
			}
		}
	})
	return paths
}

func textAt(path values.Path, tree map[string]any) string {
	leaf, _ := path.Get(tree)
	text, _ := values.Text(leaf)
	return text
}

// learnStored finds the secrets in a revision's values. They may be in no SOPS file any more, so
// they are known by their place: where a secret is now, or was when a revision was made.
func (s *secrets) learnStored(record *helm.Record, history helm.History) {
	paths := slices.Clone(s.paths)
	for _, revision := range history {
		paths = append(paths, revision.SecretPaths...)
	}
	known := redact.New(s.given...)
	for _, path := range paths {
		old, current := textAt(path, record.Values), textAt(path, s.values)
		wasSecret := slices.ContainsFunc(record.SecretPaths, func(p values.Path) bool { return slices.Equal(p, path) })
		switch {
		case old == "" || old == current:
		case known.Holds(current):
			s.learn(known.Counterparts(current, old))
		case wasSecret || record.SecretPaths == nil:
			s.learn(linesOnlyIn(old, current))
		}
	}
	for _, path := range record.SecretPaths {
		if line, ok := lineAt(path, record.Values); ok && !s.redactor.Holds(line) {
			s.learn(append(redact.Pieces(line), line))
		}
	}
}

// lineAt returns the line that a path names, if it ends in a line's number.
func lineAt(path values.Path, tree map[string]any) (string, bool) {
	if len(path) < 2 {
		return "", false
	}
	digits, isLine := strings.CutPrefix(path[len(path)-1], "#")
	number, _ := strconv.Atoi(digits)
	lines := strings.Split(textAt(path[:len(path)-1], tree), "\n")
	if !isLine || number < 1 || number > len(lines) {
		return "", false
	}
	return lines[number-1], true
}

func linesOnlyIn(text, other string) []string {
	others := strings.Split(other, "\n")
	return slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return slices.Contains(others, line) })
}

// learn adds texts that look like secrets only because of where they stand. They are hidden in this
// release alone, except for single words, which may turn up in another release's errors too.
func (s *secrets) learn(texts []string) {
	s.redactor.Add(texts...)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, text := range texts {
		if !slices.Contains(s.stored, text) {
			s.stored = append(s.stored, text)
		}
		if !strings.ContainsAny(strings.TrimSpace(text), " \t") && !strings.HasSuffix(text, ":") {
			s.runRedactor.Add(text)
		}
	}
}

// Scramble returns values in which each secret is another of the same form. What differs in their
// render was made from a secret, however the chart transformed it.
func Scramble(tree map[string]any, secrets []string) map[string]any {
	known := redact.New(secrets...)
	return values.Map(tree, func(leaf any) any {
		switch leaf := leaf.(type) {
		case string:
			return known.Scramble(leaf)
		case float64:
			if text, _ := values.Text(leaf); len(text) > 2 && known.Holds(text) {
				return leaf + 1
			}
		}
		return leaf
	})
}

// learnFromObjects finds what the chart derived from secrets, and then what the cluster has in the
// places where the manifest has secrets.
func (s *secrets) learnFromObjects(ctx context.Context, r rendered, shown []*Object) {
	engine := r.planner.options.Engine
	if r.render != nil {
		s.learnDerived(ctx, engine, r.render, s.given)
	}
	// The old chart is not stored whole, so the new one stands in for it.
	if r.render != nil && r.previous != nil && len(s.stored) > 0 {
		old, err := r.renderWith(ctx, func(input *helm.Input) {
			input.Values = r.previous.Values
			input.SkipSchema = true
		})
		if err == nil {
			s.learnDerived(ctx, engine, old, s.stored)
		}
	}
	var found []string
	for _, o := range shown {
		if o.Ref.Is("", "Secret") || o.Ref.IsCRD() {
			continue
		}
		versions := slices.Concat([]map[string]any{o.Body, o.previousHook}, o.merge.Applied)
		versions = append(versions, diff.WithoutServerFields(o.Live))
		for i, version := range versions {
			for _, later := range versions[i+1:] {
				diff.Texts(version, later, func(text, other string) { found = append(found, s.redactor.Counterparts(text, other)...) })
			}
		}
	}
	s.redactor.Add(found...)
}

func (s *secrets) learnDerived(ctx context.Context, engine *helm.Engine, render *helm.Rendered, secrets []string) {
	if len(secrets) == 0 {
		return
	}
	input := render.Input
	input.Values = Scramble(input.Values, secrets)
	input.SkipSchema = true
	scrambled, err := engine.Render(ctx, input)
	if err != nil {
		return // the chart checks its secrets, which are still recognised by their values
	}
	known, twins := redact.New(secrets...), bySlot(scrambled.Manifest)
	for at, object := range slots(render.Manifest) {
		if twin, ok := twins[at]; ok && !object.Ref.Is("", "Secret") && !object.Ref.IsCRD() {
			diff.Texts(object.Body, twin.Body, func(text, other string) { s.redactor.Add(known.Derived(text, other)...) })
		}
	}
}
