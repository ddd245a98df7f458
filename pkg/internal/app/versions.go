package app

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/keelson/keelson/pkg/internal/branch"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/state"
)

// history reads other versions of the state. It renders no chart, and needs no key unless a secret
// decides which releases there are.
func (w *workspace) history(ctx context.Context) *branch.History {
	needsKey := sync.OnceValue(func() bool { return w.hiddenWithoutKey(ctx) })
	return branch.NewHistory(ctx, w.state, func(ctx context.Context, checkout branch.Checkout) (branch.Version, error) {
		if w.Text != nil {
			return nil, errors.New("a state from standard input has no history; name its file with -f")
		}
		return w.readVersion(ctx, checkout, needsKey())
	})
}

// reader returns the settings for reading another copy of the state, whole and in silence.
func (a *App) reader(file string, overrides state.Overrides) *App {
	reader := *a
	reader.File = file
	reader.Overrides = overrides
	reader.Selection = state.Selection{}
	reader.ChangedSince = ""
	reader.Warn = func(string) {}
	return &reader
}

// hiddenWithoutKey reports whether placeholders lose a release that the real secrets install.
func (w *workspace) hiddenWithoutKey(ctx context.Context) bool {
	keyless, err := w.reader(w.state.Path, w.state.Overrides).open(ctx, state.Options{Keyless: true})
	if err != nil {
		return false // reading the work tree reports it
	}
	visible := map[model.ID]bool{}
	for _, target := range keyless.state.Targets {
		visible[target.ID] = target.Installed
	}
	return slices.ContainsFunc(w.state.Targets, func(target *model.Target) bool { return target.Installed && !visible[target.ID] })
}

// readVersion returns the selected targets as a checkout has them, and those that have left the state since.
func (w *workspace) readVersion(ctx context.Context, checkout branch.Checkout, withKey bool) (branch.Version, error) {
	reader := w.reader(checkout.File, checkout.Overrides)
	// A branch may have the key of the one environment that it writes to, and no other.
	if withKey && len(w.state.Environments) == 1 {
		reader.Environment = w.state.Environments[0]
	}
	other, err := reader.openSound(ctx, state.Options{Keyless: !withKey, NoFetch: !w.state.Fetches(), Dir: checkout.Dir})
	_, noEnvironment := errors.AsType[*state.NoMatchError](err)
	if other == nil && (noEnvironment || errors.Is(err, state.ErrNoState)) {
		return branch.Version{}, nil
	}
	if err != nil {
		return nil, err
	}

	skip := map[model.ID]bool{}
	for _, target := range w.state.All() {
		skip[target.ID] = true
	}
	for _, target := range w.selected.Targets {
		skip[target.ID] = false
	}
	targets := filter(other.state.All(), func(target *model.Target) bool {
		wanted := !skip[target.ID]
		skip[target.ID] = true // two environments may declare it
		return wanted
	})
	digests, _ := mapTargets(w.App, targets, func(target *model.Target) (string, error) {
		digest, err := other.digest(ctx, target)
		if err != nil { // a selected target's errors show when it is loaded
			digest = "unreadable at " + checkout.Commit
		}
		return digest, nil
	})
	version := branch.Version{}
	for i, target := range targets {
		version[target.ID] = branch.Declaration{Inputs: digests[i], Environment: target.Environment}
	}
	return version, ctx.Err()
}
