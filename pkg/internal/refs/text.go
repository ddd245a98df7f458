// Package refs reads ref+ references, and fetches what they name from secret stores.
//
// The syntax is that of vals, which Helmfile uses, and so are the clients of the cloud stores. A text
// is parsed before anything is fetched, so a result is never taken for a reference. No error quotes a result.
package refs

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/keelson/keelson/pkg/internal/errlist"
)

var (
	// ErrMalformed is in the error of a reference that no store could answer.
	ErrMalformed = errors.New("the reference is malformed")
	// ErrUnavailable is in the error of a reference that could not be fetched.
	ErrUnavailable = errors.New("the reference cannot be fetched")
)

func malformedf(format string, args ...any) error {
	return errlist.WithReason(errlist.Reword(ErrMalformed, fmt.Sprintf(format, args...)), ErrMalformed)
}

// Reference is one ref+SCHEME://PATH?OPTIONS#/KEY.
type Reference struct {
	// written is the whole reference, without a closing +.
	written string
	scheme  string
	// rest is what follows the scheme. It may hold further references.
	rest text
	// wantsMap is set for a map's key, whose result is read as YAML.
	wantsMap bool
}

// String returns the reference as messages show it.
func (r *Reference) String() string { return Display(r.written) }

var credentialOption = regexp.MustCompile(`([?&]secret_id=)[^&#\s]+`)

// Display returns a text without the credentials that its references may have among their options.
func Display(written string) string {
	return credentialOption.ReplaceAllString(written, "${1}(hidden)")
}

// Lookup returns the result of a reference.
type Lookup func(*Reference) (any, error)

// text is a string, cut at its references.
type text []part

type part struct {
	literal   string
	reference *Reference
}

var opening = regexp.MustCompile(`(?:secret)?ref\+([\w-]+)://`)

// In reports whether a text holds a reference.
func In(text string) bool { return strings.Contains(text, "ref+") && opening.MatchString(text) }

// maxDepth is the limit of vals on references within references.
const maxDepth = 10

func parse(source string) (parsed text, err error) {
	for {
		at := opening.FindStringIndex(source)
		if at == nil {
			return parsed.withLiteral(source), nil
		}
		reference, rest, err := parseReference(source[at[0]:], 1)
		if err != nil {
			return nil, err
		}
		parsed = append(parsed.withLiteral(source[:at[0]]), part{reference: reference})
		source = rest
	}
}

// parseReference reads the reference with which source starts. It ends at a space, a line break or a +,
// and a last quote or comma is not part of it. Another reference that starts before then is inside it.
func parseReference(source string, depth int) (reference *Reference, rest string, err error) {
	if depth > maxDepth {
		return nil, "", malformedf("references are nested more than %d deep; end each with a +", maxDepth)
	}
	head := opening.FindStringSubmatch(source)
	reference, rest = &Reference{scheme: head[1]}, source[len(head[0]):]
	for {
		end := strings.IndexAny(rest+" ", "+ \n")
		next := opening.FindStringIndex(rest)
		if next == nil || next[0] > end {
			literal := strings.TrimRight(rest[:end], `",`)
			reference.rest, rest = reference.rest.withLiteral(literal), rest[len(literal):]
			break
		}
		if strings.ContainsAny(rest[:next[0]], "\",\t\r") {
			return nil, "", malformedf("%s… runs into the next reference; end it with a +", head[0])
		}
		inner, after, err := parseReference(rest[next[0]:], depth+1)
		if err != nil {
			return nil, "", err
		}
		reference.rest, rest = append(reference.rest.withLiteral(rest[:next[0]]), part{reference: inner}), after
	}
	reference.written = source[:len(source)-len(rest)]
	if len(reference.written) < len(head[0])+2 { // Helmfile would deploy it as it is
		return nil, "", malformedf("%s is too short; a reference has at least two characters after ://", reference)
	}
	return reference, strings.TrimPrefix(rest, "+"), nil
}

func (t text) withLiteral(literal string) text {
	if literal == "" {
		return t
	}
	return append(t, part{literal: literal})
}

// whole returns the reference that is all of the text, or nil.
func (t text) whole() *Reference {
	if len(t) != 1 {
		return nil
	}
	return t[0].reference
}

func (t text) join(lookup Lookup) (string, error) {
	var out strings.Builder
	for _, part := range t {
		out.WriteString(part.literal)
		if part.reference == nil {
			continue
		}
		result, err := lookup(part.reference)
		if err != nil {
			return "", err
		}
		if isCollection(result) {
			return "", fmt.Errorf("%s gives a map or a list, where a text is needed; name one value with #/KEY", part.reference)
		}
		fmt.Fprint(&out, result)
	}
	return out.String(), nil
}

// ExpandText replaces the references in a text, and prints a result that is a number or a boolean.
func ExpandText(source string, lookup Lookup) (string, error) {
	parsed, err := parse(source)
	if err != nil {
		return "", err
	}
	return parsed.join(lookup)
}

// Expand replaces the references in a text. A text that is one whole reference takes the type of its result.
func Expand(source string, lookup Lookup) (any, error) {
	parsed, err := parse(source)
	if err != nil {
		return nil, err
	}
	if reference := parsed.whole(); reference != nil {
		return lookup(reference)
	}
	return parsed.join(lookup)
}

// expandKey returns the entries that replace a map's key.
func expandKey(source string, lookup Lookup) (any, error) {
	parsed, err := parse(source)
	if err != nil {
		return nil, err
	}
	reference := parsed.whole()
	if reference == nil {
		return nil, malformedf("a key that holds a reference must hold nothing else")
	}
	reference.wantsMap = true
	return lookup(reference)
}
