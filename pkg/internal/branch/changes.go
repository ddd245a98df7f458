package branch

import (
	"context"

	"github.com/keelson/keelson/pkg/internal/model"
)

// changes are what a branch has changed. Nothing is read beforehand for the default branch, which
// writes whatever is not claimed.
type changes struct {
	Writer
	history *History
	// own, base and tip are the state in the work tree, at the merge base and on the default branch.
	own, base, tip Version
}

func (c changes) read(ctx context.Context) (changes, error) {
	repository, err := c.history.repository()
	if err != nil {
		return c, err
	}
	tip, err := repository.Tip(ctx, c.DefaultBranch)
	if err != nil {
		return c, err
	}
	c.BaseCommit, err = repository.MergeBase(ctx, tip, c.DefaultBranch)
	if err != nil {
		return c, err
	}
	c.Commit, c.Author, err = repository.Head(ctx)
	if err != nil {
		return c, err
	}
	versions, err := c.history.all(ctx, WorkTree, c.BaseCommit, tip)
	c.own, c.base, c.tip = versions[0], versions[1], versions[2]
	return c, err
}

// unmoved reports whether the default branch's inputs are still those that a claim started from.
func (c changes) unmoved(ctx context.Context, claim *model.Claim) (bool, error) {
	own, err := c.history.at(ctx, WorkTree)
	if err != nil || claim.State != c.State || own[claim.Target].Inputs == claim.Base {
		return true, err
	}
	repository, err := c.history.repository()
	if err != nil || repository.Commit(ctx, claim.BaseCommit) != claim.BaseCommit {
		return false, nil
	}
	// A run for an older commit has no news for a branch that started from a later one.
	if repository.Precedes(ctx, "HEAD", claim.BaseCommit) && repository.Commit(ctx, "HEAD") != claim.BaseCommit {
		return true, nil
	}
	// Digests also differ where a template reads a variable that differs between two jobs, so the
	// base is read again in this job.
	base, err := c.history.at(ctx, claim.BaseCommit)
	return err == nil && own[claim.Target].Inputs == base[claim.Target].Inputs, nil
}
