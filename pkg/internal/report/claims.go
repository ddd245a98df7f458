package report

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/keelson/keelson/pkg/internal/model"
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
	return &jsonClaim{c.Environment, mask.id(c.Target), mask(c.Branch), c.Commit, mask(c.Author), c.Expires.UTC().Truncate(time.Second), !c.Live(time.Now())}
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
		rows = append(rows, append(cells(plain, c.Target.Cluster, release(c.Target), c.Branch, fmt.Sprintf("%.8s", c.Commit), c.Author), until))
	}
	p.table(rows)
}

func describeClaim(c *model.Claim) string {
	return fmt.Sprintf("%s is held by %s until %s", c.Target, c.Holder(), c.Until())
}

// otherClaims are those that no step of the plan speaks of.
func otherClaims(plan *model.Plan) []*model.Claim {
	return slices.DeleteFunc(slices.Clone(plan.Claims), func(c *model.Claim) bool {
		return slices.ContainsFunc(plan.Steps, func(s *model.Step) bool {
			return s.Target.ID == c.Target && (s.Left || len(s.Notes)+len(s.Refusals) > 0)
		})
	})
}
