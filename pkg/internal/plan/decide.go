package plan

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
)

// decide gives the release its action, from the records alone.
func (b *builder) decide(ctx context.Context) error {
	if b.renderErr != nil {
		if b.Action = model.ActionInstall; b.History.Exists() {
			b.Action = model.ActionUpgrade
		}
		return nil // planObjects reports it, once it is known whether a need may cure it
	}
	last := b.History.Last()
	b.guardRecord(last)
	if b.Input.Remove != "" {
		b.To, b.Reason, b.manifest = "", "not installed", &helm.Manifest{}
		if len(b.History) > 0 {
			b.Action, b.Reason, b.phase = model.ActionUninstall, b.Input.Remove, helm.Uninstall()
		}
		return nil
	}
	b.Marks.ChartDigest = helm.ShortDigest(b.Input.Chart.Digest)
	switch {
	case !b.History.Exists():
		b.write(model.ActionInstall, "not installed")
	case last.Unfinished():
		b.write(model.ActionUpgrade, fmt.Sprintf("revision %d was left %s", last.Number, last.Status))
	case last.Written && b.canRegate(ctx):
		return nil
	case last.Status != helm.Deployed:
		b.write(model.ActionUpgrade, fmt.Sprintf("revision %d is %s", last.Number, last.Status))
	default:
		return b.decideDeployed(ctx)
	}
	// A rollback that timed out has written its objects all the same.
	ours, same, err := b.oursBeneath(ctx)
	if same && b.History.Exists() && !b.overwrite() && len(b.Refusals) == 0 {
		reason := fmt.Sprintf("revision %d, which is %s, was not made by Keelson, and applying would put revision %d back over it", last.Number, last.Status, ours)
		b.refuse(b.refusal(nil, reason, "finish it with helm, or change the state", overwriteDrift))
	}
	return err
}

// canRegate plans a revision that only failed its gate as if it were deployed, if the state
// is still the same. Unless a write turns up, planObjects makes it a second try of the gate.
func (b *builder) canRegate(ctx context.Context) bool {
	last := b.applied[len(b.applied)-1]
	if same, _ := b.sameAs(ctx, last); !same || b.Planner.options.Force {
		return false
	}
	b.Regate, b.manifest = true, last.Manifest
	return true
}

// regate keeps the post hooks, which have never run: they come after the gate.
func (b *builder) regate(ctx context.Context) {
	b.Record = b.applied[len(b.applied)-1]
	b.Action, b.phase = model.ActionUpgrade, helm.Phase{Post: helm.Upgrade().Post}
	if b.FirstInstall {
		b.phase.Post = helm.Install().Post
	}
	b.Reason = fmt.Sprintf("revision %d is failed but fully written, so it is only gated again", b.Record.Number)
	b.planHooks(ctx)
}

// oursBeneath returns our last revision, if someone else's lies on top of it, and whether the
// state is still what we applied then.
func (b *builder) oursBeneath(ctx context.Context) (number int, same bool, err error) {
	for _, revision := range slices.Backward(b.History) {
		if !revision.Ours {
			continue
		}
		if revision.Number == b.History.Last().Number {
			break
		}
		record, err := b.Planner.Store.Read(ctx, revision)
		if err != nil {
			return 0, false, err
		}
		b.learnStored(record, b.History)
		same, _ = b.sameAs(ctx, record)
		return revision.Number, same, nil
	}
	return 0, false, nil
}

func (b *builder) write(action model.Action, reason string) {
	b.Action, b.Reason, b.phase = action, reason, helm.Upgrade()
	b.Adopt, b.Overridden, b.Regate, b.Marks.Repeats = false, false, false, ""
	b.Marks.ChartDigest = helm.ShortDigest(b.Input.Chart.Digest)
	if !b.repair {
		b.manifest = b.rendered.Manifest
	}
	// Until one revision has been deployed, the install hooks have not all done their work.
	if b.FirstInstall {
		b.phase = helm.Install()
		if number := b.History.Last().Number + 1; number > 1 {
			b.Marks.Repeats = fmt.Sprintf("%d-install", number)
		}
	}
}

