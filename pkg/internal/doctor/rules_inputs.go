package doctor

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/diagnosis"
	"github.com/keelson/keelson/pkg/internal/refs"
	"github.com/keelson/keelson/pkg/internal/secrets"
)

// inputRules are about what a plan is made from: charts, keys and values.
func inputRules() []Rule {
	return []Rule{
		{
			ID: "chart-unavailable", Severity: diagnosis.Error, check: eachTarget(chartUnavailable),
			Finds: "a chart that cannot be fetched or loaded, as when its repository refuses us",
		},
		{
			ID: "chart-only-cached", Severity: diagnosis.Warning, check: eachTarget(chartOnlyCached),
			Finds: "a chart that is in this machine's cache, but can no longer be fetched",
		},
		{
			ID: "sops-key", Severity: diagnosis.Error, check: sopsKey,
			Finds: "a SOPS file with no usable key",
		},
		{
			ID: "store-access", Severity: diagnosis.Error, check: storeAccess,
			Finds: "a `ref+` value that its store does not give, or a store that does not answer",
		},
		{
			ID: "input-invalid", Severity: diagnosis.Error, check: inputInvalid,
			Finds: "values, templates or health bundles that cannot be loaded",
		},
		{
			ID: "plan-failed", Severity: diagnosis.Error, check: eachTarget(planFailed),
			Finds: "a release that does not render, or whose objects the server rejects",
		},
	}
}

func chartUnavailable(_ *snapshot, t Target) *Finding {
	if t.ChartErr == nil || t.Cached {
		return nil
	}
	return &Finding{
		Message:  "its chart cannot be fetched or loaded",
		Evidence: []string{t.ChartErr.Error()},
		Fix:      inputFix(t.ChartErr, "correct the release's chart and version, or its repository"),
	}
}

func chartOnlyCached(_ *snapshot, t Target) *Finding {
	if t.ChartErr == nil || !t.Cached {
		return nil
	}
	return &Finding{
		Message:  "its chart is in this machine's cache, but a run elsewhere cannot fetch it",
		Evidence: []string{t.ChartErr.Error()},
		Fix:      inputFix(t.ChartErr, "correct the release's chart and version, or its repository"),
	}
}

func sopsKey(s *snapshot) []Finding {
	return s.faults(func(err error) *Finding {
		if !errors.Is(err, secrets.ErrNoKey) {
			return nil
		}
		// The last line is the remedy for the kinds of keys that the file has.
		lines := strings.Split(err.Error(), "\n")
		return &Finding{
			Message:  "a SOPS file cannot be decrypted",
			Evidence: lines[:len(lines)-1],
			Fix:      lines[len(lines)-1],
		}
	})
}

func storeAccess(s *snapshot) []Finding {
	return s.faults(func(err error) *Finding {
		if !errors.Is(err, refs.ErrUnavailable) || errors.Is(err, secrets.ErrNoKey) {
			return nil
		}
		fix := "correct the reference, or the access to its store"
		if i := strings.LastIndex(err.Error(), "; "); i >= 0 { // a store's own words come before our remedy
			fix = err.Error()[i+2:]
		}
		return &Finding{Message: "a secret cannot be fetched", Evidence: []string{err.Error()}, Fix: fix}
	})
}

func inputInvalid(s *snapshot) []Finding {
	return s.faults(func(err error) *Finding {
		if errors.Is(err, secrets.ErrNoKey) || errors.Is(err, refs.ErrUnavailable) {
			return nil
		}
		return &Finding{
			Message:  "its inputs cannot be loaded",
			Evidence: []string{err.Error()},
			Fix:      inputFix(err, "correct the file that is named"),
		}
	})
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

func planFailed(s *snapshot, t Target) *Finding {
	if t.Step == nil {
		return nil
	}
	// What RBAC refuses is for the rules on permissions, which say how to allow it.
	lines := slices.DeleteFunc(strings.Split(t.Step.Error, "\n"), func(line string) bool {
		return line == "" || slices.ContainsFunc(s.denied, func(a access) bool {
			return strings.Contains(line, fmt.Sprintf("cannot %s resource %q", a.Verb, a.Resource))
		})
	})
	if len(lines) == 0 {
		return nil
	}
	return &Finding{
		Message:  "it cannot be planned, so apply would fail",
		Evidence: []string{strings.Join(lines, "\n")},
		Fix: steps(
			fmt.Sprintf("correct its chart or values (%s), until this passes:", t.Position),
			s.keelson("diff", t.Target),
		),
	}
}
