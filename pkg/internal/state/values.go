package state

import (
	"bytes"
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/refs"
	"github.com/keelson/keelson/pkg/internal/strictyaml"
	"github.com/keelson/keelson/pkg/internal/tmpl"
	"github.com/keelson/keelson/pkg/internal/twin"
	"github.com/keelson/keelson/pkg/internal/values"
)

// Values are a target's values.
type Values struct {
	values.Stack
	Shape model.Shape
	// Secrets is nil unless the values or the shape depend on a secret.
	Secrets *twin.Secrets
	// Twin makes the same values with stand-ins for the secrets. It is nil if no secret was read for them.
	Twin TwinFunc
	// Encrypted is set when a SOPS file or a store, or their placeholders, may have contributed.
	Encrypted bool
	// KeyDigests has the secrets.File.KeyDigest of each SOPS file that was decrypted for these values,
	// sorted and without duplicates. It is key material: never print or store it.
	KeyDigests []string

	// secrets are those of the release's own SOPS files and references, and stateSecrets those that its templates could see.
	secrets, stateSecrets []string
	// secretFiles and templates are those that the release itself lists, which its fingerprint needs.
	secretFiles []string
	templates   []analysis
	// patchTemplates are the patches and transformers that are templates. They can read the release's values.
	patchTemplates []analysis
	// fetched is all that may have reached the values from stores, and references are those of the release itself.
	fetched    fetched
	references []string
	// unknown is set if a reference that was not fetched decides which file is read.
	unknown error
}

// Values reads, renders and decrypts a target's values.
func (s *State) Values(ctx context.Context, target *model.Target) (*Values, error) {
	final, err := s.reader.values(ctx, s.sources[target])
	if len(final.secrets)+len(final.stateSecrets) == 0 {
		return final, err
	}
	final.Twin = s.twinFunc(target, slices.Concat(final.secrets, final.stateSecrets))
	if err != nil {
		return final, s.hideInError(ctx, err, func(variant twin.Variant) error {
			_, err := final.Twin(ctx, variant, nil)
			return err
		})
	}
	final.Secrets = findSecrets(ctx, final)
	return final, nil
}

// KeylessValues is Values with placeholders for secrets, for a target that the run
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

// values layers a target's values in order of precedence: values, secrets, --values, and then the set entries.
func (r *reader) values(ctx context.Context, src *source) (*Values, error) {
	b := &valuesBuilder{reader: r, src: src, out: Values{Stack: values.Stack{Final: map[string]any{}}}}
	b.state, b.stateErr = r.stateValues(ctx, src.site.scope)
	b.problems.Add(b.stateErr)
	b.data = src.forFiles(src.site.scope.data().withValues(b.state))
	spec := src.spec
	for i, entry := range slices.Concat(spec.ValuesTemplate, spec.Values) {
		switch {
		case entry.Inline == nil:
			b.addFile(ctx, entry.Text)
		case i < len(spec.ValuesTemplate):
			b.addTemplatedMap(ctx, entry)
		default:
			b.add(values.InlineLayer(entry.Inline, entry.Position))
		}
	}
	for _, entry := range spec.Secrets {
		// The file's missingFileHandler does not cover a release's secrets.
		missing := missingPolicy{spec.MissingFileHandler, src.missing().config}
		if path := b.path(ctx, spec.ValuesPathPrefix, entry, "secrets", missing); path != "" {
			b.addSecret(ctx, path)
		}
	}
	for _, path := range r.overrides.Files {
		entry := flagText("--values", path, "")
		if path := b.onlyPath(ctx, entry, "values", missingPolicy{}); path != "" {
			layer, err := b.plainLayer(ctx, entry, path)
			if layer != nil {
				err = refuseReferences(layer.Data, layer.Position)
			}
			b.add(layer, err)
		}
	}
	assignments := b.assignments(ctx)
	b.expandLayers(ctx, assignments)
	for _, assign := range assignments {
		b.problems.Add(assign(&b.out.Stack))
	}
	b.addShape(ctx)
	fromState := b.secretsOfState(ctx)
	own, outer := b.data.fetches.fetched, b.state.fetched.plus(src.fetched).plus(src.doc.allFetched())
	b.out.fetched, b.out.references = own.plus(outer), own.references
	b.out.secrets = append(b.out.secrets, own.secrets...)
	b.out.stateSecrets = slices.Concat(fromState.secrets, outer.secrets)
	b.out.KeyDigests = append(b.out.KeyDigests, fromState.keyDigests...)
	slices.Sort(b.out.KeyDigests)
	b.out.KeyDigests = slices.Compact(b.out.KeyDigests)
	if strings.Contains(spec.File, ".gotmpl") && src.site.scope.hasSecrets() || src.doc.sawSecrets() || b.out.fetched.any() {
		b.out.Encrypted = true
	}
	return &b.out, b.problems.Err()
}

func (src *source) missing() missingPolicy {
	spec, file := src.spec, &src.doc.spec
	return missingPolicy{cmp.Or(spec.MissingFileHandler, file.MissingFileHandler), cmp.Or(spec.MissingFiles, file.MissingFiles)}
}

func (b *valuesBuilder) add(layer *values.Layer, err error) {
	b.problems.Add(err)
	if err == nil && layer != nil {
		b.out.Add(layer)
	}
}

