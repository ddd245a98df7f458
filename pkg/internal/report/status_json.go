package report

import (
	"io"
	"time"

	"github.com/keelson/keelson/pkg/internal/plan"
)

// These types are a contract, as those of a plan are.
type (
	statusDocument struct {
		Version  int            `json:"version"`
		Targets  []statusTarget `json:"targets"`
		Skew     []statusSkew   `json:"skew"`
		Orphans  []jsonID       `json:"orphans"`
		Claims   []*jsonClaim   `json:"claims"`
		Warnings []string       `json:"warnings"`
	}
	statusTarget struct {
		Environment string `json:"environment"`
		jsonID
		Chart          jsonChart  `json:"chart"`
		Revision       int        `json:"revision"`
		RevisionStatus string     `json:"revisionStatus"`
		Sync           string     `json:"sync"`
		Drifted        bool       `json:"drifted"`
		Health         jsonHealth `json:"health"`
		Claim          *jsonClaim `json:"claim"`
		Error          string     `json:"error"`
		jsonOrigin
		// Time is when the newest revision reached its status.
		Time time.Time `json:"time,omitzero"`
		Hold *jsonHold `json:"hold"`
	}
	statusSkew struct {
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
		// Versions has the clusters that run each version.
		Versions map[string][]string `json:"versions"`
	}
)

// StatusJSON prints the fleet as one document.
func StatusJSON(out io.Writer, run plan.Run, mask func(string) string) error {
	m := masker(mask)
	target := func(s *plan.Outcome) statusTarget {
		t := statusTarget{
			Environment: s.Target.Environment, jsonID: m.id(s.Target.ID), Chart: jsonChart{s.Chart, s.To, s.From},
			Revision: s.Revision, RevisionStatus: s.RevisionStatus,
			Sync: syncOf(s), Drifted: s.Drifted(), Health: m.health(s.Health), Claim: m.claim(s.Claim),
			jsonOrigin: m.origin(s.Stamp), Time: s.Since.UTC(), Hold: m.hold(s.Hold),
		}
		if t.Sync == syncUnknown {
			t.Error = mask(whyBroken(s))
		}
		return t
	}
	skew := func(versions [][]*plan.Outcome) statusSkew {
		id := m.id(versions[0][0].Target.ID)
		entry := statusSkew{id.Namespace, id.Name, map[string][]string{}}
		for _, steps := range versions {
			entry.Versions[steps[0].From] = clustersOf(steps)
		}
		return entry
	}
	return Encode(out, statusDocument{
		Version: 1, Targets: convert(run.Outcomes, target), Skew: convert(skewed(run), skew), Orphans: convert(run.Orphans, m.id),
		Claims: convert(run.Claims, m.claim), Warnings: convert(run.Warnings, mask),
	})
}
