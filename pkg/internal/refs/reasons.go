package refs

import (
	"errors"
	"regexp"
	"slices"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/redact"
)

// reasonFor says in fixed words why a fetch failed, for where the reference is itself a secret.
// It goes by the error's text, since the clients of vals keep nothing else of a store's answer.
func reasonFor(err error) error {
	for _, known := range []struct{ pattern, reason string }{
		{`has no value at|has no key|is not a map`, "the secret lacks the key that the reference names"},
		{`no answer within|did not end within`, "the reference's store did not answer in time"},
		{`permission ?denied|access ?denied|forbidden|unauthorized|code: 40[13]`, "the reference's store refused access"},
		{`no secret found|not ?found|no such file|variable \S+ not set`, "the secret that the reference names does not exist"},
		{`dial tcp|tls:`, "the reference's store cannot be reached"},
	} {
		if regexp.MustCompile("(?i)" + known.pattern).MatchString(err.Error()) {
			return errlist.Reword(ErrUnavailable, known.reason)
		}
	}
	return ErrUnavailable
}

// plainWord is a text that reaches a store's error whole, and as it is.
var plainWord = regexp.MustCompile(`^[\w-]+$`)

// unavailable is the error of a fetch. Its cause names what the store was asked for, and so the results of inner references.
func unavailable(reference *Reference, cause error, inner []string) error {
	reason := reasonFor(cause)
	text := redact.New(inner...).Field(cause.Error())
	if slices.ContainsFunc(inner, func(result string) bool { return !plainWord.MatchString(result) }) {
		text = reason.Error() + "; the details may quote an inner reference's result, so write that in its place to see them"
	}
	return errlist.WithReason(errlist.Reword(errors.Join(ErrUnavailable, cause), reference.String()+": "+text), reason)
}
