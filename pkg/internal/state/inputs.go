package state

import (
	"bytes"
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/redact"
	"github.com/keelson/keelson/pkg/internal/tmpl"
	"github.com/keelson/keelson/pkg/internal/values"
)

// Values are a target's values.
type Values struct {
	values.Stack
	Shape model.Shape
	// Secrets are the secret texts among them.
	Secrets []string
	// Encrypted is set when a SOPS file, or its placeholders, may have contributed.
	Encrypted bool
	// KeyDigests has the secrets.File.KeyDigest of each SOPS file that was decrypted for these values,
	// sorted and without duplicates. It is key material: never print or store it.
	KeyDigests []string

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
	spec := src.spec
	for i, entry := range slices.Concat(spec.ValuesTemplate, spec.Values) {
		switch {
		case entry.inline == nil:
			if path := b.path(ctx, spec.ValuesPathPrefix, entry.text, "values", src.missing()); path != "" {
				b.addPlain(ctx, entry.text, path)
			}
		case i < len(spec.ValuesTemplate):
			b.addRendered(ctx, entry)
		default:
			b.add(values.InlineLayer(entry.inline, entry.Position))
		}
	}
	for _, entry := range spec.Secrets {
		if path := b.path(ctx, spec.ValuesPathPrefix, entry, "secrets", missing{spec.MissingFileHandler, src.missing().config}); path != "" {
			b.addSecret(ctx, path)
		}
	}
	for _, path := range r.overrides.Files {
		entry := flagText("--values", path, "")
		if path := b.onlyPath(ctx, entry, "values", missing{}); path != "" {
			b.addPlain(ctx, entry, path)
		}
	}
	b.addSets(ctx)
	b.addShape(ctx)
	fromState := b.revealedByState(ctx)
	b.addStateSecrets(fromState.secrets)
	b.out.KeyDigests = append(b.out.KeyDigests, fromState.keyDigests...)
	slices.Sort(b.out.KeyDigests)
	b.out.KeyDigests = slices.Compact(b.out.KeyDigests)
	if strings.Contains(spec.File, ".gotmpl") && src.site.scope.encrypted() || src.doc.sawSecrets() {
		b.out.Encrypted = true
	}
	return &b.out, b.problems.Err()
}

func (src *source) missing() missing {
	spec, top := src.spec, &src.doc.spec
	return missing{cmp.Or(spec.MissingFileHandler, top.MissingFileHandler), cmp.Or(spec.MissingFiles, top.MissingFiles)}
}

func (b *valuesBuilder) add(layer *values.Layer, err error) {
	if b.problems.Add(err); err == nil {
		b.out.Add(layer)
	}
}

// rendered renders one of the release's fields, and reports whether it could.
func (b *valuesBuilder) rendered(ctx context.Context, field text) (string, bool) {
	if b.stateErr != nil && mayReadValues(field.value) {
		return "", false // it would only fail on the values that could not be read
	}
	out, err := b.field(ctx, field, b.src.declared(b.data))
	b.problems.Add(err)
	return out, err == nil
}

// renderedValue is rendered for a field that becomes part of the values.
func (b *valuesBuilder) renderedValue(ctx context.Context, field text) (string, bool) {
	if mayReadValues(field.value) {
		b.out.templates = append(b.out.templates, b.withHelpers(field.value, field.dir)...)
		b.out.Encrypted = b.out.Encrypted || b.src.site.scope.encrypted()
	}
	return b.rendered(ctx, field)
}

// addRendered adds a map of valuesTemplate. As in Helmfile, its YAML is rendered as a whole.
func (b *valuesBuilder) addRendered(ctx context.Context, entry valuesEntry) {
	data, err := values.Decode(entry.inline, entry.Position)
	if err == nil {
		entry.value, err = tmpl.ToYAML(data)
	}
	if err != nil {
		b.problems.Add(err)
	} else if out, ok := b.renderedValue(ctx, entry.text); ok {
		b.add(values.RenderedLayer(out, entry.inline, entry.Position))
	}
}

// path returns the file of an entry of the release, or "" when there is none to read.
func (b *valuesBuilder) path(ctx context.Context, prefix string, entry text, what string, missing missing) string {
	path, ok := b.rendered(ctx, entry)
	if !ok {
		return ""
	}
	return b.onlyPath(ctx, text{entry.place, prefix + path}, what, missing)
}

func (b *valuesBuilder) onlyPath(ctx context.Context, entry text, what string, missing missing) string {
	paths, err := b.paths(ctx, entry, what, missing)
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
	b.out.templates = append(b.out.templates, b.templateOf(path, file)...)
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
	file, found, err := b.secretFile(ctx, path)
	if err != nil {
		b.problems.Add(err)
		return
	}
	b.out.Encrypted = true
	b.out.Secrets = append(b.out.Secrets, found.secrets...)
	b.out.KeyDigests = append(b.out.KeyDigests, found.keyDigests...)
	b.add(b.layer(file))
}

// revealedByState covers the release's state values, and those that the files above its own were rendered with.
func (b *valuesBuilder) revealedByState(ctx context.Context) revealed {
	all := b.state.revealed
	for _, rendering := range b.src.doc.outerRenderings(b.src.site.scope) {
		seen, _ := b.stateValues(ctx, rendering.scope) // without the key, the template has seen no secret
		all = all.and(seen.revealed)
	}
	return all
}

// addStateSecrets notes those secrets of the environment that reached the values.
func (b *valuesBuilder) addStateSecrets(secrets []string) {
	if len(secrets) == 0 {
		return
	}
	texts := shapeTexts(b.out.Shape)
	values.Walk(b.out.Final, func(_ values.Path, leaf any) {
		if text, ok := values.Text(leaf); ok {
			texts = append(texts, text)
		}
	})
	for _, secret := range slices.Concat(secrets, b.secrets.allDerived()) {
		if !slices.Contains(b.out.Secrets, secret) && slices.ContainsFunc(texts, redact.New(secret).Holds) {
			b.out.Secrets = append(b.out.Secrets, secret)
		}
	}
}
