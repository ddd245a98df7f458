package planner

import (
	"time"

	"github.com/keelson/keelson/pkg/internal/guard"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// forGuards returns what was observed and planned, as the guards take it.
func (p planned) forGuards() guard.Release {
	release := guard.Release{
		Consent:       p.consent,
		Action:        p.decision.Action,
		Undoing:       p.Undoes != nil,
		Record:        p.recordForGuards(),
		StoredObjects: len(p.past.order),
		UnselectedErr: p.unselectedErr,
		Duplicates:    p.findDuplicates(),
	}
	if source, ok := p.rollback(); ok {
		release.RolledBackBy = source.Hold.By
	}
	if nothing, ok := p.Source.(Nothing); ok {
		release.Prune = nothing.Prune
	}
	for _, o := range p.contents.all() {
		if o.duplicate != nil {
			release.Duplicates = append(release.Duplicates, *o.duplicate)
		}
		switch {
		case o.changes():
			release.Objects = append(release.Objects, p.objectForGuards(o))
		case o.owner != nil:
			release.Objects = append(release.Objects, guard.Object{Ref: o.Ref, Owner: o.owner})
		}
	}
	return release
}

func (p planned) objectForGuards(o *Object) guard.Object {
	object := guard.Object{
		Ref:           o.Ref,
		Change:        o.Change,
		Body:          o.Body,
		Live:          o.Live,
		Result:        o.result,
		Protected:     p.protects(o.Ref),
		Immutable:     o.immutable,
		Edits:         o.edits,
		DeletedByHand: o.deletedByHand,
		Owner:         o.owner,
		MountedBy:     o.mountedBy,
		PodsErr:       o.podsErr,
		Dependents:    o.dependents,
		Dropped:       o.dropped,
		LossErr:       o.lossErr,
		Downgrade:     o.downgrade,
		Generated:     o.generated,
	}
	if o.rerunHook {
		object.RerunHook = o.hook
	}
	return object
}

func (p planned) recordForGuards() guard.Record {
	last := p.history.Last()
	record := guard.Record{Number: last.Number, Status: string(last.Status), WouldRestore: p.decision.WouldRestore}
	record.LaterCommit, record.Commit = p.laterCommit()
	record.NoWayBack = p.noWayBack
	if p.facts.HoldChange != plan.HoldEnds {
		record.Hold = p.history.Hold()
	}
	if ours := p.planner.options.State; p.history.Exists() && ours != "" && last.State != ours {
		record.OtherState = last.State
	}
	// If Keelson left the revision unfinished, the Lease says whether that run is alive. An uninstall
	// rewrites the last record, whoever made that, and says in it who is at work.
	byKeelson, started := last.Ours, last.Created
	if last.Status == helm.Uninstalling && p.abandoned != nil {
		byKeelson = p.Removes() || p.abandoned.Description() == helm.BeingUninstalled
		started = p.abandoned.Deleted()
	}
	if last.Unfinished() && !byKeelson {
		record.OtherToolBusyFor = max(0, p.options.Timeout-time.Since(started))
	}
	return record
}
