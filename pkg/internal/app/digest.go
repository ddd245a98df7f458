package app

import (
	"context"
	"slices"

	"github.com/keelson/keelson/pkg/health"
	"github.com/keelson/keelson/pkg/internal/branch"
	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
)

func (s *session) digest(ctx context.Context, target *model.Target) (string, error) {
	if target.Disabled {
		return "disabled", nil
	}
	if !target.Installed {
		return branch.Inputs{}.Digest()
	}
	chart, dependencies, chartErr := s.chartIdentities(ctx, target)
	bundles, bundlesErr := s.ownBundles(ctx, target.Options)
	values, valuesErr := s.state.Fingerprint(ctx, target)
	if err := errlist.Join(chartErr, bundlesErr, valuesErr); err != nil {
		return "", err
	}
	return branch.Inputs{
		Installed: true, Needs: target.Needs, Options: target.Options,
		Chart: chart, Dependencies: dependencies, Bundles: bundles, Shape: values.Shape, Hooks: values.Hooks,
		Values: values.Values, Ciphertexts: values.Ciphertexts, Templates: values.Templates, StateValues: values.StateValues,
	}.Digest()
}

func (s *session) chartIdentities(ctx context.Context, target *model.Target) (own branch.ChartIdentity, added []branch.ChartIdentity, err error) {
	ref, _, err := s.state.Chart(target)
	if err == nil {
		own, err = s.chartIdentity(ctx, target, ref)
	}
	dependencies, dependenciesErr := s.state.Dependencies(target)
	for _, dependency := range dependencies {
		identity, identityErr := s.chartIdentity(ctx, target, dependency.Chart)
		identity.Alias = dependency.Alias
		added, err = append(added, identity), errlist.Join(err, identityErr)
	}
	return own, added, errlist.Join(err, dependenciesErr)
}

// chartIdentity downloads no remote chart: its address and its entry in the lock stand for it.
func (s *session) chartIdentity(ctx context.Context, target *model.Target, ref model.ChartRef) (_ branch.ChartIdentity, err error) {
	if ref.Source == model.ChartLocal {
		chart, err := s.storeOf(target).Get(ctx, ref)
		if err != nil {
			return branch.ChartIdentity{}, err
		}
		return branch.ChartIdentity{Digest: chart.Digest}, nil
	}
	identity := branch.ChartIdentity{Repository: ref.Repository.URL, Location: ref.Location}
	if identity.Version, identity.Digest, err = s.lockOf(target).Pin(ref); ref.Devel && identity.Version == "" {
		identity.Version = "devel"
	}
	return identity, err
}

// ownBundles are the bundles of a target that are not shipped with Keelson.
func (s *session) ownBundles(ctx context.Context, options model.Options) (bundles []*health.Bundle, err error) {
	lists := [][]model.BundleRef{options.Bundles}
	if options.ArgoCD != nil {
		lists = append(lists, options.ArgoCD.Bundles)
	}
	for _, refs := range lists {
		// The name stands for a shipped bundle, so that a new Keelson does not end every claim.
		loaded, err := s.loadChecks(ctx, slices.DeleteFunc(slices.Clone(refs), func(ref model.BundleRef) bool { return ref.Dir == "" }))
		if err != nil {
			return nil, err
		}
		bundles = append(bundles, loaded.bundles...)
	}
	return bundles, nil
}
