package branch

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/keelson/keelson/pkg/internal/git"
)

// Export writes a commit's files to tree, which must not exist yet. What git ignores, such
// as a kubeconfig or vendored charts, is linked in from the work tree.
func (r *Repository) Export(ctx context.Context, commit, tree string) error {
	if err := os.MkdirAll(tree, 0o700); err != nil {
		return err
	}
	// With an index of its own, git neither touches nor locks the user's.
	index := tree + ".index"
	defer func() { _ = os.Remove(index) }()
	for _, args := range [][]string{
		{"-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false", "read-tree", commit},
		{"checkout-index", "--all", "--prefix=" + filepath.ToSlash(tree) + "/"},
	} {
		if _, err := git.Run(ctx, r.Root, []string{"GIT_INDEX_FILE=" + index}, args...); err != nil {
			return err
		}
	}
	if err := r.matchLineEndings(ctx, tree); err != nil {
		return err
	}
	ignored, err := r.git(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	for path := range strings.SplitSeq(ignored, "\x00") {
		if path != "" {
			_ = os.Symlink(filepath.Join(r.Root, path), filepath.Join(tree, path)) // without it, what reads the file counts as changed
		}
	}
	if err != nil {
		return err
	}
	return r.exportSubmodules(ctx, commit, tree)
}

// matchLineEndings gives exported files the line endings that they have in the work tree. Under
// core.autocrlf, a file that an editor wrote need not have those that a checkout would give it.
func (r *Repository) matchLineEndings(ctx context.Context, tree string) error {
	if converts, _ := r.git(ctx, "config", "--type=bool-or-str", "core.autocrlf"); converts == "" || converts == "false" {
		return nil
	}
	entries, err := r.git(ctx, "ls-files", "-z", "--eol")
	if err != nil {
		return err
	}
	// In the older commit, a path may be a link to a file that is not ours to write.
	root, err := os.OpenRoot(tree)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	endings := map[string]string{"w/lf": "\n", "w/crlf": "\r\n"}
	for entry := range strings.SplitSeq(entries, "\x00") {
		about, path, _ := strings.Cut(entry, "\t")
		fields := strings.Fields(about)
		if len(fields) < 3 || fields[0] != "i/lf" || endings[fields[1]] == "" || fields[2] == "attr/-text" {
			continue
		}
		ending := endings[fields[1]]
		text, _ := root.ReadFile(path) // the commit need not have it
		if matched := strings.NewReplacer("\r\n", ending, "\n", ending).Replace(string(text)); matched != string(text) {
			err = errors.Join(err, root.WriteFile(path, []byte(matched), 0o600))
		}
	}
	return err
}

func (r *Repository) exportSubmodules(ctx context.Context, commit, tree string) error {
	if _, err := os.Stat(filepath.Join(tree, ".gitmodules")); err != nil {
		return nil //nolint:nilerr // there are none
	}
	entries, err := r.git(ctx, "ls-tree", "-r", "-z", commit)
	for entry := range strings.SplitSeq(entries, "\x00") {
		link, isSubmodule := strings.CutPrefix(entry, "160000 commit ")
		pinned, path, _ := strings.Cut(link, "\t")
		// One that lacks the commit stays empty, so what comes from it counts as changed.
		if sub := (&Repository{Root: filepath.Join(r.Root, path)}); isSubmodule && sub.Commit(ctx, pinned) != "" {
			err = errors.Join(err, sub.Export(ctx, pinned, filepath.Join(tree, path)))
		}
	}
	return err
}
