package state

import (
	"slices"
	"sync"

	"github.com/keelson/keelson/pkg/internal/redact"
)

// secretTracker knows the secrets that a reader has decrypted, and what templates made of them:
// a hash, say, or a password in upper case.
type secretTracker struct {
	known *redact.Redactor
	// output is the redactor for everything that is printed.
	output *redact.Redactor

	mu      sync.Mutex
	derived []string
}

func (t *secretTracker) add(secrets ...string) {
	t.known.Add(secrets...)
	t.output.Add(secrets...)
}

// follow is called after each template function. If an argument held a secret, the result becomes a secret too.
func (t *secretTracker) follow(arguments []string, result string) {
	if !slices.ContainsFunc(arguments, t.known.Holds) || t.known.Holds(result) {
		return
	}
	t.add(result)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.derived = append(t.derived, result)
}

func (t *secretTracker) allDerived() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.derived)
}
