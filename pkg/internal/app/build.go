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
	w, err := a.open(ctx, state.Options{})
	// A hook may make a values file, and nothing else that is printed.
	if err == nil && options.EmbedValues {
		err = w.prepare(ctx, w.selected.Targets, "build")
	}
	if err != nil {
		return "", err
	}
	if err := w.checkWithDisabled(); err != nil {
		return "", err
	}
	targets := slices.Concat(w.selected.Targets, w.selected.Disabled)
	releases, err := mapTargets(a, targets, func(target *model.Target) (built state.Built, err error) {
		built.Target = target
		if ref, _, err := w.state.Chart(target); err == nil {
			built.Version, _, _ = w.lockOf(target).Pin(ref) // the declared version stands where the lock has none
		}
		if options.EmbedValues && target.Installed && !target.Disabled {
			built.Values, err = w.state.Values(ctx, target)
		}
		return built, err
	})
	if err != nil {
		return "", err
	}
	text, secret, err := w.state.Build(ctx, releases)
	if err == nil && !options.ShowSecrets && (secret || w.Redactor.Reveals(text)) {
		return "", errors.New("the output would hold secrets or a repository's password; pass --show-secrets to print them")
	}
	return text, err
}
