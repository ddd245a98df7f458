package report

import (
	"io"
	"time"

	"github.com/keelson/keelson/pkg/internal/model"
)

// These types are a contract, as those of a plan are.
type (
	holdsDocument struct {
		Version int        `json:"version"`
		Holds   []jsonHeld `json:"holds"`
	}
	jsonHeld struct {
		Environment string `json:"environment"`
		jsonID
		jsonHold
	}
	jsonHold struct {
		By         string    `json:"by"`
		Reason     string    `json:"reason"`
		Since      time.Time `json:"since"`
		RollbackTo int       `json:"rollbackTo"`
	}
)

func (mask masker) hold(h *model.Hold) *jsonHold {
	if h == nil {
		return nil
	}
	return &jsonHold{By: mask(h.By), Reason: mask(h.Reason), Since: h.Since.UTC().Truncate(time.Second), RollbackTo: h.RollbackTo}
}

func (h *jsonHold) hold() *model.Hold {
	if h == nil {
		return nil
	}
	return &model.Hold{By: h.By, Reason: h.Reason, Since: h.Since, RollbackTo: h.RollbackTo}
}

// HoldsJSON prints holds as one document.
func HoldsJSON(out io.Writer, holds []model.Held, mask func(string) string) error {
	m := masker(mask)
	return Encode(out, holdsDocument{Version: 1, Holds: convert(holds, func(h model.Held) jsonHeld {
		return jsonHeld{h.Target.Environment, m.id(h.Target.ID), *m.hold(h.Hold)}
	})})
}

// Holds prints holds as a table.
func (t Text) Holds(out io.Writer, holds []model.Held) {
	rows := [][]cell{cells(strong, "CLUSTER", "RELEASE", "BY", "SINCE", "REASON")}
	for _, h := range holds {
		rows = append(rows, cells(plain, h.Target.ID.Cluster, h.Target.ID.Release(), h.Hold.By, model.Minute(h.Hold.Since), h.Hold.Reason))
	}
	t.printer(out).table(rows)
}
