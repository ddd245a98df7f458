package plan

import (
	"context"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/redact"
	"github.com/keelson/keelson/pkg/internal/values"
)

// secretPaths are the values that hold a secret.
func (b *builder) secretPaths() (paths []values.Path) {
	if len(b.Input.Secrets) == 0 {
		return nil
	}
	known := redact.New(b.Input.Secrets...)
	values.Walk(b.Input.Values, func(path values.Path, leaf any) {
		if text, ok := values.Text(leaf); ok && known.Holds(text) {
			paths = append(paths, path)
		}
	})
	return paths
}

// learnStored finds the secrets in a revision's values. They may be in no SOPS file any more,
// so they are known by their place: where a secret is now, or was when a revision was made.
func (b *builder) learnStored(record *helm.Record, history helm.History) {
	paths := b.secretPaths()
	for _, revision := range history {
		paths = append(paths, revision.SecretPaths...)
	}
	known := redact.New(b.Input.Secrets...)
	for _, path := range paths {
		leaf, _ := path.Get(record.Values)
		old, ok := values.Text(leaf)
		leaf, _ = path.Get(b.Input.Values)
		switch current, _ := values.Text(leaf); {
		case !ok || old == current:
		case known.Holds(current):
			b.learn(known.Counterparts(current, old))
		case slices.ContainsFunc(record.SecretPaths, func(p values.Path) bool { return slices.Equal(p, path) }) || record.SecretPaths == nil:
			b.learn(linesOnlyIn(old, current))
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
	if b.rendered != nil && len(b.Input.Secrets) > 0 {
		input := b.rendered.Input
		input.Values, input.SkipSchema = Scramble(input.Values, b.Input.Secrets), true
		// A chart that checks its secrets may fail here; they are still recognised by value.
		if scrambled, err := b.Planner.options.Engine.Render(ctx, input); err == nil {
			known, twins := redact.New(b.Input.Secrets...), bySlot(scrambled.Manifest)
			slots(b.rendered.Manifest, func(at slot, object helm.Object) {
				if twin, ok := twins[at]; ok && !object.Ref.Is("", "Secret") && !object.Ref.IsCRD() {
					diff.Texts(object.Body, twin.Body, func(text, other string) { b.secrets.Add(known.Derived(text, other)...) })
				}
			})
		}
	}
	var found []string
	for _, o := range shown {
		if o.Ref.Is("", "Secret") || o.Ref.IsCRD() {
			continue
		}
		for _, other := range append(slices.Clone(o.input.Applied), diff.Essence(o.Live), o.previous) {
			diff.Texts(o.Body, other, func(text, other string) { found = append(found, b.secrets.Counterparts(text, other)...) })
		}
	}
	b.secrets.Add(found...)
}
