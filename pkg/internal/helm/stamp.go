package helm

import (
	"context"
	"regexp"
	"slices"
	"time"

	"github.com/keelson/keelson/pkg/internal/model"
)

const (
	stampLabels packed = "keelson.dev/stamp-"
	// confirmedLabels have a second stamp: see Revision.Confirmed.
	confirmedLabels packed = "keelson.dev/confirmed-"
	stampVersion    int    = 1
)

// storedStamp is the stored format: fields may be added, and none may change or go.
type storedStamp struct {
	packedHeader
	Commit      string    `json:"commit,omitempty"`
	CommitTime  time.Time `json:"commitTime,omitzero"`
	Branch      string    `json:"branch,omitempty"`
	Author      string    `json:"author,omitempty"`
	Uncommitted bool      `json:"uncommitted,omitempty"`
	FromFlags   bool      `json:"fromFlags,omitempty"`
	By          string    `json:"by,omitempty"`
	Run         string    `json:"run,omitempty"`
	Plan        string    `json:"plan"`
	Time        time.Time `json:"time"`
	Chart       string    `json:"chart"`
	RollbackTo  int       `json:"rollbackTo,omitempty"`
	Reason      string    `json:"reason,omitempty"`
}

func (p packed) packStamp(s *model.Stamp, revision int) map[string]string {
	return p.pack(storedStamp{
		packedHeader: packedHeader{stampVersion, revision},
		Commit:       s.Commit,
		CommitTime:   s.CommitTime.UTC(),
		Branch:       s.Branch,
		Author:       s.Author,
		Uncommitted:  s.Uncommitted,
		FromFlags:    s.FromFlags,
		By:           s.By,
		Run:          s.Run,
		Plan:         s.Plan,
		Time:         s.Time.UTC(),
		Chart:        s.Chart,
		RollbackTo:   s.RollbackTo,
		Reason:       s.Reason,
	})
}

// commitName is all that a stamp's commit may be, since it is passed to git.
var commitName = regexp.MustCompile(`^[0-9a-f]*$`)

// unpackStamp returns nil unless the revision has a stamp of its own. Later versions keep today's fields, so they are read too.
func (p packed) unpackStamp(labels map[string]string, revision int) *model.Stamp {
	var s storedStamp
	if p.unpack(labels, &s) != nil || s.Revision != revision || !commitName.MatchString(s.Commit) {
		return nil
	}
	return &model.Stamp{
		Commit:      s.Commit,
		CommitTime:  s.CommitTime,
		Branch:      s.Branch,
		Author:      s.Author,
		Uncommitted: s.Uncommitted,
		FromFlags:   s.FromFlags,
		By:          s.By,
		Run:         s.Run,
		Plan:        s.Plan,
		Time:        s.Time,
		Chart:       s.Chart,
		RollbackTo:  s.RollbackTo,
		Reason:      s.Reason,
	}
}

// Stamps returns those of the revisions that a state has made or confirmed, oldest first.
func (h History) Stamps(state string) (stamps []*model.Stamp) {
	for _, revision := range h {
		if state == "" || revision.State == "" || revision.State == state {
			stamps = append(stamps, revision.Stamp, revision.Confirmed)
		}
	}
	return slices.DeleteFunc(stamps, func(s *model.Stamp) bool { return s == nil })
}

// Confirm notes on a revision that a commit which did not make it has found it to be what the state describes.
func (s *Store) Confirm(ctx context.Context, revision Revision, stamp model.Stamp) error {
	stamp.Time = time.Now()
	labels := confirmedLabels.replace(revision, confirmedLabels.packStamp(&stamp, revision.Number))
	return s.patchMetadata(ctx, revision, metadataPatch{Labels: labels})
}

// RollsBackTo reports whether Keelson made the revision in order to go back to an earlier one.
func (r Revision) RollsBackTo(number int) bool { return r.Stamp != nil && r.Stamp.RollbackTo == number }
