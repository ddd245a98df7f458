package helm

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/client-go/util/retry"

	"github.com/keelson/keelson/pkg/internal/model"
)

// A hold is stored on the release's records, so reading it takes no request and no permission of its own.
const (
	holdLabels  packed = "keelson.dev/hold-"
	holdVersion int    = 1
)

// storedHold is the stored format: fields may be added, and none may change or go.
type storedHold struct {
	packedHeader
	Reason       string    `json:"reason"`
	By           string    `json:"by"`
	Since        time.Time `json:"since"`
	Diverged     bool      `json:"diverged,omitempty"`
	Commit       string    `json:"commit,omitempty"`
	CommitTime   time.Time `json:"commitTime,omitzero"`
	Branch       string    `json:"branch,omitempty"`
	RollbackFrom int       `json:"rollbackFrom,omitempty"`
	RollbackTo   int       `json:"rollbackTo,omitempty"`
	Automatic    bool      `json:"automatic,omitempty"`
	Manual       bool      `json:"manual,omitempty"`
}

func packHold(h *model.Hold, revision int) map[string]string {
	if h == nil {
		return nil
	}
	return holdLabels.pack(storedHold{
		packedHeader: packedHeader{holdVersion, revision},
		Reason:       h.Reason,
		By:           h.By,
		Since:        h.Since.UTC(),
		Commit:       h.Seen.Commit,
		CommitTime:   h.Seen.CommitTime.UTC(),
		Branch:       h.Seen.Branch,
		Diverged:     h.Diverged,
		RollbackFrom: h.RollbackFrom,
		RollbackTo:   h.RollbackTo,
		Automatic:    h.Automatic,
		Manual:       h.Manual,
	})
}

// unpackHold takes a hold that it cannot read for one that only unhold ends.
func unpackHold(r Revision) *model.Hold {
	var h storedHold
	err := holdLabels.unpack(r.meta.Labels, &h)
	unreadable := &model.Hold{By: "someone", Since: r.Created, Unreadable: true}
	switch {
	case errors.Is(err, errNotPacked) || err == nil && h.Revision != r.Number:
		return nil
	case err != nil || !commitName.MatchString(h.Commit):
		unreadable.Reason = fmt.Sprintf("the hold on revision %d is damaged; lift it with `keelson unhold`", r.Number)
		return unreadable
	case h.Version > holdVersion:
		unreadable.Reason = fmt.Sprintf("the hold has format %d, and this Keelson reads up to %d; upgrade Keelson", h.Version, holdVersion)
		return unreadable
	}
	return &model.Hold{
		Reason:       h.Reason,
		By:           h.By,
		Since:        h.Since,
		Seen:         model.Stamp{Commit: h.Commit, CommitTime: h.CommitTime, Branch: h.Branch},
		Diverged:     h.Diverged,
		RollbackFrom: h.RollbackFrom,
		RollbackTo:   h.RollbackTo,
		Automatic:    h.Automatic,
		Manual:       h.Manual,
	}
}

// Hold returns the release's hold, or nil. It holds whatever revisions have been made since it was placed.
func (h History) Hold() *model.Hold {
	for _, revision := range slices.Backward(h) {
		if revision.Hold != nil {
			return revision.Hold
		}
	}
	return nil
}

// UnfinishedRollback returns the revision that the hold's rollback has yet to reach, or 0. A rollback is
// over once it has succeeded, or once someone has made another revision.
func (h History) UnfinishedRollback() int {
	hold := h.Hold()
	if hold == nil || hold.RollbackTo == 0 || !h.Exists() {
		return 0
	}
	endsIt := func(r Revision) bool {
		return r.Number > hold.RollbackFrom && (!r.RollsBackTo(hold.RollbackTo) || r.Status == Deployed)
	}
	if slices.ContainsFunc(h, endsIt) {
		return 0
	}
	return hold.RollbackTo
}

// ErrNotInstalled says that a release has no record that could carry a hold.
var ErrNotInstalled = errors.New("it is not installed")

// UpdateHold replaces the release's hold with what change makes of its history. A nil lifts the hold.
func (s *Store) UpdateHold(ctx context.Context, id model.ID, change func(History) *model.Hold) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		history, err := s.History(ctx, id)
		if err != nil {
			return err
		}
		hold := change(history)
		if hold != nil && len(history) == 0 {
			return ErrNotInstalled
		}
		if hold != nil {
			if err := s.setHold(ctx, history.Last(), hold); err != nil {
				return err
			}
			history = history[:len(history)-1]
		}
		// The oldest goes first, so that an earlier hold never comes back into force.
		for _, revision := range history {
			if err := s.setHold(ctx, revision, nil); err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *Store) setHold(ctx context.Context, revision Revision, hold *model.Hold) error {
	labels := holdLabels.replace(revision, packHold(hold, revision.Number))
	if len(labels) == 0 {
		return nil
	}
	return s.patchMetadata(ctx, revision, metadataPatch{Labels: labels, ResourceVersion: revision.meta.ResourceVersion})
}
