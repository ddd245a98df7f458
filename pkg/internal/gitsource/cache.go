package gitsource

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/keelson/keelson/pkg/internal/memo"
)

// Cache keeps each commit's files, which never change once they are there, so several
// processes can share it. A branch or a tag is looked up, and a commit's files are checked,
// once in each run.
type Cache struct {
	root string
	// backoff is the first pause between tries.
	backoff time.Duration
	trees   memo.Map[Address, string]
}

// NewCache does no I/O.
func NewCache(cacheDir string) *Cache {
	return &Cache{root: filepath.Join(cacheDir, "git"), backoff: 250 * time.Millisecond}
}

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

// Has reports whether a path lies in the cache.
func (c *Cache) Has(path string) bool {
	within, err := filepath.Rel(c.root, path)
	return err == nil && filepath.IsLocal(within)
}

func (c *Cache) tree(ctx context.Context, a Address) (string, error) {
	home := filepath.Join(c.root, fmt.Sprintf("%.12x", sha256.Sum256([]byte(a.URL))))
	if err := os.MkdirAll(home, 0o700); err != nil {
		return "", unwritable(err)
	}
	commit, ref, err := remote{a, home, c.backoff}.resolve(ctx)
	if err != nil {
		return "", err
	}
	tree := filepath.Join(home, commit)
	if isIntact(tree) {
		return tree, nil
	}
	work, err := os.MkdirTemp(home, "fetching-")
	if err != nil {
		return "", unwritable(err)
	}
	defer func() { _ = os.RemoveAll(work) }()
	if err := (remote{a, work, c.backoff}).checkOut(ctx, commit, ref); err != nil {
		return "", err
	}
	if err := install(work, tree); err != nil {
		return "", unwritable(err)
	}
	return tree, nil
}

func unwritable(err error) error {
	return fmt.Errorf("the cache cannot be written: %w; make room, or set KEELSON_CACHE_HOME", err)
}
