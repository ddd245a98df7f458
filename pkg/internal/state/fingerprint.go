package state

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/secrets"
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
	if len(encrypted) == 0 {
		return out, errlist.Join(valuesErr, problems.Err())
	}
	// A template that fails on a placeholder may well work with the real value.
	opaque := valuesErr != nil || state.mixed
	templates := slices.Concat(src.doc.templates, src.spec.templates(), own.templates)
	for _, template := range templates {
		read, decides := secretsRead(template, encrypted)
		out.Ciphertexts, opaque = append(out.Ciphertexts, read...), opaque || decides
	}
	if opaque {
		out.Templates, out.StateValues = slices.Concat(templates, state.templates), values.Overlay(state.defaults, state.environment)
		out.Ciphertexts = append(out.Ciphertexts, encrypted)
	}
	return out, problems.Err()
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

// templates are the release's fields that are rendered.
func (spec *releaseSpec) templates() (texts []string) {
	fields := slices.Concat([]text{spec.Name, spec.Namespace, spec.Chart, spec.Version}, spec.Needs, spec.Secrets)
	for _, entry := range spec.Values {
		fields = append(fields, entry.text)
	}
	for _, field := range fields {
		if mayReadValues(field.value) {
			texts = append(texts, field.value)
		}
	}
	return texts
}

var (
	action = regexp.MustCompile(`(?s)\{\{-?(.*?)-?\}\}`)
	// printsOnly matches an action that writes one value, through filters that keep all of it.
	printsOnly = regexp.MustCompile(`^\s*((quote|toYaml|toJson|b64enc)\s+)?\$?(\.Environment)?` + valueReference.String() +
		`(\s*\|\s*(quote|squote|toYaml|toJson|toString|b64enc|sha256sum|trim|n?indent\s+\d+|required\s+"[^"]*"))*\s*$`)
	callsOther = regexp.MustCompile(`\b(tpl|include|template)\b`)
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
func templateOf(path string, file values.File) []string {
	if !isTemplateFile(path) {
		return nil
	}
	return []string{string(file.Written)}
}
