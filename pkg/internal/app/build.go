package app

import (
	"context"
	"errors"
	"slices"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/state"
)

// BuildOptions say how to print the state.
type BuildOptions struct{ EmbedValues, ShowSecrets bool }

// Build returns the selection as state files that need no further rendering. It is never masked.
func (a *App) Build(ctx context.Context, options BuildOptions) (string, error) {
	s, err := a.open(ctx, state.Options{})
	// A hook may make a values file, and nothing else that is printed.
	if err == nil && options.EmbedValues {
		err = s.prepare(ctx, "build", false)
	}
	if err != nil {
		return "", err
	}
	s.narrowed = s.narrowed || len(s.selected.Disabled) > 0
	if err := s.check(); err != nil {
		return "", err
	}
	targets := slices.Concat(s.selected.Targets, s.selected.Disabled)
	releases := make([]state.Built, len(targets))
	s.problems.Add(s.forEach(targets, func(i int, target *model.Target) (err error) {
		releases[i].Target = target
		if ref, _, err := s.state.Chart(target); err == nil {
			releases[i].Version, _, _ = s.lockOf(target).Pin(ref) // the declared version stands where the lock has none
		}
		if options.EmbedValues && target.Installed && !target.Disabled {
			releases[i].Values, err = s.state.Values(ctx, target)
		}
		return err
	}))
	if s.problems.Len() > 0 {
		return "", s.problems.Err()
	}
	text, secret, err := s.state.Build(ctx, releases)
	if err == nil && !options.ShowSecrets && (secret || s.Redactor.Reveals(text)) {
		return "", errors.New("the output would hold values from SOPS files or a repository's password; pass --show-secrets to print them")
	}
	return text, err
}
