// Package planner works out what a run would do to each target, against the live cluster. It writes
// nothing: besides reads, its only requests are dry runs.
//
// A request passes through stages, and each takes the value that the one before it returned:
//
//	observe         reads the release's history
//	render          renders the chart
//	compareRecords  compares the render with the stored revisions
//	compareCluster  compares crds/ and the stored objects with the live ones
//	classify        picks the action, which nothing changes afterwards
//	planWrites      plans each write, and tries it in a dry run
//	guard.Check     finds the refusals
//	present         makes the masked step
//
// For a release whose record proves that nothing has changed, recall takes the place of the first three.
package planner

import (
	"context"
	"slices"
	"sync"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/guard"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/memo"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/redact"
)

// Options are the same for all clusters of a run.
type Options struct {
	// State is the state's name.
	State   string
	Consent model.Consent
	// NeedsWriteAccess makes a missing permission to write an error. A diff can do without it.
	NeedsWriteAccess bool
	Display          Display
	Keys             Keys
	// Build names this Keelson, which trusts no other's proofs. With NoProofs it trusts none, and plans every target in full.
	Build    string
	NoProofs bool

	Engine   *helm.Engine
	Redactor *redact.Redactor
	// Declared returns the state's targets on a cluster, selected or not.
	Declared func(cluster string) []*model.Target
	// Unselected loads a target that is not selected, to see whether an object has moved there.
	// It is nil in a rollback, which has no charts, and goes by the owner that a live object names.
	Unselected func(ctx context.Context, target *model.Target) (Request, error)
	// Checkout compares the run's commit with a release's stamps, and Uncommitted reports whether a target's inputs
	// differ from that commit's. Both run git, so they are asked only where the answer matters.
	Checkout    func(stamps []*model.Stamp) Checkout
	Uncommitted func(model.ID) bool
	// FromFlags is set if values or a chart come from the command line, so that no commit describes the inputs.
	FromFlags bool
}

// Planner plans the targets of one cluster for one run.
type Planner struct {
	client  *cluster.Client
	store   *helm.Store
	options Options

	// selected and unselected say what the cluster's targets render. Plan sets them.
	selected   *catalog
	unselected func() (*catalog, error)

	knownCRDs     sync.Map
	dryRuns       dryRunCache
	namespaceUIDs memo.Map[string, string]
}

// New returns a planner for a connected client.
func New(client *cluster.Client, store *helm.Store, options Options) *Planner {
	return &Planner{
		client:     client,
		store:      store,
		options:    options,
		selected:   newCatalog(nil),
		unselected: func() (*catalog, error) { return newCatalog(nil), nil },
	}
}

// ReadOnly reports whether the cluster refused dry runs for want of permission.
func (p *Planner) ReadOnly() bool { return p.dryRuns.denied.Load() }

// Plan plans the requests together, since each may use the CRDs, namespaces or objects of another.
// A target that cannot be planned has its Error set.
func (p *Planner) Plan(ctx context.Context, requests []Request) []*Release {
	comparisons, around := p.compareTogether(ctx, requests)
	return inParallel(comparisons, func(c recordsCompared) *Release { return finish(ctx, c, around(c)) })
}

