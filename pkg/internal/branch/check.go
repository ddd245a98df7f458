package branch

import (
	"context"
	"fmt"
	"time"

	"github.com/keelson/keelson/pkg/internal/model"
)

// ClaimCheck is what a plan found of one target's claim, and what it decided.
type ClaimCheck struct {
	ClaimInputs
	// Claim is nil if there was none.
	Claim *model.Claim
	Shown Decision
}

// ClaimUpdate is a claim as it was read under the target's Lease, and what is to be done with it.
type ClaimUpdate struct {
	Stored
	Decision
}

// Recheck reads the claim again, and decides anew.
func (c *ClaimCheck) Recheck(ctx context.Context, store Store) (*ClaimUpdate, error) {
	stored, err := store.Get(ctx, c.Target)
	if err != nil {
		return nil, err
	}
	decision := c.Decide(stored.Claim, time.Now())
	// The plan is what the user agreed to, and it named whose claim would be overridden.
	if decision.Steals && (!c.Shown.Steals || c.Claim.Branch != stored.Claim.Branch) {
		return nil, fmt.Errorf("%s has claimed it since the plan was shown; nothing was written, so look at the diff and apply again",
			stored.Claim.Holder())
	}
	return &ClaimUpdate{stored, decision}, nil
}

// BeforeWrite takes or drops the claim, if that is due, and returns the claim that is then in force.
func (u *ClaimUpdate) BeforeWrite(ctx context.Context, installed bool) (*model.Claim, error) {
	switch {
	case u.Take != nil:
		claim := *u.Take
		claim.Installs = !installed || u.Claim != nil && u.Claim.Installs
		return &claim, u.Replace(ctx, &claim)
	case u.DropBefore:
		return nil, u.Delete(ctx)
	default:
		return u.Claim, nil
	}
}

// AfterWrite drops the claim, if that was to wait until the write had worked.
func (u *ClaimUpdate) AfterWrite(ctx context.Context) error {
	if !u.DropAfter {
		return nil
	}
	return u.Delete(ctx)
}
