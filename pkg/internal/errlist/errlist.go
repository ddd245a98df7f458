// Package errlist gathers errors so that a user sees all of them at once.
package errlist

import (
	"errors"
	"fmt"
	"strings"

	"github.com/hashicorp/go-multierror"
)

// List is a set of errors in the order of their arrival. An error that repeats, as one
// in a shared file does for each target, is kept once.
type List struct {
	errors []error
	seen   map[string]bool
}

// Add records errors. A nil is passed over, and a gathered error is taken apart.
func (l *List) Add(errs ...error) {
	for _, err := range errs {
		for _, err := range Split(err) {
			if l.seen == nil {
				l.seen = map[string]bool{}
			}
			if text := err.Error(); !l.seen[text] {
				l.seen[text] = true
				l.errors = append(l.errors, err)
			}
		}
	}
}

// Len returns the number of errors.
func (l *List) Len() int { return len(l.errors) }

// Err returns the errors as one, or nil.
func (l *List) Err() error {
	if len(l.errors) == 0 {
		return nil
	}
	return &multierror.Error{Errors: l.errors, ErrorFormat: format}
}

// Join gathers errors into one, or nil.
func Join(errs ...error) error {
	var l List
	l.Add(errs...)
	return l.Err()
}

// Split returns the errors that err gathers.
func Split(err error) []error {
	switch err := err.(type) { //nolint:errorlint // a wrapped list must keep its prefix
	case nil:
		return nil
	case *multierror.Error:
		return err.Errors
	default:
		return []error{err}
	}
}

func format(errs []error) string {
	if len(errs) == 1 {
		return errs[0].Error()
	}
	var out strings.Builder
	fmt.Fprintf(&out, "%d problems:", len(errs))
	// One missing key fails every file that it was for, each with the same long advice.
	explained := map[string]bool{}
	for _, err := range errs {
		text := err.Error()
		if first, rest, ok := strings.Cut(text, "\n"); ok && explained[rest] {
			text = first + " (as above)"
		} else if ok {
			explained[rest] = true
		}
		out.WriteString("\n  - " + strings.ReplaceAll(text, "\n", "\n    "))
	}
	return out.String()
}

// Reword returns an error with another text, in which errors.Is still finds the cause.
func Reword(cause error, text string) error { return &reworded{cause, text} }

type reworded struct {
	cause error
	text  string
}

func (e *reworded) Error() string { return e.text }
func (e *reworded) Unwrap() error { return e.cause }

// WithReason adds to an error a reason in fixed words, which may be shown when the error's own text may not.
func WithReason(err, reason error) error { return &reasoned{err, reason} }

// Reason returns the one that WithReason added, or nil.
func Reason(err error) error {
	if found, ok := errors.AsType[*reasoned](err); ok {
		return found.reason
	}
	return nil
}

type reasoned struct {
	error
	reason error
}

func (e *reasoned) Unwrap() error { return e.error }
