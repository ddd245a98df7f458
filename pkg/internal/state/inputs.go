package state

import (
	"bytes"
	"cmp"
	"context"
	"os"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/redact"
	"github.com/keelson/keelson/pkg/internal/textfile"
	"github.com/keelson/keelson/pkg/internal/values"
)

// Chart returns a target's chart as declared, and where. Text and Version are set even
// with an error.
func (s *State) Chart(target *model.Target) (model.ChartRef, model.Position, error) {
	src := s.sources[target]
	ref, err := s.resolveChart(src, text{src.spec.Chart.place, src.release.Chart}, src.release.ChartVersion)
	return ref, src.spec.Chart.Position, err
}

// Values are a target's values.
type Values struct {
	values.Stack
	Shape model.Shape
	// Secrets are the secret texts among them.
	Secrets []string
	// Encrypted is set when a SOPS file, or its placeholders, may have contributed.
	Encrypted bool

	// secretFiles and templates are the release's own, for its fingerprint.
	secretFiles, templates []string
}

// Values reads, renders and decrypts a target's values.
func (s *State) Values(ctx context.Context, target *model.Target) (*Values, error) {
	return s.reader.values(ctx, s.sources[target])
}

// KeylessValues is Values with placeholders for SOPS values, for a target that the run
// must know about but does not deploy.
func (s *State) KeylessValues(ctx context.Context, target *model.Target) (*Values, error) {
	return s.keyless.values(ctx, s.sources[target])
}

// valuesBuilder gathers one target's values, and all their errors.
type valuesBuilder struct {
	*reader
	src      *source
	state    stateValues
	stateErr error
	data     templateData
	out      Values
	problems errlist.List
}

func (r *reader) values(ctx context.Context, src *source) (*Values, error) {
	b := &valuesBuilder{reader: r, src: src, out: Values{Stack: values.Stack{Final: map[string]any{}}}}
	b.state, b.stateErr = r.stateValues(ctx, src.site.scope)
	b.problems.Add(b.stateErr)
	b.data = src.complete(src.site.scope.data().withValues(b.state))
	for _, entry := range src.spec.Values {
		if entry.inline != nil {
			b.add(values.InlineLayer(entry.inline, entry.Position))
		} else if path := b.path(ctx, entry.text, "values", cmp.Or(src.spec.MissingFileHandler, src.doc.spec.MissingFileHandler)); path != "" {
			b.addPlain(ctx, entry.text, path)
		}
	}
	for _, entry := range src.spec.Secrets {
		if path := b.path(ctx, entry, "secrets", src.spec.MissingFileHandler); path != "" {
			b.addSecret(ctx, path)
		}
	}
	b.addSets()
	b.addShape(ctx)
	b.addStateSecrets()
	if strings.Contains(src.spec.File, ".gotmpl") && src.site.scope.encrypted() {
		b.out.Encrypted = true
	}
	return &b.out, b.problems.Err()
}

func (b *valuesBuilder) add(layer *values.Layer, err error) {
	if b.problems.Add(err); err == nil {
		b.out.Add(layer)
	}
}

// path returns an entry's file, or "" when there is none to read.
func (b *valuesBuilder) path(ctx context.Context, entry text, what, handler string) string {
	if b.stateErr != nil && strings.Contains(entry.value, "Values") {
		return ""
	}
	paths, err := b.entryPaths(ctx, entry, what, handler, b.data)
	b.problems.Add(err)
	if len(paths) > 1 {
		b.problems.Add(entry.Errorf("%q matches %d files; list them one by one, in the order in which they apply", entry.value, len(paths)))
	}
	if len(paths) != 1 {
		return ""
	}
	return paths[0]
}

func (b *valuesBuilder) addPlain(ctx context.Context, entry text, path string) {
	if isTemplateFile(path) && b.stateErr != nil {
		return // it would only fail on the values that could not be read
	}
	file, err := b.plainFile(ctx, entry, path, b.data)
	b.out.templates = append(b.out.templates, templateOf(path, file)...)
	if err != nil {
		b.problems.Add(err)
		return
	}
	if !bytes.Equal(file.Text, file.Written) {
		b.out.Encrypted = b.out.Encrypted || b.src.site.scope.encrypted()
	}
	b.add(b.layer(file))
}

func (s *scope) encrypted() bool { return s != nil && (len(s.secrets) > 0 || s.parent.encrypted()) }

func (b *valuesBuilder) addSecret(ctx context.Context, path string) {
	b.out.secretFiles = append(b.out.secretFiles, path)
	file, secrets, err := b.secretFile(ctx, path)
	if err != nil {
		b.problems.Add(err)
		return
	}
	b.out.Encrypted = true
	b.out.Secrets = append(b.out.Secrets, secrets...)
	b.add(b.layer(file))
}

// addStateSecrets notes those secrets of the environment that reached the values.
func (b *valuesBuilder) addStateSecrets() {
	if len(b.state.secrets) == 0 {
		return
	}
	texts := shapeTexts(b.out.Shape)
	values.Walk(b.out.Final, func(_ values.Path, leaf any) {
		if text, ok := values.Text(leaf); ok {
			texts = append(texts, text)
		}
	})
	for _, secret := range slices.Concat(b.state.secrets, b.secrets.allDerived()) {
		if slices.ContainsFunc(texts, redact.New(secret).Holds) {
			b.out.Secrets = append(b.out.Secrets, secret)
		}
	}
}

// addSets follows Helm's order: --set, then --set-string, then --set-file.
func (b *valuesBuilder) addSets() {
	spec := b.src.spec
	for i, set := range slices.Concat(spec.Set, spec.SetString) {
		switch {
		case set.File != "" || set.check() != nil:
		case set.Value == "" && set.Values == nil:
			b.warn(set.Errorf("%s has an empty value and is not set, as in Helmfile; to set an empty string, use values", set.Name).Error())
		default:
			b.problems.Add(b.out.Set(set.argument(), i >= len(spec.Set), set.Position))
		}
	}
	for _, set := range slices.Concat(spec.Set, spec.SetString) {
		if set.File == "" {
			continue
		}
		content, err := os.ReadFile(set.abs(set.File))
		if err != nil {
			b.problems.Add(set.Errorf("cannot read %s for %s; the path is relative to the file that holds it", textfile.Display(set.abs(set.File)), set.Name))
			continue
		}
		b.problems.Add(b.out.SetText(escapeSet(set.Name), string(content), set.Position))
	}
}

func (set setSpec) check() error {
	given := 0
	for _, isGiven := range []bool{set.Value != "", set.Values != nil, set.File != ""} {
		if isGiven {
			given++
		}
	}
	if set.Name == "" || given > 1 {
		return set.Errorf("a set entry needs a name and one of value, values and file")
	}
	return nil
}

func escapeSet(text string) string {
	return strings.NewReplacer(",", `\,`, "{", `\{`, "}", `\}`).Replace(text)
}

func (set setSpec) argument() string {
	if set.Values == nil {
		return escapeSet(set.Name) + "=" + escapeSet(set.Value)
	}
	items := make([]string, len(set.Values))
	for i, item := range set.Values {
		items[i] = escapeSet(item)
	}
	return escapeSet(set.Name) + "={" + strings.Join(items, ",") + "}"
}
