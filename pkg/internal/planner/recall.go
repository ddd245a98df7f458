package planner

import (
	"context"
	"slices"

	"github.com/keelson/keelson/pkg/health"
	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// The short way takes a release's render from the proof on its record, and trusts a CRD that nobody has written since.
// Every other object is compared with the live one as in a full plan. The short way can only find that there is nothing
// to do: in any other case, the target is planned again in full.

// begin reads a request's history, and recalls its render if a proof allows that.
func begin(ctx context.Context, s *scope, apis *cluster.APIs, crds definitions) rendered {
	o := listHistory(ctx, s)
	chart, fromChart := s.Chart()
	if !fromChart || chart.Force || !chart.mayHaveProof() || s.planner.options.NoProofs || !o.isSettled() {
		return rendered{observed: o.withRecords(ctx)}
	}
	var err error
	s.fetched, err = s.planner.store.Fetch(ctx, o.history.Last())
	s.findings.fail(err)
	if err == nil {
		if r, recalled := recall(ctx, o, apis, crds); recalled {
			return r
		}
	}
	return rendered{observed: o.withRecords(ctx)}
}

// isSettled reports whether the release is deployed, with the marks that the state would give it, and is not held.
func (o observed) isSettled() bool {
	last := o.history.Last()
	return !o.findings.failed() && last.Status == helm.Deployed && last.Ours && last.Covers(o.baseMarks()) && o.history.Hold() == nil
}

func recall(ctx context.Context, o observed, apis *cluster.APIs, crds definitions) (_ rendered, recalled bool) {
	o.deployed = true
	input := o.renderInput(apis)
	input.Lookup = o.lookupIn(ctx, foreseen{apis, o.kindsMayCome(), func() []helm.Object { return nil }})
	proof := o.fetched.Proof(o.digestOf(input))
	if proof == nil || !o.definitionsStand(ctx, proof, crds) || !sightingsStand(proof.Lookups, input.Lookup) {
		return rendered{}, false
	}
	if o.hasHadSecrets() && !proof.Record.Hidden.Known() { // finding the places of the secrets takes the chart
		return rendered{}, false
	}
	if o.planner.options.Display.Advice && !proof.ValuesRead { // the warnings about the values are worded from the chart
		o.load(ctx)
	}
	chart, _ := o.Chart()
	chart.Chart = chart.Named(proof.Record.ChartName, proof.Record.ChartVersion)
	isProven := chart.Digest == input.Chart.Digest && chart.Name == proof.Record.ChartName && chart.Version == proof.Record.ChartVersion
	if o.findings.failed() || !isProven {
		return rendered{}, false
	}
	o.Source = chart
	o.previous = proof.Record
	o.applied = []*helm.Record{proof.Record}
	o.hookChanges = proof.Record.HookChanges()
	o.fetched = helm.Fetched{}
	return rendered{o, rendering{
		render:       &helm.Rendered{Manifest: proof.Record.Manifest, CRDs: proof.CRDs, Input: input},
		chartCRDs:    proof.CRDs,
		apiNames:     input.Capabilities.APIVersions,
		readsCluster: len(proof.Lookups) > 0,
		proof:        proof,
	}}, true
}

// definitionsStand reports whether the release's CRDs are as the proof saw them, and whether their outlines will do.
func (s *scope) definitionsStand(ctx context.Context, proof *helm.Proof, crds definitions) bool {
	return !slices.ContainsFunc(proof.Live, func(crd helm.Object) bool {
		version, err := crds.version(ctx, crd.Ref.Name, len(proof.Live))
		return err != nil || version != cluster.VersionOf(crd.Body) || s.Health.Check(ctx, crd.Body).By == health.ByScript
	})
}

// sightingsStand reports whether the chart's lookups would find what they found before.
func sightingsStand(sightings []helm.Sighting, lookup helm.Lookup) bool {
	return !slices.Contains(inParallel(sightings, func(seen helm.Sighting) bool {
		found, err := lookup(seen.Ref)
		return err == nil && sightingOf(seen.Ref, found) == seen
	}), false)
}

// provenDefinition returns the outline of a live CRD that the proof vouches for, or nil.
func (r rendering) provenDefinition(o *Object) map[string]any {
	if r.proof == nil || !o.Ref.IsCRD() {
		return nil
	}
	i := slices.IndexFunc(r.proof.Live, func(crd helm.Object) bool { return crd.Ref.Name == o.Ref.Name })
	if i < 0 {
		return nil
	}
	return r.proof.Live[i].Body
}

// isQuiet reports whether the plan leaves the release alone, and has no object to show.
func (c compared) isQuiet() bool {
	d := classify(c.facts)
	if d.Action != plan.None || d.Adopt || c.findings.failed() || len(c.findings.notes) > 0 || len(c.findDuplicates()) > 0 {
		return false
	}
	return !slices.ContainsFunc(slices.Concat(c.crds, c.standing), (*Object).isShown)
}

// inFull starts again with a target whose render was recalled. It leaves any other as it is.
func (r rendered) inFull(ctx context.Context) observed {
	if r.proof == nil {
		return r.observed
	}
	return observe(ctx, r.planner.newScope(r.Request))
}

// compareInFull is for a target that the short way cannot finish.
func (c recordsCompared) compareInFull(ctx context.Context, apis *cluster.APIs) recordsCompared {
	return compareRecords(ctx, render(ctx, c.inFull(ctx), apis, c.kindsMayCome()))
}
