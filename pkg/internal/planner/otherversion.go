package planner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
)

// Yield is what a release's chart gives for one version of Kubernetes. It is not masked: see Release.Mask.
type Yield struct {
	// Manifest is empty for a release that is to be uninstalled, and nil if there is no render.
	Manifest *helm.Manifest
	// CRDs are the objects under crds/, unless the release skips those.
	CRDs []helm.Object
	// Failure is why the chart does not render, and Obstacle why it was not tried.
	Failure, Obstacle error
}

// Outlook is a release's output for its cluster as it is, and as it would be at another version of Kubernetes.
type Outlook struct {
	Now, Then Yield
	// Requires is the chart's kubeVersion, if that excludes the other version.
	Requires string
}

// Foresee renders planned releases again, together, for a cluster that serves other APIs.
func (p *Planner) Foresee(ctx context.Context, releases []*Release, apis *cluster.APIs) []Outlook {
	observations := inParallel(releases, func(release *Release) rendered {
		s := p.newScope(release.Request)
		s.masking = release.masking
		return rendered{observed: observe(ctx, s)}
	})
	renders, crds := renderTogether(ctx, observations, apis)
	outlooks := inParallel(renders, func(then rendered) Outlook {
		if then.render != nil && then.readsCluster {
			then.renderErr = then.lookupOfRemoved(ctx, apis.With(crds))
		}
		outlook := Outlook{Then: then.yield(ctx)}
		if chart, ok := then.Chart(); ok {
			outlook.Requires = helm.UnmetKubeVersion(chart.Chart, then.options.HelmVersion, apis.Version)
		}
		return outlook
	})
	for i, release := range releases {
		outlooks[i].Now = rendered{observations[i].observed, release.rendering}.yield(ctx)
	}
	return outlooks
}

// lookupOfRemoved returns the error that Helm gives a chart which looks up an API version that is gone.
// The render has not met it, because the cluster still answers.
func (r rendered) lookupOfRemoved(ctx context.Context, apis *cluster.APIs) error {
	var gone atomic.Pointer[model.Ref]
	_, _ = r.renderWith(ctx, func(input *helm.Input) { // it has rendered once
		lookup := input.Lookup
		input.Lookup = func(ref model.Ref) (map[string]any, error) {
			if !apis.HasVersion(ref.APIVersion) && r.planner.client.APIs().HasVersion(ref.APIVersion) {
				gone.CompareAndSwap(nil, &ref)
			}
			return lookup(ref)
		}
	})
	if ref := gone.Load(); ref != nil {
		return fmt.Errorf("the chart calls lookup for %s in %s, which will not be served", ref.Kind, ref.APIVersion)
	}
	return nil
}

// yield also tells the release's filter which names in the render depend on a secret.
func (r rendered) yield(ctx context.Context) Yield {
	switch {
	case r.Removes():
		return Yield{Manifest: &helm.Manifest{}}
	case r.renderErr != nil:
		return Yield{Failure: r.renderErr}
	case r.findings.failed():
		return Yield{Obstacle: errors.New(strings.Join(r.findings.errors, "\n"))}
	case r.render == nil:
		return Yield{Obstacle: errors.New("its chart was not rendered, since a rollback is unfinished or its records were not read")}
	}
	r.masking.filter.Add(r.knownRender(ctx, r.render.Manifest, r.render.CRDs).names()...)
	out := Yield{Manifest: r.render.Manifest}
	if r.options.CRDs != model.CRDsSkip {
		out.CRDs = slices.Clone(r.render.CRDs)
	}
	return out
}
