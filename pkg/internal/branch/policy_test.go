package branch

import (
	"testing"
	"time"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Every combination of three versions, a writer and a claim is tried against what a team relies on.
func TestNobodyIsOverwrittenWithoutConsent(t *testing.T) {
	now := time.Unix(1000, 0)
	versions := []string{"", "a", "b"}
	claims := []*model.Claim{nil}
	for _, holder := range []string{"mine", "theirs"} {
		for _, base := range versions {
			for _, left := range []time.Duration{-1, 1} {
				claims = append(claims, &model.Claim{Branch: holder, Base: base, Expires: now.Add(left)})
			}
		}
	}
	for n := range 3 * 3 * 3 * 2 * 2 {
		c := ClaimInputs{
			Own: versions[n%3], Base: versions[n/3%3], Tip: versions[n/9%3], Steal: n/27%2 == 1,
			Writer: Writer{Branch: []string{"mine", "main"}[n/54], DefaultBranch: "main"}, Environment: model.Environment{ClaimExpiry: time.Hour},
		}
		c.Unmoved = func(claim *model.Claim) bool { return claim.Base == c.Own }
		for _, claim := range claims {
			d := c.Decide(claim, now)
			writes, held := d.Apply && d.Refusal == nil, claim.Live(now) && !c.Holds(claim)
			for rule, broken := range map[string]bool{
				"a branch writes over a live claim":          !c.IsDefault() && writes && held && !c.Steal,
				"main writes over a claim on its own inputs": c.IsDefault() && writes && held && !c.Steal && claim.Base == c.Own,
				"main is kept from a change of its own":      c.IsDefault() && !writes && (claim == nil || claim.Base != c.Own),
				"main writes and leaves a claim behind":      c.IsDefault() && writes && (d.Take != nil || d.DropBefore != (claim != nil)),
				"a branch writes its change with no claim":   !c.IsDefault() && writes && !c.Holds(claim) && !d.Take.Live(now),
				"a stale branch takes a claim":               d.Take != nil && c.Base != c.Tip,
				"a branch keeps what it no longer changes":   !c.IsDefault() && c.Own == c.Base && c.Holds(claim) && !d.DropAfter,
				"a claim changes though nothing may":         !writes && d.WritesClaim(),
			} {
				if broken {
					t.Errorf("%s: %+v, claim %+v", rule, c, claim)
				}
			}
		}
	}
}
