package planner

import (
	"fmt"

	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// facts are all that decides a release's action.
type facts struct {
	Source         Source
	OverwriteDrift bool
	// Unreadable is set when the history could not be read, and RenderFailed when the chart failed.
	Unreadable, RenderFailed bool

	// Last is the newest revision. Its Number is 0 if there is none.
	Last helm.Revision
	// SameAsLast is set when the source is Last, which is deployed or only failed its gate.
	SameAsLast bool
	// SameAsFailedInstall is set when the render is Last, which is an install that failed after it began to write objects.
	SameAsFailedInstall bool
	// ChangesNothing is set when the render differs from Last, which is deployed, in nothing that would be written.
	ChangesNothing bool
	// Unstable is set when the two are the same only if fields that change with each render are left out.
	Unstable bool
	// These five describe Last if it is deployed. FormerChart is empty if the chart's name is the same.
	Description    string
	FormerChart    string
	VersionChanged bool
	Downgrade      bool
	MarksDiffer    bool

	// OurLast is the last revision that Keelson made, if someone else's lies on top of it.
	OurLast       int
	SameAsOurLast bool

	// CRDsDiffer is set when the chart's crds/ must be written, and Drifted when someone else has
	// changed or deleted an object.
	CRDsDiffer, Drifted bool

	// FormerHasObjects is set when the release that this one is renamed from has some of its objects, as after a rename that failed.
	FormerHasObjects bool

	// See plan.Holding for these three.
	Held, Withheld bool
	HoldChange     plan.HoldChange
	// NoWayBack is set for a rollback that has no revision to go to.
	NoWayBack bool
}

// decision is a release's action. See plan.Step for the fields that it has too.
type decision struct {
	Action       plan.Action
	Reason, Note string

	Adopt, Regate, Overridden bool
	// KeepsStored is set when the release consists of a stored revision's objects, and not of the render's.
	KeepsStored bool
	// WouldRestore is for the guards. See guard.Record.
	WouldRestore int
}

// writesObjects reports whether objects are created, changed or deleted.
func (d decision) writesObjects() bool { return d.Action != plan.None && !d.Regate }

// repeatsStored reports whether a stored revision is written again as a new one.
func (d decision) repeatsStored() bool { return d.KeepsStored && d.writesObjects() }

func upgrade(format string, args ...any) decision {
	return decision{Action: plan.Upgrade, Reason: fmt.Sprintf(format, args...)}
}

// classify gives a release its action.
func classify(f facts) decision {
	if f.Unreadable || f.NoWayBack {
		return decision{Action: plan.None}
	}
	exists := f.Last.Number > 0 && f.Last.Status != helm.Uninstalled
	if _, onlyLooks := f.Source.(Running); onlyLooks || f.Held {
		return decision{Action: plan.None, KeepsStored: exists}
	}
	switch source := f.Source.(type) {
	case Chart:
		return classifyChart(f, exists, source.Force)
	case Revision:
		return classifyRollback(f, source.Number)
	case Nothing:
		if f.Last.Number > 0 {
			return decision{Action: plan.Uninstall, Reason: source.Reason}
		}
	}
	return decision{Action: plan.None, Reason: "not installed"}
}

func classifyRollback(f facts, to int) decision {
	d := decision{Action: plan.Upgrade, Reason: helm.RollbackDescription(to), KeepsStored: true}
	switch {
	case !f.SameAsLast || f.Drifted && f.OverwriteDrift:
	case f.Last.Written:
		d.Regate = true
		d.Note = fmt.Sprintf("revision %d is this rollback, failed but fully written, so it is only gated again", f.Last.Number)
	default:
		d.Action = plan.None
		d.Reason = fmt.Sprintf("it runs revision %d already", to)
	}
	return d
}

func classifyChart(f facts, exists, force bool) decision {
	switch {
	case f.RenderFailed && exists:
		return decision{Action: plan.Upgrade}
	case f.RenderFailed:
		return decision{Action: plan.Install}
	case !exists:
		return decision{Action: plan.Install, Reason: "not installed"}
	case f.Last.Status == helm.Uninstalling:
		return decision{Action: plan.Install, Reason: fmt.Sprintf("revision %d was left %s", f.Last.Number, f.Last.Status)}
	case f.SameAsLast && !force:
		return classifyUnchanged(f)
	case f.ChangesNothing:
		d := classifyUnchanged(f)
		d.Note = fmt.Sprintf("the manifest differs from that of revision %d, but no object would change", f.Last.Number)
		return d
	case f.Last.Status == helm.Deployed:
		return classifyDeployed(f)
	}
	d := upgrade("revision %d is %s", f.Last.Number, f.Last.Status)
	if f.Last.Unfinished() {
		d = upgrade("revision %d was left %s", f.Last.Number, f.Last.Status)
	}
	d.KeepsStored = f.SameAsFailedInstall // it is finished as it was begun, generated passwords and all
	if f.SameAsOurLast {
		d.WouldRestore = f.OurLast
	}
	return d
}

// classifyUnchanged is for a render that is the newest revision.
func classifyUnchanged(f facts) decision {
	var d decision
	switch {
	case f.CRDsDiffer:
		d = upgrade("the chart's crds/ differ from the cluster's")
	case f.FormerHasObjects:
		d = upgrade("it takes its objects back")
	case f.Drifted && f.OverwriteDrift:
		d = upgrade("overwriting drift")
	case f.Last.Written:
		d = upgrade("revision %d is failed but fully written, so it is only gated again", f.Last.Number)
		d.Regate = true
		d.KeepsStored = true
		return d
	default:
		return decision{Action: plan.None, Adopt: f.MarksDiffer, KeepsStored: true}
	}
	// A repair must not replace generated passwords, so it writes the stored ones.
	d.KeepsStored = f.Unstable
	return d
}

// classifyDeployed is for a deployed revision that differs from the render, or that sync writes again.
func classifyDeployed(f facts) decision {
	var d decision
	switch {
	case f.SameAsLast:
		d = upgrade("sync")
	case f.FormerChart != "":
		d = upgrade("the chart was %s", f.FormerChart)
	case f.Downgrade:
		d = upgrade("a downgrade to an older chart version")
	case f.VersionChanged:
		d = upgrade("new chart version")
	default:
		d = upgrade("the manifest changed")
	}
	// What someone did with Helm itself, such as a rollback in an incident, stays for as long as the
	// state is what Keelson last applied.
	foreign := fmt.Sprintf("revision %d (%s), which was not made by Keelson", f.Last.Number, f.Description)
	switch {
	case f.OurLast == 0:
	case !f.SameAsOurLast:
		d.Note = fmt.Sprintf("supersedes %s, because the state has changed since revision %d", foreign, f.OurLast)
	case f.OverwriteDrift:
		d.Note = "overwrites " + foreign
	default:
		return decision{Action: plan.None, Reason: "left at " + foreign, Overridden: true, KeepsStored: true}
	}
	return d
}
