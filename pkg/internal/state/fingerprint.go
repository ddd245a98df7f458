package state

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/secrets"
	"github.com/keelson/keelson/pkg/internal/statefile"
	"github.com/keelson/keelson/pkg/internal/strictyaml"
	"github.com/keelson/keelson/pkg/internal/values"
)

// Fingerprint stands for a target's values, and is made without a key: if the values of two
// trees differ, so do their fingerprints. SOPS keeps the ciphertext of a value that an edit did
// not touch, so one new password changes only the fingerprints of the targets that read it.
type Fingerprint struct {
	// Values have placeholders for secrets, and Ciphertexts what those stand for.
	Values      map[string]any
	Ciphertexts []any
	Shape       model.Shape
	// Hooks are the words of the release's hooks, as they are written.
	Hooks []string
	// Templates and StateValues are set where a secret may decide what a template writes, so that
	// its render with placeholders does not tell the whole story.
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
	var encrypted map[string]any
	for _, path := range state.secretFiles {
		encrypted = values.Merge(encrypted, r.ciphertexts(path, &problems))
	}
	for _, path := range own.secretFiles {
		out.Ciphertexts = append(out.Ciphertexts, r.ciphertexts(path, &problems))
	}
	// What a parent or a base wrote with a secret is beyond the reach of the scope's own account.
	var outer []string
	for _, rendering := range src.doc.outerRenderings(src.site.scope) {
		seen, _ := r.stateValues(ctx, rendering.scope) // the state was read with them
		var theirs map[string]any
		for _, path := range seen.secretFiles {
			theirs = values.Merge(theirs, r.ciphertexts(path, &problems))
		}
		if read, decides := secretsRead(rendering.templates[0], theirs); len(theirs) > 0 && (len(read) > 0 || decides || seen.tainted) {
			outer = slices.Concat(outer, rendering.templates, seen.templates)
			out.Ciphertexts = append(out.Ciphertexts, theirs, seen.merged)
		}
	}
	if len(encrypted) == 0 && len(outer) == 0 {
		return out, errlist.Join(valuesErr, problems.Err())
	}
	// A template that fails on a placeholder may well work with the real value.
	opaque := valuesErr != nil || state.tainted || len(outer) > 0
	var templates []string
	for _, rendering := range src.doc.renderings {
		templates = append(templates, rendering.templates...)
	}
	templates = slices.Concat(templates, r.fieldTemplates(src.spec), own.templates)
	for _, template := range templates {
		read, decides := secretsRead(template, encrypted)
		out.Ciphertexts, opaque = append(out.Ciphertexts, read...), opaque || decides
	}
	if opaque {
		out.Templates, out.StateValues = slices.Concat(templates, state.templates, outer), state.merged
		out.Ciphertexts = append(out.Ciphertexts, encrypted)
	}
	return out, problems.Err()
}

// outerRenderings are those that led to the document with values that need not be in the
// scope: its parents', and those of a base with several parts.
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

// sawSecrets reports whether a SOPS value may have been written into the document.
func (doc *document) sawSecrets() bool {
	return doc != nil && (slices.ContainsFunc(doc.renderings, func(r rendering) bool { return r.scope.hasSecrets() }) || doc.parent.sawSecrets())
}

func (r *reader) ciphertexts(path string, problems *errlist.List) map[string]any {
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

// fieldTemplates are the release's fields that are rendered with state values, other than its values.
func (r *reader) fieldTemplates(spec *statefile.ReleaseSpec) (texts []string) {
	fields := slices.Concat([]strictyaml.Text{spec.Name, spec.Namespace, spec.Chart, spec.Version}, spec.Needs, spec.Secrets)
	for _, entry := range slices.Concat(spec.ValuesTemplate, spec.Values) {
		fields = append(fields, entry.Text)
	}
	fields = append(fields, spec.InstalledTemplate, spec.WaitTemplate, spec.ConditionTemplate, strictyaml.Text{Value: conditionAsTemplate(spec)})
	for _, field := range fields {
		if mayReadValues(field.Value) {
			texts = append(texts, r.withHelpers(field.Value, field.Dir)...)
		}
	}
	return texts
}

var (
	action = regexp.MustCompile(`(?s)\{\{-?(.*?)-?\}\}`)
	// printsOnly matches an action that writes one value, through filters that keep all of it.
	printsOnly = regexp.MustCompile(`^\s*((quote|toYaml|toJson|b64enc)\s+)?\$?(\.Environment)?` + valueReference.String() +
		`(\s*\|\s*(quote|squote|toYaml|toJson|toString|b64enc|sha256sum|trim|n?indent\s+\d+|required\s+"[^"]*"))*\s*$`)
	callsOther = regexp.MustCompile(`\b(tpl|include|template)\b|\.Defaults\b`)
)

// secretsRead returns the encrypted values that a template prints. It reports whether the
// template may do more with one than print it, or may read values that it does not name.
func secretsRead(template string, encrypted map[string]any) (read []any, decides bool) {
	named := 0
	for _, match := range action.FindAllStringSubmatch(template, -1) {
		text := match[1]
		decides = decides || callsOther.MatchString(text)
		for _, reference := range valueReference.FindAllStringSubmatch(text, -1) {
			named++
			if value, found := encryptedAt(reference[1]+reference[2], encrypted); found {
				read, decides = append(read, value), decides || !printsOnly.MatchString(text)
			}
		}
		named -= strings.Count(text, "Values")
	}
	return read, decides || named != 0
}

// encryptedAt returns what is encrypted at, above or beneath a dotted path.
func encryptedAt(path string, encrypted map[string]any) (value any, found bool) {
	value = encrypted
	for key := range strings.SplitSeq(path, ".") {
		level, isMap := value.(map[string]any)
		if !isMap {
			break
		}
		if value, found = level[key]; !found {
			return nil, false
		}
	}
	return value, true
}

// templateOf returns a values file as it is written, if it is a template.
func (r *reader) templateOf(path string, file values.File) []string {
	if !isTemplateFile(path) {
		return nil
	}
	return r.withHelpers(string(file.Written), filepath.Dir(path))
}

// withHelpers returns a template, and after it the helper files that it may call.
func (r *reader) withHelpers(template, dir string) []string {
	texts := []string{template}
	if readsUnnamed.MatchString(template) {
		helpers, _ := r.engine.Helpers(dir) // rendering the template reports it
		for _, helper := range helpers {
			texts = append(texts, helper.Text)
		}
	}
	return texts
}
