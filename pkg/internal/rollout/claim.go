package rollout

import (
	"context"
	"errors"

	"github.com/keelson/keelson/pkg/internal/branch"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// withClaim reads the target's claim, plans the target again, and writes it. It runs under the Lease,
// which every run takes first, so two branches cannot both find a target unclaimed.
func (t *turn) withClaim(ctx context.Context, write func(context.Context) error) error {
	update, err := t.recheckClaim(ctx)
	if err != nil || t.release.SkippedForClaim {
		return interrupted(ctx, err)
	}
	if err := t.replan(ctx); err != nil {
		return interrupted(ctx, err)
	}
	if update == nil {
		return write(ctx)
	}

	if update.Note != "" {
		t.release.Notes = append(t.release.Notes, update.Note)
	}
	// The claim is stored first, so that a rollout that fails is claimed too.
	t.release.Claim, err = update.BeforeWrite(ctx, t.release.History.Exists())
	if err != nil {
		return interrupted(ctx, err)
	}
	if err := write(ctx); err != nil {
		return err
	}
	if update.DropAfter {
		t.release.Claim = nil
	}
	return update.AfterWrite(ctx)
}

// recheckClaim returns nil for a target that no claim can concern.
func (t *turn) recheckClaim(ctx context.Context) (*branch.ClaimUpdate, error) {
	check := t.means.Claims[t.release.Target.ID]
	if check == nil {
		return nil, nil
	}
	update, err := check.Recheck(ctx, branch.Store{Client: t.Client})
	switch {
	case err != nil:
		return nil, err
	case update.Refusal != nil:
		t.release.Refusals = []plan.Refusal{*update.Refusal}
		return nil, errors.New(update.Refusal.String())
	case !update.Apply:
		skipped := plan.SkipForClaim(t.release.Target, update.Claim, update.Note)
		skipped.Dependencies = t.release.Dependencies
		t.release.Step = *skipped
	case update.Note != check.Shown.Note:
		t.notice(update.Note)
	}
	return update, nil
}
