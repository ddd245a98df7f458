package doctor

import (
	"errors"
	"strings"

	"github.com/keelson/keelson/pkg/internal/secrets"
)

func inputInvalid() Rule {
	return Rule{
		ID: "input-invalid", Severity: Error,
		Finds: "values, templates or health bundles that cannot be loaded",
		check: func(s *snapshot) []Finding {
			return s.faults(func(err error) *Finding {
				if errors.Is(err, secrets.ErrNoKey) {
					return nil
				}
				return &Finding{Message: "its inputs cannot be loaded", Evidence: []string{err.Error()}, Fix: inputFix(err, "correct the file that is named")}
			})
		},
	}
}

// faults tests what is wrong with the state, and with each target's inputs.
func (s *snapshot) faults(test func(error) *Finding) (found []Finding) {
	add := func(object string, errs []error) {
		for _, err := range errs {
			if f := test(err); f != nil {
				f.Object = object
				found = append(found, *f)
			}
		}
	}
	add("", s.Faults)
	for _, t := range s.Targets {
		add(t.String(), t.Faults)
	}
	return found
}

// inputFix repeats the remedy that ends an error about the inputs, where it has one.
func inputFix(err error, otherwise string) string {
	if _, advice, ok := strings.Cut(err.Error(), "; "); ok && !strings.Contains(advice, "\n") {
		return advice
	}
	return otherwise
}
