package branch

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/keelson/keelson/pkg/internal/git"
)

// Repository is the git work tree that holds a state. Nothing in it is ever changed.
type Repository struct {
	Root string
	// Prefix is the state's folder within Root.
	Prefix string
}

func (r *Repository) git(ctx context.Context, args ...string) (string, error) {
	return git.Run(ctx, r.Root, nil, args...)
}

// Open finds the repository that a folder is in.
func Open(ctx context.Context, dir string) (*Repository, error) {
	out, err := git.Run(ctx, dir, nil, "rev-parse", "--show-toplevel", "--show-prefix")
	root, prefix, _ := strings.Cut(out, "\n")
	return &Repository{Root: filepath.FromSlash(root), Prefix: prefix}, err
}

// Current returns the branch that is checked out.
func (r *Repository) Current(ctx context.Context) (string, error) {
	ref, err := r.git(ctx, "symbolic-ref", "--quiet", "HEAD")
	if err != nil {
		return "", errors.New("HEAD is detached")
	}
	return strings.TrimPrefix(ref, "refs/heads/"), nil
}

// Head returns the commit that is checked out, and its author.
func (r *Repository) Head(ctx context.Context) (commit, author string, err error) {
	out, err := r.git(ctx, "log", "-1", "--no-show-signature", "--format=%H%n%an", "HEAD", "--")
	commit, author, _ = strings.Cut(out, "\n")
	return commit, author, err
}

// Commit returns the commit that a name stands for, or "" if the clone does not have it.
func (r *Repository) Commit(ctx context.Context, name string) string {
	commit, _ := r.git(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}") // failing is the answer
	return commit
}

const fullClone = "in CI, clone with the whole history (fetch-depth: 0 in GitHub Actions, GIT_DEPTH: 0 in GitLab)"

// fetchCommand is what brings a branch and its history into this clone.
func (r *Repository) fetchCommand(ctx context.Context, branch string) string {
	command := "git fetch"
	if shallow, _ := r.git(ctx, "rev-parse", "--is-shallow-repository"); shallow == "true" {
		command += " --unshallow"
	}
	if branch == "" {
		return command + " origin"
	}
	return fmt.Sprintf("%s origin +refs/heads/%[2]s:refs/remotes/origin/%[2]s", command, branch)
}

// Tip returns the newest commit of the default branch that this clone knows: the remote's,
// unless the local branch is ahead of it.
func (r *Repository) Tip(ctx context.Context, branch string) (string, error) {
	local, remote := r.Commit(ctx, "refs/heads/"+branch), r.Commit(ctx, branch+"@{upstream}")
	if remote == "" {
		remote = r.Commit(ctx, "refs/remotes/origin/"+branch)
	}
	switch {
	case local == "" && remote == "":
		return "", fmt.Errorf("this clone does not have the default branch %s; run `%s`; %s; "+
			"or, if the default branch has another name, set defaultBranch in the state",
			branch, r.fetchCommand(ctx, branch), fullClone)
	case local == "" || local == remote:
		return remote, nil
	case remote == "":
		return local, nil
	}
	if r.Precedes(ctx, remote, local) {
		return local, nil
	}
	return remote, nil
}

// Precedes reports whether a commit is another, or one of its ancestors.
func (r *Repository) Precedes(ctx context.Context, commit, other string) bool {
	_, err := r.git(ctx, "merge-base", "--is-ancestor", commit, other)
	return err == nil
}

// MergeBase returns where HEAD left a commit of the named branch.
func (r *Repository) MergeBase(ctx context.Context, commit, branch string) (string, error) {
	base, err := r.git(ctx, "merge-base", "HEAD", commit)
	if err != nil {
		return "", fmt.Errorf("this clone has no commit that HEAD shares with %s; run `%s`; %s",
			commit[:8], r.fetchCommand(ctx, branch), fullClone)
	}
	return base, nil
}

// Since resolves the argument of --changed-since. As in git, REF... is the merge base with REF.
func (r *Repository) Since(ctx context.Context, ref string) (string, error) {
	name, fromBase := strings.CutSuffix(strings.TrimSuffix(ref, "HEAD"), "...")
	if !fromBase {
		name = ref
	}
	commit := r.Commit(ctx, name)
	switch {
	case commit == "" && strings.Trim(name, "0") == "":
		return "", errors.New("that is what CI systems give for a new branch; " +
			"compare with the default branch, as in `--changed-since origin/main...`")
	case commit == "":
		return "", fmt.Errorf("this clone has no such commit; check the name, or run `%s`; %s", r.fetchCommand(ctx, ""), fullClone)
	case fromBase:
		return r.MergeBase(ctx, commit, "")
	default:
		return commit, nil
	}
}

// HeadCommit returns the commit that is checked out in a folder, or "" outside git.
func HeadCommit(ctx context.Context, dir string) string {
	return (&Repository{Root: dir}).Commit(ctx, "HEAD")
}
