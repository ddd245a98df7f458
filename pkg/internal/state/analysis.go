package state

import (
	"text/template/parse"
)

// analysis says which state values a template may read. It is worked out without running the
// template, and may claim too much but never too little.
type analysis struct {
	// text is the template as it is written.
	text string
	// references are the values that the template names, in the order in which it does so.
	references []reference
	// readsAny is set if the template may also read values that it does not name.
	readsAny bool
	// needsHelpers is set if the helper files of its folder count as part of the template.
	needsHelpers bool
	// unprintedFetches counts the calls of fetchSecretValue and expandSecretRefs whose results are not just written.
	unprintedFetches int
}

// reference is a state value that a template names, as in .Values.db.password.
type reference struct {
	path []string
	// printed is set if the action does nothing but write the value. Otherwise the value may
	// decide what else is written.
	printed bool
	offset  parse.Pos
}

func (a analysis) readsValues() bool { return a.readsAny || len(a.references) > 0 }

// secretsRead returns the encrypted values that the template names. It also reports whether a secret
// may decide what the template writes, as it may if the template does more with one than print it.
func (a analysis) secretsRead(encrypted map[string]any) (read []any, decides bool) {
	decides = a.readsAny
	for _, ref := range a.references {
		if value, found := encryptedAt(ref.path, encrypted); found {
			read = append(read, value)
			decides = decides || !ref.printed
		}
	}
	return read, decides
}

// mayReadSecret reports whether the template may read any of the encrypted values.
func (a analysis) mayReadSecret(encrypted map[string]any) bool {
	read, _ := a.secretsRead(encrypted)
	return a.readsAny || len(read) > 0
}

// encryptedAt returns what is encrypted at, above or beneath a path.
func encryptedAt(path []string, encrypted map[string]any) (value any, found bool) {
	value = encrypted
	for _, key := range path {
		level, isMap := value.(map[string]any)
		if !isMap {
			break
		}
		value, found = level[key]
		if !found {
			return nil, false
		}
	}
	return value, true
}

// analyse finds what a template reads. One that cannot be parsed may read anything.
func analyse(text string) analysis {
	result, err := walkTemplate(text, true)
	if err != nil {
		return analysis{text: text, readsAny: true, needsHelpers: true}
	}
	return result
}