// compareTogether runs the stages up to compareRecords, and returns how each target will find the cluster.
func (p *Planner) compareTogether(ctx context.Context, requests []Request) ([]recordsCompared, func(recordsCompared) surroundings) {
	served := p.client.APIs()
	definitions := p.newDefinitions(ctx)
	renders := inParallel(requests, func(request Request) rendered { return begin(ctx, p.newScope(request), served, definitions) })
	renders, crds := renderTogether(ctx, renders, served)
	comparisons := inParallel(renders, func(r rendered) recordsCompared { return compareRecords(ctx, r) })

	apis := served.With(crds)
	p.selected = catalogOf(comparisons, crds, apis)
	// Two copies of an object must be compared whole, and a proof has only outlines of CRDs.
	isShared := func(c recordsCompared) bool { return c.proof != nil && p.selected.sharing[c.id] }
	if slices.ContainsFunc(comparisons, isShared) {
		comparisons = inParallel(comparisons, func(c recordsCompared) recordsCompared {
			if isShared(c) {
				return c.compareInFull(ctx, apis)
			}
			return c
		})
		p.selected = catalogOf(comparisons, crds, apis)
	}
	if p.options.Unselected != nil {
		p.unselected = sync.OnceValues(func() (*catalog, error) { return p.catalogUnselected(ctx) })
	}

	prefetch := newPrefetcher(definitions, apis, renders...)
	return comparisons, func(c recordsCompared) surroundings {
		return surroundings{apis: apis, get: prefetch.get, upcoming: p.selected.upcomingFor(c.Request)}
	}
}

// Replan plans a release again when its turn has come. By then everything that it needs is there.
func (p *Planner) Replan(ctx context.Context, earlier *Release) *Release {
	s := p.newScope(earlier.Request)
	s.earlier = earlier
	s.masking = earlier.masking
	if earlier.Provisional {
		_, err := p.client.Refresh(ctx)
		s.findings.fail(err)
	}
	apis := p.client.APIs().With(p.selected.crds)
	r := renderAgain(ctx, observe(ctx, s), apis)
	around := p.asItIs(apis)
	around.get = newPrefetcher(p.newDefinitions(ctx), apis, r).get
	release := finish(ctx, compareRecords(ctx, r), around)
	release.Provisional = earlier.Provisional
	release.Dependencies = earlier.Dependencies
	release.Claiming = earlier.Claiming
	return release
}

// Undo plans the way back from a release that failed: to its last deployed revision or, if it has
// none, to no release.
func (p *Planner) Undo(ctx context.Context, failed *Release) *Release {
	if failed.FirstInstall {
		return p.planAsItIs(ctx, failed.undoing(Nothing{Reason: "the install failed"}))
	}
	return p.planAsItIs(ctx, failed.undoing(Revision{Number: failed.Previous.Number}))
}

// planAsItIs plans a request that has no chart, on its own.
func (p *Planner) planAsItIs(ctx context.Context, request Request) *Release {
	r := rendered{observed: observe(ctx, p.newScope(request))}
	return finish(ctx, compareRecords(ctx, r), p.asItIs(p.client.APIs()))
}

// asItIs returns the cluster as it is, with nothing more to come.
func (p *Planner) asItIs(apis *cluster.APIs) surroundings {
	return surroundings{apis: apis, get: p.client.Get, upcoming: upcoming{targets: newCatalog(nil)}}
}

// finish runs the stages that need the other targets' renders.
func finish(ctx context.Context, records recordsCompared, around surroundings) *Release {
	s := &site{records, around}
	ctx = s.listening(ctx)
	s.hideNames(ctx)
	compared := compareCluster(ctx, s)
	if s.proof != nil && !compared.isQuiet() {
		return finish(ctx, records.compareInFull(ctx, around.apis), around)
	}
	planned := planWrites(ctx, compared, classify(compared.facts))
	refusals := guard.Check(planned.forGuards())
	if s.Undoes != nil {
		refusals = planned.leaveRefused(refusals)
	}
	return present(ctx, planned, refusals)
}

// listening returns the context for the target's requests, whose warnings become its own.
func (s *scope) listening(ctx context.Context) context.Context {
	ctx = cluster.WithWarnings(ctx, func(text string) { s.findings.warn("the API server warns: %s", text) })
	return cluster.WithWriteTimeout(ctx, s.options.Timeout)
}

// inParallel calls f for all items at once, and returns the results in the items' order.
func inParallel[T, R any](items []T, f func(T) R) []R {
	results := make([]R, len(items))
	var wg sync.WaitGroup
	for i, item := range items {
		wg.Go(func() { results[i] = f(item) })
	}
	wg.Wait()
	return results
}
