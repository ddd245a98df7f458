package planner

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
)

// rollback returns the request's source if that is a rollback that places a hold, which atomic's does not.
func (r Request) rollback() (source Revision, ok bool) {
	source, ok = r.Source.(Revision)
	return source, ok && source.Hold != nil
}

// GoesBack reports whether the request takes a change back.
func (r Request) GoesBack() bool {
	_, toRevision := r.Source.(Revision)
	return toRevision || r.Undoes != nil
}

// WayBack returns the request that takes back what a rollout has done to the release. It goes to the given revision, or
// for 0 to the last good one.
func (r *Release) WayBack(revision int, hold model.Hold) Request {
	request := r.undoing(Revision{Number: revision, Hold: &hold})
	if r.FirstInstall {
		request.Source = Nothing{Reason: "the rollout failed"}
	}
	return request
}

// undoing returns a request that takes back all that it can of the release's writes.
func (r *Release) undoing(source Source) Request {
	// Nothing may hold up the way back, and the server has accepted these objects before.
	target := *r.Target
	target.Options.DisableValidation = true

	request := r.Request
	request.Target = &target
	request.Source = source
	request.HasUserHooks = false
	request.Undoes = r.existingObjects()
	request.adopted = map[model.Key][]diff.Path{}
	for _, o := range r.Manifest {
		request.adopted[o.Ref.Key()] = o.adopted
	}
	request.masking = r.masking
	return request
}

// settleSource gives a rollback its revision. If an earlier run has left one unfinished, that takes the place of
// what the state asks for.
func (o *observed) settleSource(ctx context.Context) (err error) {
	source, isRollback := o.rollback()
	unfinished := o.history.UnfinishedRollback()
	switch asksForAny := isRollback && source.Number == 0 && source.At == nil; {
	case unfinished > 0 && (asksForAny || o.yieldsToHold()):
		hold := o.history.Hold()
		o.Source = Revision{Number: unfinished, Hold: hold, Resumes: !isRollback}
		o.HasUserHooks = false
		if hold.Automatic {
			o.Undoes = map[model.Key]bool{}
		}
		o.findings.note("finishes the rollback that %s began at %s", hold.By, model.Minute(hold.Since))
	case !isRollback || source.Hold.RollbackTo > 0: // it was settled when the release was first planned
	case !o.history.Exists():
		o.noWayBack = "it is not installed"
	default:
		source.Number, o.noWayBack, err = o.chooseRevision(ctx, source)
		source.Hold = o.holdFor(source.Number, *source.Hold)
		o.Source = source
	}
	return err
}

// holdFor completes the hold of a rollback to a revision. A release that runs it already keeps the hold that it has. Otherwise a
// rollback of a whole environment would replace someone's freeze with a hold that the next apply ends.
func (o observed) holdFor(number int, hold model.Hold) *model.Hold {
	hold.RollbackFrom = o.history.Last().Number
	switch earlier := o.history.Hold(); {
	case !o.runs(number):
		hold.Reason = cmp.Or(hold.Reason, "rolled back")
		hold.RollbackTo = number
		o.noteOrigin(number)
	case earlier != nil && !earlier.Unreadable && o.history.UnfinishedRollback() == 0:
		seen := hold.Seen
		hold = *earlier
		hold.Seen = seen
		o.findings.note("it keeps its hold %s", earlier)
	default:
		hold.Reason = cmp.Or(hold.Reason, "a rollback left it as it was")
	}
	return &hold
}

func (o observed) noteOrigin(number int) {
	for _, revision := range o.history {
		if stamp := revision.Stamp; revision.Number == number && stamp.ShortCommit() != "" {
			o.findings.note("revision %d is from commit %s (%s, %s)",
				number, stamp.ShortCommit(), stamp.Author, model.Minute(stamp.CommitTime))
			if stamp.FromFlags {
				o.findings.warn("revision %d also had values from the command line, which may not be in git", number)
			}
		}
	}
}

// runs reports whether the release is deployed at a revision, or at a rollback to it.
func (o observed) runs(revision int) bool {
	last := o.history.Last()
	return revision > 0 && last.Status == helm.Deployed && (last.Number == revision || o.previous.RollbackTo() == revision)
}

// chooseRevision returns the revision that a rollback goes to, or says why there is none.
func (o observed) chooseRevision(ctx context.Context, source Revision) (number int, whyNot string, err error) {
	switch last := o.history.Last(); {
	case source.Number > 0:
		return o.checkNamed(ctx, source.Number)
	case source.At != nil:
		return o.revisionAt(ctx, source.At)
	case last.Status == helm.Deployed && o.previous.RollbackTo() > 0:
		// A rollback that is run twice, or after atomic's, must not take back one change more.
		o.findings.note("revision %d is a rollback already; to go further back, name a revision or a commit with --to", last.Number)
		return last.Number, "", nil
	}
	good, err := o.findGood(ctx, func(record *helm.Record) bool {
		isCurrent := o.history.Last().Status == helm.Deployed && sameObjects(record.Objects, o.previous.Objects)
		return !isCurrent && !o.checkout().OfOtherBranch(cmp.Or(record.Confirmed, record.Stamp))
	})
	if good == nil {
		return 0, fmt.Sprintf("no revision before %d is both good and different", o.history.Last().Number), err
	}
	return good.Number, "", nil
}

