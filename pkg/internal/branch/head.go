package branch

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"os/user"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/keelson/keelson/pkg/internal/git"
	"github.com/keelson/keelson/pkg/internal/memo"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/state"
)

// Head is the commit that a run is for. Outside git it has no commit, and nothing fails.
type Head struct {
	// Stamp has all that is the same for each revision of the run.
	Stamp model.Stamp

	repository *Repository
	pipeline   model.Pipeline
	ancestry   memo.Map[[2]string, bool]
}

// ReadHead takes the branch that the user named, or "".
func ReadHead(ctx context.Context, loaded *state.State, named string) *Head {
	h := &Head{repository: &Repository{Root: loaded.Dir}, pipeline: loaded.Pipeline}
	h.Stamp, _ = h.repository.describe(ctx, "HEAD") // outside git there is none
	if h.Stamp.Commit != "" {
		h.Stamp.Branch, _ = Of(ctx, loaded, named) // a detached head has none
	}
	h.Stamp.By = actor(ctx, loaded.Dir)
	h.Stamp.Run = runAddress(os.Getenv)
	return h
}

// describe returns a commit with its time and its author.
func (r *Repository) describe(ctx context.Context, name string) (model.Stamp, error) {
	out, err := r.git(ctx, "log", "-1", "--no-show-signature", "--format=%H %ct %an", "--end-of-options", name+"^{commit}", "--")
	fields := strings.SplitN(out, " ", 3)
	if err != nil || len(fields) < 3 {
		return model.Stamp{}, cmp.Or(err, fmt.Errorf("git describes %s as %q", name, out))
	}
	seconds, err := strconv.ParseInt(fields[1], 10, 64)
	return model.Stamp{Commit: fields[0], CommitTime: time.Unix(seconds, 0), Author: fields[2]}, err
}

// actor names whoever runs Keelson: the CI system's user, else git's, else the machine's.
func actor(ctx context.Context, dir string) string {
	if name := cmp.Or(os.Getenv("GITHUB_TRIGGERING_ACTOR"), os.Getenv("GITHUB_ACTOR"), os.Getenv("GITLAB_USER_LOGIN")); name != "" {
		return name
	}
	if name, _ := git.Run(ctx, dir, nil, "config", "user.name"); name != "" { // git fails if it has none
		return name
	}
	if account, err := user.Current(); err == nil {
		return account.Username
	}
	return "someone"
}

// runAddress returns the page of the CI run, without any credentials in its address.
func runAddress(getenv func(string) string) string {
	address := cmp.Or(getenv("CI_PIPELINE_URL"), getenv("BUILD_URL"))
	if run := getenv("GITHUB_RUN_ID"); run != "" {
		if getenv("GITEA_ACTIONS")+getenv("FORGEJO_ACTIONS") != "" {
			run = getenv("GITHUB_RUN_NUMBER")
		}
		address = getenv("GITHUB_SERVER_URL") + "/" + getenv("GITHUB_REPOSITORY") + "/actions/runs/" + run
	}
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	parsed.User = nil
	return parsed.String()
}

// IsClean reports whether the work tree is certainly that of the commit, or is in no repository.
func (h *Head) IsClean(ctx context.Context) bool {
	if h.Stamp.Commit == "" {
		return true
	}
	changes, err := h.repository.git(ctx, "--no-optional-locks", "status", "--porcelain", "--untracked-files=normal")
	return err == nil && changes == ""
}

// isMain reports whether a branch counts as the default one. So do a tag, and a branch that is not known.
func (h *Head) isMain(branch string) bool {
	return branch == "" || branch == h.pipeline.DefaultBranch || strings.HasPrefix(branch, model.TagPrefix)
}

// IsOtherBranch reports whether a stamp is neither the default branch's nor this one's, where branches play a part. A commit that
// has been merged into this one counts as its own. It takes a nil.
func (h *Head) IsOtherBranch(ctx context.Context, stamp *model.Stamp) bool {
	if stamp == nil || !h.pipeline.UsesBranches() || h.isMain(stamp.Branch) || stamp.Branch == h.Stamp.Branch {
		return false
	}
	return stamp.Uncommitted || !h.precedes(ctx, stamp.Commit, h.Stamp.Commit)
}

func (h *Head) precedes(ctx context.Context, a, b string) bool {
	answer, _ := h.ancestry.Do([2]string{a, b}, func() (bool, error) { return h.repository.Precedes(ctx, a, b), nil })
	return answer
}

// sharesLine reports whether the order of commits decides between this run and a stamp's. It does on the default
// branch. Where the state gives branches no part, it does on any one branch, since the default may have another name.
func (h *Head) sharesLine(stamp *model.Stamp) bool {
	own := h.Stamp.Branch
	if h.isMain(own) && h.isMain(stamp.Branch) {
		return true
	}
	return !h.pipeline.UsesBranches() && (own == stamp.Branch || own == "")
}

// Compare takes a release's stamps, oldest first. It returns that of a commit which this one does not follow, if such a
// commit wrote the release last, and reports whether this commit is the newest word on the release.
func (h *Head) Compare(ctx context.Context, stamps []*model.Stamp) (later *model.Stamp, leads bool) {
	stamps = slices.DeleteFunc(slices.Clone(stamps), func(s *model.Stamp) bool { return s.Commit == "" || s.RollbackTo > 0 })
	if h.Stamp.Commit == "" {
		return nil, len(stamps) == 0
	}
	for _, stamp := range slices.Backward(stamps) {
		if !h.sharesLine(stamp) {
			continue
		}
		if h.isAtOrBefore(ctx, stamp, &h.Stamp) {
			return nil, true
		}
		return stamp, false
	}
	return nil, h.isMain(h.Stamp.Branch) || !h.pipeline.UsesBranches() && len(stamps) == 0
}

// isAtOrBefore asks the clone's history. Where that does not connect the two commits, their times decide, and a tie is a no.
func (h *Head) isAtOrBefore(ctx context.Context, this, other *model.Stamp) bool {
	switch {
	case this.Commit == other.Commit || h.precedes(ctx, this.Commit, other.Commit):
		return true
	case h.precedes(ctx, other.Commit, this.Commit):
		return false
	default:
		return this.CommitTime.Before(other.CommitTime)
	}
}

// Find returns the commit that a name stands for: in the clone, or else among the stamps, by the start of its hash.
func (h *Head) Find(ctx context.Context, name string, stamps []*model.Stamp) (*model.Stamp, error) {
	if commit, err := h.repository.describe(ctx, name); err == nil {
		return &commit, nil
	}
	var found *model.Stamp
	for _, stamp := range stamps {
		switch {
		case !strings.HasPrefix(stamp.Commit, strings.ToLower(name)):
		case found != nil && found.Commit != stamp.Commit:
			return nil, fmt.Errorf("several commits start with %s; give more of it", name)
		default:
			found = stamp
		}
	}
	if found == nil {
		return nil, fmt.Errorf("neither this clone nor a selected release has the commit %s; "+
			"`keelson history` lists the commits that were applied", name)
	}
	return found, nil
}

// Includes reports whether a revision with this stamp holds a commit's work, or older work of the default branch.
func (h *Head) Includes(ctx context.Context, commit, stamp *model.Stamp) bool {
	if stamp.Uncommitted {
		return false
	}
	onItsLine := h.isMain(stamp.Branch) || !h.pipeline.UsesBranches() || h.repository.Precedes(ctx, stamp.Commit, commit.Commit)
	return stamp.Commit == commit.Commit || onItsLine && h.isAtOrBefore(ctx, stamp, commit)
}
