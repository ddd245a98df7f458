package state

import (
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/helmfile"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/secrets"
	"github.com/keelson/keelson/pkg/internal/statefile"
	"github.com/keelson/keelson/pkg/internal/strictyaml"
	"github.com/keelson/keelson/pkg/internal/values"
)

// Fingerprint identifies a target's values without decrypting them: if the values differ between two
// commits, so do the fingerprints. SOPS keeps the ciphertext of a value that an edit did not touch,
// so one new password changes only the fingerprints of the targets that read it.
//
// Claims store a digest of the fingerprint, so the content and order of its lists must not change.
type Fingerprint struct {
	// Values have placeholders for secrets, and Ciphertexts has the encrypted values that the target reads,
	// with its references and the files that they name.
	Values      map[string]any
	Ciphertexts []any
	Shape       model.Shape
	// Hooks are the events, commands and arguments of the release's hooks, as they are written.
	Hooks []string
	// Templates and StateValues are set if a secret may decide what a template writes. Rendering with
	// placeholders may then take another branch, so the target depends on all of them.
	Templates   []string
	StateValues map[string]any
}

// Fingerprint reads a target's files with no key.
func (s *State) Fingerprint(ctx context.Context, target *model.Target) (Fingerprint, error) {
	r, src := s.keyless, s.sources[target]
	own, valuesErr := r.values(ctx, src)
	state, _ := r.stateValues(ctx, src.site.scope) // valuesErr has its error
	out := Fingerprint{Values: own.Final, Shape: own.Shape, Hooks: hookWords(src.spec.Hooks)}
	var problems errlist.List
	encrypted := r.ciphertexts(&problems, state.secretFiles...)
	for _, path := range own.secretFiles {
		out.Ciphertexts = append(out.Ciphertexts, r.ciphertextsOf(path, &problems))
	}
	outerTemplates, outerInputs := r.outerSecretUse(ctx, src, &problems)
	out.Ciphertexts = append(out.Ciphertexts, outerInputs...)
	// A placeholder stands for its reference, so a store's own changes are not seen.
	taken := own.fetched
	out.Ciphertexts = append(out.Ciphertexts, r.localContents(ctx, taken.files)...)
	out.Ciphertexts = appendSorted(out.Ciphertexts, own.references)
	problems.Add(own.unknown)
	storeDecides := len(taken.deciding) > 0 || errors.Is(valuesErr, ErrPlaceholder)
	if len(encrypted) == 0 && len(outerTemplates) == 0 && !storeDecides {
		return out, errlist.Join(valuesErr, problems.Err())
	}

	var templates []analysis
	for _, rendering := range src.doc.renderings {
		templates = append(templates, rendering.templates...)
	}
	templates = slices.Concat(templates, r.fieldTemplates(src.spec), own.templates, r.secretArguments(src, encrypted))
	// An error is not returned here, since a template that fails on a placeholder may work with the real value.
	dependsOnAll := valuesErr != nil || state.tainted || len(outerTemplates) > 0 || storeDecides
	for _, template := range templates {
		read, decides := template.secretsRead(encrypted)
		out.Ciphertexts = append(out.Ciphertexts, read...)
		dependsOnAll = dependsOnAll || decides
	}
	if dependsOnAll {
		for _, template := range slices.Concat(templates, state.templates, outerTemplates, taken.deciding) {
			out.Templates = append(out.Templates, template.text)
		}
		out.StateValues = state.merged
		out.Ciphertexts = appendSorted(append(out.Ciphertexts, encrypted), taken.references)
	}
	return out, problems.Err()
}

func appendSorted(list []any, texts []string) []any {
	for _, text := range slices.Compact(slices.Sorted(slices.Values(texts))) {
		list = append(list, text)
	}
	return list
}

// outerSecretUse returns the templates of parent files and bases that may have read a secret, and all that
// they could read. The release's own scope does not show what they wrote with it.
func (r *reader) outerSecretUse(ctx context.Context, src *source, problems *errlist.List) (templates []analysis, inputs []any) {
	for _, rendering := range src.doc.outerRenderings(src.site.scope) {
		visible, _ := r.stateValues(ctx, rendering.scope) // loading the state has reported any error
		encrypted := r.ciphertexts(problems, visible.secretFiles...)
		if len(encrypted) > 0 && (visible.tainted || rendering.templates[0].mayReadSecret(encrypted)) {
			templates = slices.Concat(templates, rendering.templates, visible.templates)
			inputs = append(inputs, encrypted, visible.merged)
		}
	}
	return templates, inputs
}

