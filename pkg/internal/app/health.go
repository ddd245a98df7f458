package app

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/keelson/keelson/pkg/health"
	"github.com/keelson/keelson/pkg/internal/argocd"
	"github.com/keelson/keelson/pkg/internal/bundles"
	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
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
func (s *session) loadChecks(ctx context.Context, refs []model.BundleRef) (*checks, error) {
	return s.checks.Do(fmt.Sprintf("%#v", refs), func() (*checks, error) {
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

// withHealth gives an input its checker, and its target the bundles' ignore rules.
func (s *session) withHealth(ctx context.Context, input *plan.Input) error {
	options := &input.Target.Options
	loaded, err := s.loadChecks(ctx, options.Bundles)
	input.Health = loaded.checker
	for _, bundle := range loaded.bundles {
		input.Ignore = slices.Concat(input.Ignore, argocd.IgnoreRules(bundle))
	}
	return err
}

// compileArgoCD lays what `argocd:` compiles to over a release's values.
func (s *session) compileArgoCD(ctx context.Context, target *model.Target, defaults map[string]any, own *state.Values) error {
	config := target.Options.ArgoCD
	if config == nil {
		return nil
	}
	loaded, err := s.loadChecks(ctx, config.Bundles)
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

// openIfAny returns no session where there is no state file, and none was asked for.
func (a *App) openIfAny(ctx context.Context) (*session, error) {
	s, err := a.open(ctx, state.Options{Keyless: true})
	if errors.Is(err, state.ErrNoState) && a.File == "" {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return s, s.problems.Err()
}

// BundleRefs returns the bundles that the state lists. Without a state there are none.
func (a *App) BundleRefs(ctx context.Context) (refs []bundles.Ref, err error) {
	s, err := a.openIfAny(ctx)
	if s == nil || err != nil {
		return nil, err
	}
	for _, ref := range s.state.Bundles {
		refs = append(refs, bundleRef(ref))
	}
	return refs, nil
}