func (o observed) checkNamed(ctx context.Context, number int) (_ int, whyNot string, err error) {
	i := slices.IndexFunc(o.history, func(revision helm.Revision) bool { return revision.Number == number })
	if i < 0 {
		oldest, newest := o.history[0].Number, o.history.Last().Number
		return 0, fmt.Sprintf("it has no revision %d, and its records go from %d to %d", number, oldest, newest), nil
	}
	record, err := o.readRecord(ctx, o.history[i], o.history)
	if err == nil && (!record.Succeeded() || record.SoakFailed()) {
		o.findings.warn("revision %d is not known to have worked", number)
	}
	return number, "", err
}

// findGood returns the newest good revision that matches, or nil. A revision is good if it has been deployed, has not
// failed a soak, and has not been rolled back.
func (o observed) findGood(ctx context.Context, matches func(*helm.Record) bool) (*helm.Record, error) {
	newest := o.history.Last().Number
	for _, revision := range slices.Backward(o.history) {
		if revision.Number > newest {
			continue
		}
		if revision.Status == helm.Uninstalled {
			break
		}
		record, err := o.readRecord(ctx, revision, o.history)
		if err != nil {
			return nil, err
		}
		if record.Succeeded() && !record.SoakFailed() && matches(record) {
			return record, nil
		}
		if to := record.RollbackTo(); to > 0 {
			newest = to
		}
	}
	return nil, nil
}

// Moment is a commit, as a rollback needs to know it.
type Moment struct {
	Commit string
	// Includes reports whether a revision was made from the commit, or from one before it. It fails if that cannot be told.
	Includes func(helm.History, helm.Revision) (bool, error)
}

// revisionAt returns the newest revision that was deployed from the commit or from one before it. One that has been rolled
// back, or has failed its soak, counts only for its own commit: a revert makes no revision, and must not lead back to it.
func (o observed) revisionAt(ctx context.Context, at *Moment) (number int, whyNot string, err error) {
	newestGood := o.history.Last().Number
	for _, revision := range slices.Backward(o.history) {
		record, err := o.readRecord(ctx, revision, o.history)
		if err != nil {
			return 0, "", err
		}
		isBad := revision.Number > newestGood || record.SoakFailed()
		isNamed := record.Stamp != nil && record.Stamp.Commit == at.Commit
		to := record.RollbackTo()
		if to > 0 && revision.Number <= newestGood {
			newestGood = to
		}
		// A rollback has the commit of the revision that it repeats, and stands in for it only once that is gone.
		if !record.Succeeded() || to >= o.history[0].Number || isBad && !isNamed || o.variesItsCommit(revision) {
			continue
		}
		switch included, err := at.Includes(o.history, revision); {
		case err != nil:
			return 0, err.Error(), nil
		case included && isBad:
			o.findings.warn("revision %d, which that commit made, was rolled back or failed its soak", revision.Number)
			return revision.Number, "", nil
		case included:
			return revision.Number, "", nil
		}
	}
	return 0, fmt.Sprintf("none of its good revisions was deployed from commit %.8s or an earlier one", at.Commit), nil
}

// variesItsCommit reports whether a revision has values from flags, where an earlier one has the same commit without any.
func (o observed) variesItsCommit(revision helm.Revision) bool {
	return revision.Stamp != nil && revision.Stamp.FromFlags && slices.ContainsFunc(o.history, func(other helm.Revision) bool {
		stamp := other.Stamp
		isPlain := stamp != nil && !stamp.FromFlags && !stamp.Uncommitted
		return isPlain && other.Number < revision.Number && stamp.Commit == revision.Stamp.Commit
	})
}

// neverGoesBack reports whether a rollback leaves an object as it is. Others may be stored in a CRD's newer form,
// and a claim cannot shrink.
func neverGoesBack(object helm.Object) bool {
	return object.Ref.IsCRD() || object.Ref.Is("", claimKind)
}

// withWhatStays returns the revision that a rollback goes to, with each such object in the newest version that has been
// written. So the new record says what the cluster has.
func (c recordsCompared) withWhatStays(ctx context.Context, target *helm.Record) (*helm.Record, error) {
	var replacements []helm.Replacement
	for i, object := range target.Objects {
		if !neverGoesBack(object) {
			continue
		}
		replacement, err := c.writtenVersion(ctx, object)
		if err != nil {
			return nil, err
		}
		if replacement.From != nil {
			replacement.Index = i
			replacements = append(replacements, replacement)
		}
	}
	return target.With(replacements)
}

// writtenVersion finds the version of an object that the cluster has. It returns the zero value if that is the given one.
func (c recordsCompared) writtenVersion(ctx context.Context, object helm.Object) (helm.Replacement, error) {
	for _, record := range slices.Backward(c.applied) {
		i := slices.IndexFunc(record.Objects, func(other helm.Object) bool { return other.Ref.Key() == object.Ref.Key() })
		if i < 0 || reflect.DeepEqual(record.Objects[i].Body, object.Body) {
			continue
		}
		if record != c.applied[0] { // a revision that failed may not have got that far
			live, err := c.planner.client.Get(ctx, place(c.planner.client.APIs(), c.id.Namespace, record.Objects[i].Ref))
			if err != nil {
				return helm.Replacement{}, fmt.Errorf("read %s: %w", object.Ref, err)
			}
			if !diff.Satisfies(live, diff.Normalize(record.Objects[i].Body)) {
				continue
			}
		}
		c.findings.note("%s stays as it is: a rollback never takes a CRD or a claim back", object.Ref)
		return helm.Replacement{From: record, FromIndex: i}, nil
	}
	return helm.Replacement{}, nil
}
