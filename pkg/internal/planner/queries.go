package planner

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/guard"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

func (p *Planner) renderAlone(ctx context.Context, request Request) (rendered, error) {
	o := observe(ctx, p.newScope(request))
	if o.findings.failed() {
		return rendered{}, errors.New(o.findings.errors[0])
	}
	renders, _ := renderTogether(ctx, []rendered{{observed: o}}, p.client.APIs())
	return renders[0], renders[0].renderErr
}

// Tests plans the test hooks of a release's deployed revision, as its PreHooks.
func (p *Planner) Tests(ctx context.Context, request Request) *Release {
	o := observe(ctx, p.newScope(request))
	if !o.deployed && !o.findings.failed() {
		o.findings.fail(errors.New("it is not deployed; apply it first"))
	}
	records := recordsCompared{rendered: rendered{observed: o}}
	tests := planned{
		compared: compared{site: &site{records, p.asItIs(p.client.APIs())}},
		decision: decision{Action: plan.None},
	}
	if !o.findings.failed() {
		w := newWritePlanner(tests.compared, tests.decision)
		tests.contents.PreHooks = w.planEvent(ctx, o.previous.Manifest, helm.Test().Pre)
	}
	// A test writes no revision, so only the guards of its objects apply.
	observations := tests.forGuards()
	observations.Record = guard.Record{}
	return present(ctx, tests, guard.Check(observations))
}

// Owned is a release that carries the state's name.
type Owned struct {
	ID model.ID
	// Cluster is the name under which the cluster was known when the release was written.
	Cluster string
}

// Owned lists the cluster's releases that carry the state's name. A user who may not list Secrets
// everywhere sees only the given namespaces, and complete is false.
func (p *Planner) Owned(ctx context.Context, namespaces []string) (owned []Owned, complete bool, err error) {
	histories, err := p.store.Owned(ctx, p.options.State, "")
	complete = !cluster.Denied(err)
	if !complete {
		histories, err = p.ownedIn(ctx, namespaces)
	}
	for _, id := range slices.SortedFunc(maps.Keys(histories), model.ID.Compare) {
		owned = append(owned, Owned{ID: id, Cluster: histories[id].Last().Cluster})
	}
	return owned, complete, err
}

func (p *Planner) ownedIn(ctx context.Context, namespaces []string) (map[model.ID]helm.History, error) {
	histories := map[model.ID]helm.History{}
	for _, namespace := range namespaces {
		found, err := p.store.Owned(ctx, p.options.State, namespace)
		if err != nil && !cluster.Denied(err) {
			return nil, err
		}
		maps.Copy(histories, found)
	}
	return histories, nil
}

// IsInstalled reports whether a release exists, whoever made it.
func (p *Planner) IsInstalled(ctx context.Context, id model.ID) (bool, error) {
	history, err := p.store.History(ctx, id)
	return history.Exists(), err
}

// StillOwned reports whether a release's newest revision carries the state's name, and returns its
// chart if so. An older revision still carries the name after another state has taken the release over.
func (p *Planner) StillOwned(ctx context.Context, id model.ID) (chart string, owned bool, err error) {
	history, err := p.store.History(ctx, id)
	if err != nil || !history.Exists() || history.Last().State != p.options.State {
		return "", false, err
	}
	record, err := p.store.Read(ctx, history.Last())
	if err != nil {
		return "", false, err
	}
	return record.ChartName, true, nil
}