// renderField renders one of the release's fields, and reports whether it could.
func (b *valuesBuilder) renderField(ctx context.Context, field strictyaml.Text) (string, bool) {
	if b.stateErr != nil && b.analyse(field.Value).readsValues() {
		return "", false // rendering would only repeat that the state values could not be read
	}
	out, err := b.field(ctx, field, b.src.forFields(b.data))
	b.problems.Add(err)
	return out, err == nil
}

// renderValue is renderField for a field that becomes part of the values.
func (b *valuesBuilder) renderValue(ctx context.Context, field strictyaml.Text) (string, bool) {
	if template := b.analyse(field.Value); template.readsValues() {
		b.out.templates = append(b.out.templates, b.withHelpers(template, field.Dir)...)
		b.out.Encrypted = b.out.Encrypted || b.src.site.scope.hasSecrets()
	}
	return b.renderField(ctx, field)
}

// addTemplatedMap adds a map of valuesTemplate. As in Helmfile, its YAML is rendered as a whole.
func (b *valuesBuilder) addTemplatedMap(ctx context.Context, entry strictyaml.PathOrMap) {
	data, err := values.Decode(entry.Inline, entry.Position)
	if err != nil {
		b.problems.Add(err)
		return
	}
	template, err := tmpl.ToYAML(data)
	if err != nil {
		b.problems.Add(err)
		return
	}
	if out, ok := b.renderValue(ctx, entry.WithValue(template)); ok {
		b.add(values.RenderedLayer(out, entry.Inline, entry.Position))
	}
}

// path returns the file of an entry of the release, or "" when there is none to read.
func (b *valuesBuilder) path(ctx context.Context, prefix string, entry strictyaml.Text, what string, missing missingPolicy) string {
	path, ok := b.renderField(ctx, entry)
	if !ok {
		return ""
	}
	return b.onlyPath(ctx, entry.WithValue(prefix+path), what, missing)
}

// onlyPath is path for an entry that needs no rendering. A pattern may match one file at most.
func (b *valuesBuilder) onlyPath(ctx context.Context, entry strictyaml.Text, what string, missing missingPolicy) string {
	paths, err := b.paths(ctx, entry, what, missing)
	b.problems.Add(err)
	if len(paths) > 1 {
		b.problems.Add(entry.Errorf("%q matches %d files; list them one by one, in the order in which they apply", entry.Value, len(paths)))
	}
	if len(paths) != 1 {
		return ""
	}
	return paths[0]
}

// addFile adds an entry of values that is a path.
func (b *valuesBuilder) addFile(ctx context.Context, entry strictyaml.Text) {
	name, ok := b.renderField(ctx, entry)
	if !ok {
		return
	}
	named := entry.WithValue(b.src.spec.ValuesPathPrefix + name)
	if refs.In(named.Value) {
		b.addNamedByReference(ctx, named)
	} else if path := b.onlyPath(ctx, named, "values", b.src.missing()); path != "" {
		b.add(b.plainLayer(ctx, entry, path))
	}
}

// plainLayer returns nil, and no error, for a template that cannot be rendered for a reason that is reported already.
func (b *valuesBuilder) plainLayer(ctx context.Context, entry strictyaml.Text, path string) (layer *values.Layer, err error) {
	if isTemplateFile(path) && b.stateErr != nil {
		return nil, nil
	}
	err = b.data.fetches.excusing(func() error {
		file, err := b.plainFile(ctx, entry, path, b.data)
		b.out.templates = append(b.out.templates, b.fileTemplates(path, file)...)
		if err != nil {
			return err
		}
		if !bytes.Equal(file.Text, file.Written) {
			b.out.Encrypted = b.out.Encrypted || b.src.site.scope.hasSecrets()
		}
		layer, err = b.valuesLayer(file)
		return err
	})
	if err != nil {
		return nil, err
	}
	return layer, nil
}

func (b *valuesBuilder) addSecret(ctx context.Context, path string) {
	b.out.secretFiles = append(b.out.secretFiles, path)
	file, err := b.secretFile(ctx, path)
	if err != nil {
		b.problems.Add(err)
		return
	}
	b.out.Encrypted = true
	b.out.secrets = append(b.out.secrets, file.secrets...)
	b.out.KeyDigests = append(b.out.KeyDigests, file.keyDigests...)
	// As in Helmfile, a release's encrypted template is decrypted and then rendered.
	if isTemplateFile(path) && b.stateErr == nil {
		b.out.templates = append(b.out.templates, b.analyse("{{ .Values }}")) // without a key, it may read any value
		text, err := b.render(ctx, tmpl.Source{Name: file.Name, Dir: filepath.Dir(path), Text: string(file.Text)}, b.data.copy())
		if err != nil {
			b.problems.Add(err)
			return
		}
		file.Text = []byte(text)
	}
	b.add(b.valuesLayer(file.File))
}

func (b *valuesBuilder) valuesLayer(file values.File) (*values.Layer, error) {
	layer, err := b.layer(file, b.overrides.helmVersion(b.src.settings.HelmVersion))
	if err == nil && b.src.doc.dialect.RereadsFilesWithReferences() && len(refs.Uses(layer.Data)) > 0 {
		return layer.AsYAML12()
	}
	return layer, err
}

// secretsOfState returns what was decrypted for the release's state values, and for rendering the files above its own.
func (b *valuesBuilder) secretsOfState(ctx context.Context) decryptedSecrets {
	all := b.state.decryptedSecrets
	for _, rendering := range b.src.doc.outerRenderings(b.src.site.scope) {
		seen, _ := b.stateValues(ctx, rendering.scope) // if that failed, the template saw no secret
		all = all.plus(seen.decryptedSecrets)
	}
	return all
}
