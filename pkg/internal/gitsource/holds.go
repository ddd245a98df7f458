package gitsource

import "path/filepath"

// Holds reports whether a path is that of a file that was fetched. It takes a nil.
func (c *Cache) Holds(path string) bool {
	if c == nil {
		return false
	}
	resolve := func(path string) string {
		path, _ = filepath.Abs(path) // without a working directory, nothing was fetched to a relative path
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			return resolved
		}
		return path
	}
	within, err := filepath.Rel(resolve(c.root), resolve(path))
	return err == nil && filepath.IsLocal(within)
}
