package model

import (
	"fmt"
	"strings"
	"time"
)

// Stamp says where a revision came from. Outside git it has no commit, branch or author.
type Stamp struct {
	Commit         string
	CommitTime     time.Time
	Branch, Author string
	// Uncommitted is set when the target's inputs differed from those of the commit.
	Uncommitted bool
	// FromFlags is set when the run took values or a chart from the command line.
	FromFlags bool
	// By is whoever ran Keelson, and Run is the address of the CI run.
	By, Run string
	Plan    string
	// Time is when the revision was made, by the clock of the machine that made it.
	Time time.Time
	// Chart is the chart's name and version, as `helm history` spells them.
	Chart string
	// RollbackTo is the revision that a rollback went back to. The commit is then that revision's.
	RollbackTo int
	// Reason is that of the rollback's hold.
	Reason string
}

// ShortCommit returns the start of the commit, with a + if the inputs had uncommitted edits. It takes a nil.
func (s *Stamp) ShortCommit() string {
	switch {
	case s == nil || s.Commit == "":
		return ""
	case s.Uncommitted:
		return fmt.Sprintf("%.8s+", s.Commit)
	default:
		return fmt.Sprintf("%.8s", s.Commit)
	}
}

// Describe adds the commit to the first line of a revision's description. It takes a nil.
func (s *Stamp) Describe(description string) string {
	if s.ShortCommit() == "" {
		return description
	}
	edits := ""
	if s.Uncommitted {
		edits = ", with uncommitted edits"
	}
	first, _, _ := strings.Cut(description, "\n")
	return fmt.Sprintf("%s (commit %.8s%s)%s", first, s.Commit, edits, description[len(first):])
}

// SameChange reports whether two revisions were made from one commit, or under one plan. It takes nils.
func (s *Stamp) SameChange(other *Stamp) bool {
	if s == nil || other == nil || s.RollbackTo+other.RollbackTo > 0 {
		return false
	}
	return s.Plan == other.Plan || s.Commit != "" && s.Commit == other.Commit
}

// Hold keeps apply and sync away from a target.
type Hold struct {
	Reason, By string
	Since      time.Time
	// Diverged is set once the state has been seen to differ from what is running. Only then does
	// the hold end when the two agree.
	Diverged bool
	// Seen is the commit at which the hold was placed or the state was seen to differ. No earlier one ends the hold.
	Seen Stamp
	// Unreadable is set when the stored hold is damaged, or has a newer format.
	Unreadable bool

	// RollbackFrom and RollbackTo are the revisions of the rollback that placed the hold, if one did.
	// The hold is stored first, so that another run can finish that rollback.
	RollbackFrom, RollbackTo int
	// Automatic is set when onFailure asked for the rollback.
	Automatic bool
	// Manual is set when someone placed the hold with the command hold.
	Manual bool
}

// SeenAt sets Seen.
func (h *Hold) SeenAt(head Stamp) {
	h.Seen = Stamp{Commit: head.Commit, CommitTime: head.CommitTime, Branch: head.Branch}
}

// String is worded to follow "held".
func (h *Hold) String() string {
	return fmt.Sprintf("by %s since %s (%s)", h.By, Minute(h.Since), h.Reason)
}

// Minute spells a time for a message.
func Minute(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 UTC") }

// Held is a target with its hold.
type Held struct {
	Target *Target
	Hold   *Hold
}

// Revision is one entry of the fleet's timeline.
type Revision struct {
	Target *Target
	Number int
	Status string
	// Time is when it was made by the cluster's clock, and Begun by the more precise one of the machine that made it.
	Time, Begun time.Time
	Chart       string
	// Stamp is nil if the revision has none.
	Stamp *Stamp
	// Confirmed is that of a later commit which has found the revision to be what the state describes.
	Confirmed  *Stamp
	RollbackTo int
	SoakFailed bool
	// Hold is set on the newest revision of a release that is held.
	Hold *Hold
}

// Timeline is the history of a state's releases, newest first.
type Timeline struct {
	// State is the state's name, if it has one.
	State     string
	Revisions []Revision
}
