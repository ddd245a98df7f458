package app

import (
	"context"

	"github.com/keelson/keelson/pkg/health"
	"github.com/keelson/keelson/pkg/internal/branch"
	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
)

// digest identifies all that a target is made from. See branch.Inputs.
func (w *workspace) digest(ctx context.Context, target *model.Target) (string, error) {
	if target.Disabled {
		return "disabled", nil
	}
	if !target.Installed {
		return branch.Inputs{}.Digest()
	}
	chart, chartErr := w.ownChartIdentity(ctx, target)
	dependencies, dependenciesErr := w.dependencyIdentities(ctx, target)
	own, bundlesErr := w.ownBundles(ctx, target.Options)
	fingerprint, valuesErr := w.state.Fingerprint(ctx, target)
	if err := errlist.Join(chartErr, dependenciesErr, bundlesErr, valuesErr); err != nil {
		return "", err
	}
	return branch.Inputs{
		Installed:    true,
		Needs:        target.Needs,
		RenamedFrom:  target.RenamedFrom,
		Options:      target.Options,
		Chart:        chart,
		Dependencies: dependencies,
		Bundles:      own,
		Shape:        fingerprint.Shape,
		Hooks:        fingerprint.Hooks,
		Values:       fingerprint.Values,
		Ciphertexts:  fingerprint.Ciphertexts,
		Templates:    fingerprint.Templates,
		StateValues:  fingerprint.StateValues,
	}.Digest()
}

func (w *workspace) ownChartIdentity(ctx context.Context, target *model.Target) (branch.ChartIdentity, error) {
	ref, _, err := w.state.Chart(target)
	if err != nil {
		return branch.ChartIdentity{}, err
	}
	return w.chartIdentity(ctx, target, ref)
}

func (w *workspace) dependencyIdentities(ctx context.Context, target *model.Target) (identities []branch.ChartIdentity, err error) {
	dependencies, err := w.state.Dependencies(target)
	if err != nil {
		return nil, err
	}
	for _, dependency := range dependencies {
		identity, err := w.chartIdentity(ctx, target, dependency.Chart)
		if err != nil {
			return nil, err
		}
		identity.Alias = dependency.Alias
		identities = append(identities, identity)
	}
	return identities, nil
}

// chartIdentity downloads no remote chart: its address and its entry in the lock stand for it.
func (w *workspace) chartIdentity(ctx context.Context, target *model.Target, ref model.ChartRef) (branch.ChartIdentity, error) {
	if ref.Source == model.ChartLocal {
		chart, err := w.storeOf(target).Get(ctx, ref)
		if err != nil {
			return branch.ChartIdentity{}, err
		}
		return branch.ChartIdentity{Digest: chart.Digest}, nil
	}
	version, digest, err := w.lockOf(target).Pin(ref)
	if ref.Devel && version == "" {
		version = "devel"
	}
	return branch.ChartIdentity{Repository: ref.Repository.URL, Location: ref.Location, Version: version, Digest: digest}, err
}

// ownBundles are the bundles of a target that are not shipped with Keelson.
func (w *workspace) ownBundles(ctx context.Context, options model.Options) (own []*health.Bundle, err error) {
	lists := [][]model.BundleRef{options.Bundles}
	if options.ArgoCD != nil {
		lists = append(lists, options.ArgoCD.Bundles)
	}
	for _, refs := range lists {
		// The name stands for a shipped bundle, so that a new Keelson does not end every claim.
		loaded, err := w.loadChecks(ctx, filter(refs, func(ref model.BundleRef) bool { return ref.Dir != "" }))
		if err != nil {
			return nil, err
		}
		own = append(own, loaded.bundles...)
	}
	return own, nil
}
