package report

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// jsonClaim is a contract, as the types of a plan are.
type jsonClaim struct {
	Environment string `json:"environment"`
	jsonID
	Branch  string    `json:"branch"`
	Commit  string    `json:"commit"`
	Author  string    `json:"author"`
	Expires time.Time `json:"expires"`
	Expired bool      `json:"expired"`
}

func (mask masker) claim(c *model.Claim) *jsonClaim {
	if c == nil {
		return nil
	}
	return &jsonClaim{
		Environment: c.Environment,
		jsonID:      mask.id(c.Target),
		Branch:      mask(c.Branch),
		Commit:      c.Commit,
		Author:      mask(c.Author),
		Expires:     c.Expires.UTC().Truncate(time.Second),
		Expired:     !c.Live(time.Now()),
	}
}

// ClaimsJSON prints claims as an array.
func ClaimsJSON(out io.Writer, claims []*model.Claim, mask func(string) string) error {
	return Encode(out, convert(claims, masker(mask).claim))
}

// Claims prints claims as a table.
func (t Text) Claims(out io.Writer, claims []*model.Claim) {
	p := t.printer(out)
	if len(claims) == 0 {
		p.line(plain, "No branch holds a claim.")
		return
	}
	rows := [][]cell{cells(strong, "CLUSTER", "RELEASE", "BRANCH", "COMMIT", "AUTHOR", "UNTIL")}
	for _, c := range claims {
		until := cell{c.Until(), plain}
		if !c.Live(time.Now()) {
			until = cell{c.Until() + " (expired)", faint}
		}
		commit := fmt.Sprintf("%.8s", c.Commit)
		rows = append(rows, append(cells(plain, c.Target.Cluster, c.Target.Release(), c.Branch, commit, c.Author), until))
	}
	p.table(rows)
}

func describeClaim(c *model.Claim) string {
	return fmt.Sprintf("%s is held by %s until %s", c.Target, c.Holder(), c.Until())
}

// otherClaims are those that no step of the plan speaks of.
func otherClaims(run plan.Run) []*model.Claim {
	return slices.DeleteFunc(slices.Clone(run.Claims), func(c *model.Claim) bool {
		return slices.ContainsFunc(run.Outcomes, func(s *plan.Outcome) bool {
			return s.Target.ID == c.Target && (s.SkippedForClaim || len(s.Notes)+len(s.Refusals) > 0)
		})
	})
}
