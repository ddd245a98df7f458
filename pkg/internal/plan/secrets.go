package plan

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/redact"
	"github.com/keelson/keelson/pkg/internal/values"
)

// secretPaths are the values that hold a secret. Where that is in some lines of a longer
// text, each has a path that ends in "#" and its number.
func (b *builder) secretPaths() (paths []values.Path) {
	if len(b.Input.Secrets) == 0 {
		return nil
	}
	known := redact.New(b.Input.Secrets...)
	values.Walk(b.Input.Values, func(path values.Path, leaf any) {
		text, ok := values.Text(leaf)
		if !ok || !known.Holds(text) {
			return
		}
		paths = append(paths, path)
		if strings.Contains(text, "\n") && !slices.Contains(b.Input.Secrets, text) {
			for i, line := range strings.Split(text, "\n") {
				if known.Holds(line) {
					paths = append(paths, append(slices.Clip(path), "#"+strconv.Itoa(i+1)))
				}
			}
		}
	})
	return paths
}

// learnStored finds the secrets in a revision's values. They may be in no SOPS file any more,
// so they are known by their place: where a secret is now, or was when a revision was made.
func (b *builder) learnStored(record *helm.Record, history helm.History) {
	textAt := func(path values.Path, tree map[string]any) string {
		leaf, _ := path.Get(tree)
		text, _ := values.Text(leaf)
		return text
	}
	paths := b.secretPaths()
	for _, revision := range history {
		paths = append(paths, revision.SecretPaths...)
	}
	known := redact.New(b.Input.Secrets...)
	for _, path := range paths {
		switch old, current := textAt(path, record.Values), textAt(path, b.Input.Values); {
		case old == "" || old == current:
		case known.Holds(current):
			b.learn(known.Counterparts(current, old))
		case slices.ContainsFunc(record.SecretPaths, func(p values.Path) bool { return slices.Equal(p, path) }) || record.SecretPaths == nil:
			b.learn(linesOnlyIn(old, current))
		}
	}
	for _, path := range record.SecretPaths {
		if len(path) < 2 {
			continue
		}
		number, isLine := strings.CutPrefix(path[len(path)-1], "#")
		lines := strings.Split(textAt(path[:len(path)-1], record.Values), "\n")
		if n, _ := strconv.Atoi(number); isLine && n >= 1 && n <= len(lines) && !b.secrets.Holds(lines[n-1]) {
			b.learn(append(redact.Pieces(lines[n-1]), lines[n-1]))
		}
	}
}

func linesOnlyIn(text, other string) []string {
	others := strings.Split(other, "\n")
	return slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return slices.Contains(others, line) })
}

// learn keeps to the step what only looks like a secret because of where it stands, except
// for single words, which may turn up in another release's errors too.
func (b *builder) learn(secrets []string) {
	b.secrets.Add(secrets...)
	for _, secret := range secrets {
		b.record(&b.oldSecrets, secret)
		if !strings.ContainsAny(strings.TrimSpace(secret), " \t") && !strings.HasSuffix(secret, ":") {
			b.Planner.options.Redactor.Add(secret)
		}
	}
}

// Scramble returns values in which each secret is another of the same form. What differs in
// their render was made from a secret, however the chart transformed it.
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

// learnFromObjects finds what the chart derived from secrets, and then what the cluster has
// in the places where the manifest has secrets.
func (b *builder) learnFromObjects(ctx context.Context, shown []*Object) {
	if b.rendered != nil {
		b.learnDerived(ctx, b.rendered, b.Input.Secrets)
		// The old chart is not recorded whole, so the new one stands in for it.
		if len(b.oldSecrets) > 0 && b.Previous != nil {
			input := b.rendered.Input
			input.Values, input.SkipSchema = b.Previous.Values, true
			if old, err := b.Planner.options.Engine.Render(ctx, input); err == nil {
				b.learnDerived(ctx, old, b.oldSecrets)
			}
		}
	}
	var found []string
	for _, o := range shown {
		if o.Ref.Is("", "Secret") || o.Ref.IsCRD() {
			continue
		}
		versions := slices.Concat([]map[string]any{o.Body, o.previous}, o.input.Applied)
		for i, version := range versions {
			for _, other := range append(slices.Clone(versions[i+1:]), diff.WithoutServerFields(o.Live)) {
				diff.Texts(version, other, func(text, other string) { found = append(found, b.secrets.Counterparts(text, other)...) })
			}
		}
	}
	b.secrets.Add(found...)
}

func (b *builder) learnDerived(ctx context.Context, rendered *helm.Rendered, secrets []string) {
	if len(secrets) == 0 {
		return
	}
	input := rendered.Input
	input.Values, input.SkipSchema = Scramble(input.Values, secrets), true
	scrambled, err := b.Planner.options.Engine.Render(ctx, input)
	if err != nil {
		return // the chart checks its secrets; they are still recognised by value
	}
	known, twins := redact.New(secrets...), bySlot(scrambled.Manifest)
	slots(rendered.Manifest, func(at slot, object helm.Object) {
		if twin, ok := twins[at]; ok && !object.Ref.Is("", "Secret") && !object.Ref.IsCRD() {
			diff.Texts(object.Body, twin.Body, func(text, other string) { b.secrets.Add(known.Derived(text, other)...) })
		}
	})
}
