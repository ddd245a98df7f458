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
			Writer:      Writer{Branch: []string{"mine", "main"}[n/54], DefaultBranch: "main"},
			Environment: model.Environment{ClaimExpiry: time.Hour},
		}
		c.Unmoved = func(claim *model.Claim) bool { return claim.Base == c.Own }
		for _, claim := range claims {
			for rule, broken := range claimRules(c, claim, now) {
				if broken {
					t.Errorf("%s: %+v, claim %+v", rule, c, claim)
				}
			}
		}
	}
}

// claimRules says, for each thing that must not happen, whether the decision does it.
func claimRules(c ClaimInputs, claim *model.Claim, now time.Time) map[string]bool {
	d := c.Decide(claim, now)
	writes := d.Apply && d.Refusal == nil
	overwrites := writes && claim.Live(now) && !c.Holds(claim) && !c.Steal
	rules := map[string]bool{
		"a stale branch takes a claim":       d.Take != nil && c.Base != c.Tip,
		"a claim changes though nothing may": !writes && d.WritesClaim(),
	}
	if c.IsDefault() {
		rules["main writes over a claim on its own inputs"] = overwrites && claim.Base == c.Own
		rules["main is kept from a change of its own"] = !writes && (claim == nil || claim.Base != c.Own)
		rules["main writes and leaves a claim behind"] = writes && (d.Take != nil || d.DropBefore != (claim != nil))
	} else {
		rules["a branch writes over a live claim"] = overwrites
		rules["a branch writes its change with no claim"] = writes && !c.Holds(claim) && !d.Take.Live(now)
		rules["a branch keeps what it no longer changes"] = c.Own == c.Base && c.Holds(claim) && !d.DropAfter
	}
	return rules
}
