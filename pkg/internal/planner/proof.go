package planner

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
)

// A proof lets a later plan take the short way: see recall.go. It records only what a full plan has seen.

// WantsProof reports whether a run that has written to the release's cluster should try to leave a proof on it.
func (r *Release) WantsProof(apis *cluster.APIs) bool {
	chart, ok := r.Request.Chart()
	switch {
	case !ok || !chart.mayHaveProof() || r.rendering.render != nil && r.rendering.render.ReadsClock:
		return false
	case r.Writes() || r.NeedsLease():
		return true
	case r.rendering.proof != nil:
		return r.ReadsCluster || !slices.Equal(r.rendering.apiNames, apis.Names())
	default:
		return len(r.Objects)+len(r.Notes) == 0
	}
}

// mayHaveProof is false for a post-renderer, which may depend on anything. It is false too where a secret may be in a
// patch, since the record does not have those, and a digest of one would let the record's reader test a guess.
func (c Chart) mayHaveProof() bool {
	mayHideSecret := c.Secrets.present() && (c.Shape.Patched() || len(c.Shape.Manifests) > 0)
	return c.Shape.PostRenderer == nil && !mayHideSecret
}

// Proofs plans the requests against the cluster as it is now, and returns a proof for each that lacks one and can have one.
func (p *Planner) Proofs(ctx context.Context, requests []Request) []*helm.Proof {
	for i, request := range requests {
		chart, _ := request.Chart()
		chart.Force = false
		requests[i].Source = chart
	}
	comparisons, around := p.compareTogether(ctx, requests)
	proofs := inParallel(comparisons, func(records recordsCompared) *helm.Proof {
		if records.proof != nil || !records.rendersStored() {
			return nil
		}
		s := &site{records, around(records)}
		return compareCluster(s.listening(ctx), s).newProof(ctx)
	})
	return slices.DeleteFunc(proofs, func(proof *helm.Proof) bool { return proof == nil })
}

// rendersStored reports whether the render is the deployed revision, and will be for as long as its inputs stay.
func (c recordsCompared) rendersStored() bool {
	chart, _ := c.Chart()
	if !c.isSettled() || !c.facts.SameAsLast || c.facts.Unstable || c.render.ReadsClock || chart.HasWarnings() {
		return false
	}
	// A proof must tell of no secret that the record lacks.
	return !c.hasHadSecrets() || c.previous.HasValues(chart.Values) && !c.mayLookUpBySecret()
}

// mayLookUpBySecret reports whether the name in a lookup may come from a Secret that an earlier one has read, and is not in the record.
func (c recordsCompared) mayLookUpBySecret() bool {
	if !c.masking.lookups.sawSecret() || len(c.sightings) == 0 {
		return false
	}
	isNew := func(name string) bool { return name != c.id.Namespace && !strings.Contains(c.previous.Text, name) }
	return slices.ContainsFunc(c.sightings[1:], func(seen helm.Sighting) bool { return isNew(seen.Ref.Namespace) || isNew(seen.Ref.Name) })
}

// newProof returns nil unless the plan has nothing to say, for reasons that a proof can hold.
func (c compared) newProof(ctx context.Context) *helm.Proof {
	if !c.isQuiet() || len(c.findings.warnings) > 0 {
		return nil
	}
	proof := &helm.Proof{
		Inputs:     c.digestOf(c.render.Input),
		Lookups:    c.sightings,
		ValuesRead: c.readsAllValues(classify(c.facts)),
		Record:     c.previous.Outlined(),
		CRDs:       helm.Outlines(c.render.CRDs),
	}
	if c.hasHadSecrets() {
		known := c.knownRevision(ctx, c.previous)
		if known.noTwin != nil {
			return nil
		}
		proof.Record.Hidden = helm.NewHidden(known.hidden)
	}
	for _, o := range slices.Concat(c.crds, c.standing) {
		switch {
		case !o.Ref.IsCRD() && !slices.Contains(c.crds, o):
		// What is under crds/ is not recorded, and the effects of ignore rules are judged by whole objects.
		case !o.Ref.IsCRD() || o.Live == nil || o.yields || len(diff.RulesFor(c.options.IgnoreDifferences, o.Ref)) > 0:
			return nil
		default:
			proof.Live = append(proof.Live, helm.Object{Ref: o.Ref, Body: cluster.Outline(o.Live)})
		}
	}
	return proof
}

// digestOf stands for all that decides a render, and how its CRDs compare with the cluster's.
func (s *scope) digestOf(input helm.Input) string {
	chart, _ := s.Chart()
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode([]any{ // these have only texts
		s.planner.options.Build, runtime.Version(), helm.Version(model.Helm3), helm.Version(model.Helm4),
		input.Digest(), s.options.CRDs, s.options.IgnoreDifferences, s.Ignore, chart.Secrets.present(), s.masking.paths,
	})
	return fmt.Sprintf("%x", hash.Sum(nil))
}
