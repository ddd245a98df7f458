package state

import (
	"slices"
	"sync"

	"github.com/keelson/keelson/pkg/internal/redact"
)

// secretTrail knows the secrets that a reader has decrypted, and what templates made of them:
// a hash, say, or a password in upper case.
type secretTrail struct {
	known *redact.Redactor
	// output is the filter on all that is printed.
	output *redact.Redactor

	mu      sync.Mutex
	derived []string
}

func (t *secretTrail) add(secrets ...string) {
	t.known.Add(secrets...)
	t.output.Add(secrets...)
}

func (t *secretTrail) follow(arguments []string, result string) {
	if !slices.ContainsFunc(arguments, t.known.Holds) || t.known.Holds(result) {
		return
	}
	t.add(result)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.derived = append(t.derived, result)
}

func (t *secretTrail) allDerived() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.derived)
}
