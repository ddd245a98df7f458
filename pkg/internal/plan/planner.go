package plan

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/keelson/keelson/pkg/internal/cluster"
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
	// Force upgrades unchanged targets too.
	Force bool
	// Writing is set when the plan will be carried out, so that missing permissions are errors.
	Writing     bool
	ShowSecrets bool
	// Context is the number of unchanged lines around a change.
	Context int
	// Hide, if set, picks the objects whose lines are left out.
	Hide func(*model.Step, model.Ref) bool

	Engine   *helm.Engine
	Redactor *redact.Redactor
	// Declared returns the state's targets on a cluster, selected or not, and Unselected
	// loads one that is not selected. That is done only to see whether an object has moved.
	Declared   func(cluster string) []*model.Target
	Unselected func(ctx context.Context, target *model.Target) (Input, error)
}

// Planner plans the targets of one cluster.
type Planner struct {
	Client *cluster.Client
	Store  *helm.Store

	options Options
	// run is what the selected targets declare, and what they do about it. It does not
	// change after the first plan.
	run      *catalog
	others   func() (*catalog, error)
	dryRuns  dryRunCache
	batches  batches
	readOnly atomic.Bool
}

// New returns a planner for a connected client.
func New(client *cluster.Client, options Options) *Planner {
	return &Planner{Client: client, Store: helm.NewStore(client, options.Engine), options: options, run: newCatalog(), batches: batches{sizes: map[model.Ref]int{}}}
}

// ReadOnly reports whether the cluster refused dry runs for want of permission.
func (p *Planner) ReadOnly() bool { return p.readOnly.Load() }

// maxRenderRounds bounds CRDs that are rendered only once other CRDs are known.
const maxRenderRounds = 4

// Plan plans the inputs together, since each may use the CRDs, namespaces or objects of
// another. A target that cannot be planned has its Error set.
func (p *Planner) Plan(ctx context.Context, inputs []Input) []*Step {
	builders := make([]*builder, len(inputs))
	for i, input := range inputs {
		builders[i] = p.newBuilder(input)
	}
	p.others = sync.OnceValues(func() (*catalog, error) { return p.catalogOthers(ctx, inputs) })
	each(builders, func(b *builder) { b.try(func() error { return b.load(ctx) }) })

	// A chart must see the cluster as it will be after this run, or the next diff would differ.
	var crds []map[string]any
	for range maxRenderRounds {
		apis := p.Client.APIs().With(crds)
		each(builders, func(b *builder) { b.render(ctx, apis) })
		for _, b := range builders {
			crds = append(crds, b.definitions()...)
		}
		if apis.With(crds) == apis {
			break
		}
	}
	p.run.crds = crds
	each(builders, func(b *builder) {
		b.apis = p.Client.APIs().With(crds)
		b.try(func() error { return b.decide(ctx) })
	})
	for _, b := range builders {
		p.run.add(b)
		p.batches.expect(b)
	}
	each(builders, func(b *builder) { b.finish(ctx) })

	steps := make([]*Step, len(builders))
	for i, b := range builders {
		steps[i] = b.Step
	}
	return steps
}

func each[T any](items []T, f func(T)) {
	var wg sync.WaitGroup
	for _, item := range items {
		wg.Go(func() { f(item) })
	}
	wg.Wait()
}

// Unplanned returns the step of a target whose cluster cannot be planned at all.
func Unplanned(input Input) *Step {
	step := &Step{Input: input, secrets: redact.New(input.Secrets...)}
	step.Step = model.Step{Target: input.Target, Action: model.ActionNone, Result: model.ResultPlanned}
	if input.Chart != nil {
		step.Chart, step.To = input.Chart.Name, input.Chart.Version
	}
	return step
}

// builder is a step in the making.
type builder struct {
	*Step
	id      model.ID
	options model.Options
	apis    *cluster.APIs
	// atTurn is set when the step is planned again, just before it is written: by then
	// everything that it needs is there.
	atTurn bool
	// shown is then the step as it was first planned.
	shown *Step
	// undo is set for an atomic rollback, to the step that failed.
	undo *Step

	applied   []*helm.Record
	deployed  bool
	renderErr error
	ownCRDs   []helm.Object
	// manifest is what the release consists of after the step.
	manifest *helm.Manifest
	phase    helm.Phase
	// repair is set when the recorded manifest is the desired one, and can be applied again.
	repair bool

	// homeless has the first answer to a dry run of each kind in a namespace that is not there yet.
	homeless memo.Map[model.Ref, struct{}]

	mu   sync.Mutex
	errs []string
	// oldSecrets are those that were found in the recorded values.
	oldSecrets []string
}

func (p *Planner) newBuilder(input Input) *builder {
	b := &builder{Step: Unplanned(input), id: input.Target.ID, options: input.Target.Options, apis: p.Client.APIs()}
	b.Planner = p
	b.secrets.Public(b.id.Cluster, b.id.Namespace, b.id.Name)
	return b
}

// try runs a stage unless an earlier one has failed.
func (b *builder) try(stage func() error) {
	if len(b.errs) == 0 {
		b.fail(stage())
	}
}

func (b *builder) fail(err error) {
	if err != nil {
		b.record(&b.errs, err.Error())
	}
}

func (b *builder) note(format string, args ...any) { b.record(&b.Notes, fmt.Sprintf(format, args...)) }
func (b *builder) warn(format string, args ...any) {
	b.record(&b.Warnings, fmt.Sprintf(format, args...))
}

func (b *builder) record(list *[]string, text string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !slices.Contains(*list, text) {
		*list = append(*list, text)
	}
}

func (b *builder) refuse(refusal model.Refusal) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !slices.Contains(b.Refusals, refusal) {
		b.Refusals = append(b.Refusals, refusal)
	}
}

// restsOn marks the step provisional, and makes it wait for the target that provides something.
func (b *builder) restsOn(provider model.ID) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.Provisional = true
	if provider != b.id && !slices.Contains(b.After, provider) {
		b.After = append(b.After, provider)
	}
}

// finish plans the objects, and makes the step fit to be shown.
func (b *builder) finish(ctx context.Context) {
	b.try(func() error { return b.planObjects(ctx) })
	b.Provisional = b.Provisional || b.Input.Hooked && b.Writes()
	b.show(ctx)
}
