package report

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/keelson/keelson/pkg/internal/model"
)

// These types are a contract, as those of a plan are.
type (
	historyDocument struct {
		Version   int            `json:"version"`
		Revisions []jsonRevision `json:"revisions"`
	}
	jsonRevision struct {
		Environment string `json:"environment"`
		jsonID
		Revision int       `json:"revision"`
		Status   string    `json:"status"`
		Time     time.Time `json:"time"`
		Chart    string    `json:"chart"`
		jsonOrigin
		By         string    `json:"by"`
		Run        string    `json:"run"`
		Plan       string    `json:"plan"`
		RollbackTo int       `json:"rollbackTo"`
		Reason     string    `json:"reason"`
		FromFlags  bool      `json:"fromFlags"`
		SoakFailed bool      `json:"soakFailed"`
		Hold       *jsonHold `json:"hold"`
		// ConfirmedBy is a commit.
		ConfirmedBy string `json:"confirmedBy"`
	}
	jsonOrigin struct {
		Stamped     bool      `json:"stamped"`
		Commit      string    `json:"commit"`
		CommitTime  time.Time `json:"commitTime,omitzero"`
		Branch      string    `json:"branch"`
		Author      string    `json:"author"`
		Uncommitted bool      `json:"uncommitted"`
	}
)

func (mask masker) origin(s *model.Stamp) jsonOrigin {
	if s == nil {
		return jsonOrigin{}
	}
	return jsonOrigin{
		Stamped:     true,
		Commit:      s.Commit,
		CommitTime:  s.CommitTime.UTC(),
		Branch:      mask(s.Branch),
		Author:      mask(s.Author),
		Uncommitted: s.Uncommitted,
	}
}

// HistoryJSON prints the timeline as one document.
func HistoryJSON(out io.Writer, revisions []model.Revision, mask func(string) string) error {
	m := masker(mask)
	return Encode(out, historyDocument{Version: 1, Revisions: convert(revisions, func(r model.Revision) jsonRevision {
		stamp := cmp.Or(r.Stamp, &model.Stamp{})
		return jsonRevision{
			Environment: r.Target.Environment,
			jsonID:      m.id(r.Target.ID),
			Revision:    r.Number,
			Status:      r.Status,
			Time:        r.Time.UTC(),
			Chart:       r.Chart,
			jsonOrigin:  m.origin(r.Stamp),
			By:          mask(stamp.By),
			Run:         mask(stamp.Run),
			Plan:        stamp.Plan,
			RollbackTo:  r.RollbackTo,
			Reason:      mask(stamp.Reason),
			FromFlags:   stamp.FromFlags,
			SoakFailed:  r.SoakFailed,
			Hold:        m.hold(r.Hold),
			ConfirmedBy: cmp.Or(r.Confirmed, &model.Stamp{}).Commit,
		}
	})})
}

// History prints the timeline as a table.
func (t Text) History(out io.Writer, revisions []model.Revision) {
	p := t.printer(out)
	if len(revisions) == 0 {
		p.line(plain, "No selected release is installed.")
		return
	}
	rows := [][]cell{cells(strong, "TIME (UTC)", "CLUSTER", "RELEASE", "REVISION", "STATUS", "CHART", "COMMIT", "BRANCH", "AUTHOR")}
	for _, r := range revisions {
		status, commit := cell{r.Status, plain}, cell{r.Stamp.ShortCommit(), plain}
		if r.Status == "failed" || r.SoakFailed {
			status.tone = alarm
		}
		if r.Stamp == nil {
			commit = cell{"no stamp", faint}
		} else if commit.text == "" {
			commit = cell{"no commit", faint}
		}
		stamp := cmp.Or(r.Stamp, &model.Stamp{})
		row := cells(plain, r.Time.UTC().Format(time.DateTime), r.Target.ID.Cluster, r.Target.ID.Release(), strconv.Itoa(r.Number))
		row = append(row, status, cell{r.Chart, plain}, commit)
		rows = append(rows, append(row, cell{stamp.Branch, plain}, cell{stamp.Author, plain}, cell{remarksOn(r), changed}))
	}
	p.table(rows)
}

func remarksOn(r model.Revision) string {
	var remarks []string
	switch {
	case r.RollbackTo > 0 && r.Stamp != nil:
		remarks = append(remarks, fmt.Sprintf("rollback to %d by %s (%s)", r.RollbackTo, r.Stamp.By, r.Stamp.Reason))
	case r.RollbackTo > 0:
		remarks = append(remarks, fmt.Sprintf("rollback to %d", r.RollbackTo))
	case r.Stamp != nil && r.Stamp.Uncommitted:
		remarks = append(remarks, "with uncommitted edits, by "+r.Stamp.By)
	}
	if r.Stamp != nil && r.Stamp.FromFlags {
		remarks = append(remarks, "with values from flags")
	}
	if r.SoakFailed {
		remarks = append(remarks, "failed its soak")
	}
	if r.Confirmed != nil {
		remarks = append(remarks, "confirmed by commit "+r.Confirmed.ShortCommit())
	}
	if r.Hold != nil && r.Stamp != nil && r.Hold.Reason == r.Stamp.Reason {
		remarks = append(remarks, "held")
	} else if r.Hold != nil {
		remarks = append(remarks, "held "+r.Hold.String())
	}
	return strings.Join(remarks, "; ")
}