func (b *builder) decideDeployed(ctx context.Context) error {
	force := b.Planner.options.Force
	same, unstable := b.sameAs(ctx, b.Previous)
	if same && !force {
		b.manifest, b.repair = b.Previous.Manifest, len(unstable) > 0
		b.noteUnstable(unstable)
		last := b.History.Last()
		if b.Adopt = !last.Ours || last.State != b.Marks.State || last.Cluster != b.Marks.Cluster || !reflect.DeepEqual(last.SecretPaths, b.Marks.SecretPaths); b.Adopt {
			if b.Marks.Repeats = last.Repeats; !b.Previous.MadeFrom(b.rendered) {
				b.Marks.ChartDigest = ""
			}
		}
		return nil
	}
	if !same {
		if left, err := b.leaveForeignRevision(ctx); left || err != nil {
			return err
		}
	}
	switch {
	case same:
		b.write(model.ActionUpgrade, "sync")
	case b.Previous.ChartName != b.Chart:
		b.write(model.ActionUpgrade, "the chart was "+b.Previous.ChartName)
	case b.From != b.To:
		b.write(model.ActionUpgrade, "new chart version")
	default:
		b.write(model.ActionUpgrade, "the manifest changed")
	}
	return nil
}

// leaveForeignRevision keeps what someone did with Helm itself, such as a rollback in an
// incident, for as long as the state is what we last applied.
func (b *builder) leaveForeignRevision(ctx context.Context) (bool, error) {
	ours, same, err := b.oursBeneath(ctx)
	if ours == 0 {
		return false, err
	}
	what := fmt.Sprintf("revision %d (%s), which was not made by Keelson", b.Previous.Number, b.Previous.Description())
	switch {
	case !same:
		b.note("supersedes %s, because the state has changed since revision %d", what, ours)
		return false, nil
	case b.overwrite():
		b.note("overwrites %s", what)
		return false, nil
	default:
		b.manifest, b.Overridden = b.Previous.Manifest, true
		b.Reason = "left at " + what
		b.note("it stays until the state changes, or until --overwrite-drift=%s", quote(b.id))
		return true, nil
	}
}

// guardRecord refuses a release that is someone else's, for good or for the moment.
func (b *builder) guardRecord(last helm.Revision) {
	state := b.Planner.options.State
	if b.History.Exists() && last.State != "" && state != "" && last.State != state && !b.Planner.options.Consent.TakeOwnership.Covers(b.id) {
		b.refuse(b.refusal(nil, fmt.Sprintf("the release belongs to the state named %q", last.State), "remove it from one of the states", takeOwnership))
	}
	// Our own unfinished revisions need no such patience: the Lease says whether their run is alive.
	// An uninstall rewrites the last record, whoever made that, and says in it who is at work.
	ours, started := last.Ours, last.Created
	if last.Status == helm.Uninstalling {
		ours, started = b.Input.Remove != "" || b.Abandoned.Description() == helm.BeingUninstalled, b.Abandoned.Deleted()
	}
	if age := time.Since(started); last.Unfinished() && !ours && age < b.options.Timeout {
		b.refuse(model.Refusal{
			Reason: fmt.Sprintf("revision %d is %s, and another tool may still be writing it", last.Number, last.Status),
			Remedy: fmt.Sprintf("wait for it to end; Keelson takes over in %s, when it is older than the timeout", (b.options.Timeout - age).Round(time.Second)),
		})
	}
}

func (b *builder) overwrite() bool {
	return b.options.OverwriteDrift || b.Planner.options.Consent.OverwriteDrift.Covers(b.id)
}

// prepareRecord builds the revision to store, which also checks its size.
func (b *builder) prepareRecord() (err error) {
	switch {
	case b.Action == model.ActionNone || b.Action == model.ActionUninstall || b.Record != nil:
		return nil
	case b.repair:
		b.Record, b.Marks.Repeats = b.Previous.Again(), b.Previous.Repeated()
	default:
		b.Record, err = helm.NewRecord(b.rendered)
	}
	if b.Previous != nil && b.Previous.ServerSide {
		b.note("Helm 4 applied this release server-side; it returns to client-side apply")
	}
	return err
}
