package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/keelson/keelson/pkg/health"
	"github.com/keelson/keelson/pkg/internal/argocd"
	"github.com/keelson/keelson/pkg/internal/bundles"
	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/state"
)

// checks are a list of bundles, loaded.
type checks struct {
	bundles []*health.Bundle
	checker *health.Checker
}

func bundleRef(ref model.BundleRef) bundles.Ref {
	return bundles.Ref{Name: ref.Name, Dir: ref.Dir, Groups: ref.Groups, OpenLibs: ref.OpenLibs}
}

func orShipped(refs []model.BundleRef) []model.BundleRef {
	if len(refs) == 0 {
		for _, name := range bundles.Shipped() {
			refs = append(refs, model.BundleRef{Name: name})
		}
	}
	return refs
}

// loadChecks loads and checks a list of bundles once, however many targets use it.
func (w *workspace) loadChecks(ctx context.Context, refs []model.BundleRef) (*checks, error) {
	return w.checks.Do(fmt.Sprintf("%#v", refs), func() (*checks, error) {
		loaded := &checks{}
		var problems errlist.List
		for _, ref := range refs {
			bundle, err := bundles.LoadChecked(ctx, bundleRef(ref))
			for _, err := range errlist.Split(err) {
				problems.Add(ref.Position.Errorf("%w", err))
			}
			if bundle != nil {
				loaded.bundles = append(loaded.bundles, bundle)
			}
		}
		var err error
		loaded.checker, err = health.NewChecker(loaded.bundles...)
		for _, err := range errlist.Split(err) {
			problems.Add(refs[0].Position.Errorf("%w", err))
		}
		return loaded, problems.Err()
	})
}

// compileArgoCD lays what `argocd:` compiles to over a release's values.
func (w *workspace) compileArgoCD(ctx context.Context, target *model.Target, defaults map[string]any, own *state.Values) error {
	config := target.Options.ArgoCD
	if config == nil {
		return nil
	}
	loaded, err := w.loadChecks(ctx, config.Bundles)
	if err != nil {
		return err
	}
	layer, err := argocd.Values(loaded.bundles, *config, defaults, &own.Stack)
	var problems errlist.List
	for _, err := range errlist.Split(err) {
		problems.Add(config.Position.Errorf("%w", err))
	}
	if err == nil {
		own.Add(layer)
	}
	return problems.Err()
}

// openIfAny returns no workspace where there is no state file, and none was asked for.
func (a *App) openIfAny(ctx context.Context) (*workspace, error) {
	w, err := a.openSound(ctx, state.Options{Keyless: true})
	if errors.Is(err, state.ErrNoState) && a.File == "" {
		return nil, nil
	}
	return w, err
}

// BundleRefs returns the bundles that the state lists. Without a state there are none.
func (a *App) BundleRefs(ctx context.Context) (refs []bundles.Ref, err error) {
	w, err := a.openIfAny(ctx)
	if w == nil || err != nil {
		return nil, err
	}
	for _, ref := range w.state.Bundles {
		refs = append(refs, bundleRef(ref))
	}
	return refs, nil
}