// outerRenderings returns the renderings that led to the document and saw secrets that may be outside
// a scope: those of its parents, and those of a base with several parts.
func (doc *document) outerRenderings(within *scope) (outer []rendering) {
	for at := doc; at != nil; at = at.parent {
		for _, rendering := range at.renderings {
			if rendering.scope.hasSecrets() && (at != doc || !within.includes(rendering.scope)) {
				outer = append(outer, rendering)
			}
		}
	}
	return outer
}

// sawSecrets reports whether a secret may have been written into the document.
func (doc *document) sawSecrets() bool {
	if doc == nil {
		return false
	}
	sawSOPS := slices.ContainsFunc(doc.renderings, func(r rendering) bool { return r.scope.hasSecrets() })
	return sawSOPS || doc.fetched.any() || doc.parent.sawSecrets()
}

// ciphertexts merges the values of SOPS files, still encrypted.
func (r *reader) ciphertexts(problems *errlist.List, paths ...string) (merged map[string]any) {
	for _, path := range paths {
		merged = values.Merge(merged, r.ciphertextsOf(path, problems))
	}
	return merged
}

func (r *reader) ciphertextsOf(path string, problems *errlist.List) map[string]any {
	tree, err := r.encrypted.Do(path, func() (map[string]any, error) {
		text, err := secrets.Ciphertexts(path)
		if err != nil {
			return nil, err
		}
		return values.DecodeFile(values.File{Name: path, Text: text, Encrypted: true})
	})
	problems.Add(err)
	return tree
}

// fieldTemplates returns the release's fields that read state values, other than those that become its values.
func (r *reader) fieldTemplates(spec *statefile.ReleaseSpec) (templates []analysis) {
	fields := slices.Concat([]strictyaml.Text{spec.Name, spec.Namespace, spec.Chart, spec.Version}, spec.Needs, spec.Secrets)
	for _, entry := range slices.Concat(spec.ValuesTemplate, spec.Values) {
		fields = append(fields, entry.Text)
	}
	fields = append(fields, spec.InstalledTemplate, spec.WaitTemplate, spec.ConditionTemplate, spec.RenamedFrom)
	for _, field := range fields {
		if template := r.analyse(field.Value); template.readsValues() {
			templates = append(templates, r.withHelpers(template, field.Dir)...)
		}
	}
	if condition := analyseCondition(spec); condition.readsValues() {
		templates = append(templates, condition)
	}
	return templates
}

// secretArguments returns the post-renderer's arguments and the labels that may read a secret. Both can change what is
// deployed, since a values file may print a label. What the others write is in the fingerprint already.
func (r *reader) secretArguments(src *source, encrypted map[string]any) (templates []analysis) {
	fields := slices.Clone(src.settings.PostRendererArgs)
	labels := helmfile.Labels(&src.doc.spec, src.spec)
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		fields = append(fields, labels[key])
	}
	mayReadSecret := func(template analysis) bool { return template.mayReadSecret(encrypted) }
	for _, field := range fields {
		if called := r.withHelpers(r.analyse(field.Value), field.Dir); slices.ContainsFunc(called, mayReadSecret) {
			templates = append(templates, called...)
		}
	}
	return templates
}

// fileTemplates returns a values file and its helper files, or nil if it is not a template.
func (r *reader) fileTemplates(path string, file values.File) []analysis {
	if !isTemplateFile(path) {
		return nil
	}
	return r.withHelpers(r.analyse(string(file.Written)), filepath.Dir(path))
}

// withHelpers returns a template, and after it the helper files that it may call.
func (r *reader) withHelpers(template analysis, dir string) []analysis {
	templates := []analysis{template}
	if template.needsHelpers {
		helpers, _ := r.engine.Helpers(dir) // rendering the template reports any error
		for _, helper := range helpers {
			templates = append(templates, r.analyse(helper.Text))
		}
	}
	return templates
}
