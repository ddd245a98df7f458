package gitsource

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/keelson/keelson/pkg/internal/git"
	"github.com/keelson/keelson/pkg/internal/memo"
)

// Cache keeps each commit's files, which never change once they are there, so several
// processes can share it. A branch or a tag is looked up once in each run.
type Cache struct {
	root  string
	trees memo.Map[Address, string]
}

// ErrNoRef says that a repository answered, and lacks the ref.
var ErrNoRef = errors.New("the repository has no branch or tag")

// NewCache does no I/O.
func NewCache(cacheDir string) *Cache { return &Cache{root: filepath.Join(cacheDir, "git")} }

// Fetch returns where the address's path is on this machine. The path need not exist, and
// may be a pattern.
func (c *Cache) Fetch(ctx context.Context, address Address) (string, error) {
	path := filepath.FromSlash(cmp.Or(address.Path, "."))
	if !filepath.IsLocal(path) {
		return "", fmt.Errorf("%s: the path leads out of the repository", address)
	}
	whole := address
	whole.Path = ""
	tree, err := c.trees.Do(whole, func() (string, error) { return c.tree(ctx, whole) })
	if err != nil {
		return "", fmt.Errorf("%s: %w", whole, err)
	}
	return filepath.Join(tree, path), nil
}

var (
	fullCommit  = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
	shortCommit = regexp.MustCompile(`^[0-9a-f]{7,39}$`)
)

func (c *Cache) tree(ctx context.Context, a Address) (string, error) {
	home := filepath.Join(c.root, fmt.Sprintf("%.12x", sha256.Sum256([]byte(a.URL))))
	if err := os.MkdirAll(home, 0o700); err != nil {
		return "", fmt.Errorf("%w; free some space, or set KEELSON_CACHE_HOME", err)
	}
	commit, ref, err := a.resolve(ctx, home)
	if err != nil {
		return "", err
	}
	tree := filepath.Join(home, commit)
	if _, err := os.Stat(tree); err == nil {
		return tree, nil
	}
	work, err := os.MkdirTemp(home, "fetching-")
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(work) }()
	if err := a.checkOut(ctx, work, commit, ref); err != nil {
		return "", err
	}
	if err := os.Rename(work, tree); err != nil {
		if _, statErr := os.Stat(tree); statErr != nil { // else another run was first
			return "", err
		}
	}
	return tree, nil
}

// git passes credentials in the environment, where other users cannot see them.
func (a Address) git(ctx context.Context, dir string, args ...string) (string, error) {
	env := []string{"GIT_TERMINAL_PROMPT=0", "GIT_CEILING_DIRECTORIES=" + filepath.Dir(dir), "GIT_DIR=" + filepath.Join(dir, ".git"), "GIT_WORK_TREE=" + dir,
		"GIT_INDEX_FILE=" + filepath.Join(dir, ".git", "index")}
	settings := [][2]string{{"core.autocrlf", "false"}, {"http.lowSpeedLimit", "1"}, {"http.lowSpeedTime", "25"}}
	if a.username+a.password != "" {
		settings = append(settings, [2]string{"http." + a.URL + ".extraHeader", "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(a.username+":"+a.password))})
	}
	count := 0
	_, _ = fmt.Sscan(os.Getenv("GIT_CONFIG_COUNT"), &count) // the user's own come first, if there are any
	for _, setting := range settings {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", count, setting[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, setting[1]))
		count++
	}
	return git.Run(ctx, dir, append(env, fmt.Sprint("GIT_CONFIG_COUNT=", count)), args...)
}

// resolve returns the commit that the ref stands for now, and the name to fetch it by.
func (a Address) resolve(ctx context.Context, dir string) (commit, ref string, err error) {
	if fullCommit.MatchString(a.Ref) {
		return a.Ref, a.Ref, nil
	}
	name := cmp.Or(a.Ref, "HEAD")
	out, err := a.git(ctx, dir, "ls-remote", "--", a.URL, name, name+"^{}")
	if err != nil {
		return "", "", err
	}
	commits := map[string]string{}
	for line := range strings.SplitSeq(out, "\n") {
		commit, ref, _ := strings.Cut(line, "\t")
		commits[ref] = commit
	}
	for _, ref := range []string{name, "refs/tags/" + name, "refs/heads/" + name} {
		if commit := cmp.Or(commits[ref+"^{}"], commits[ref]); fullCommit.MatchString(commit) {
			return commit, ref, nil
		}
	}
	if shortCommit.MatchString(a.Ref) {
		return a.Ref, "", nil
	}
	return "", "", fmt.Errorf("%w %s; correct ref", ErrNoRef, name)
}

func (a Address) checkOut(ctx context.Context, dir, commit, ref string) (err error) {
	run := func(args ...string) {
		if err == nil {
			_, err = a.git(ctx, dir, args...)
		}
	}
	run("init", "--quiet", "--template=")
	run("remote", "add", "--", "origin", a.URL)
	if err != nil {
		return err
	}
	// Not every server gives out a commit by its id, and none by a short one.
	if run("fetch", "--quiet", "--depth=1", "origin", ref); err != nil || ref == "" {
		err = nil
		run("fetch", "--quiet", "--tags", "--depth=2147483647", "origin")
	}
	run("checkout", "--quiet", "--detach", commit)
	if _, statErr := os.Stat(filepath.Join(dir, ".gitmodules")); statErr == nil {
		run("submodule", "--quiet", "update", "--init", "--recursive")
	}
	if err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(filepath.Join(dir, ".git")), dropOutwardLinks(dir))
}

// dropOutwardLinks keeps someone else's repository from bringing this machine's files into a chart.
func dropOutwardLinks(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	return fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink == 0 {
			return err
		}
		if _, err := root.Stat(path); err != nil {
			return root.Remove(path)
		}
		return nil
	})
}
