package state

import (
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
)

// LockFile returns the path of the lock file that covers a target.
func (s *State) LockFile(target *model.Target) string { return s.sources[target].doc.lockFile() }

// LockFiles returns the lock files of this run's state files. Those that came from git must not be written.
func (s *State) LockFiles(fromGitToo bool) (paths []string) {
	for _, doc := range s.docs {
		if path := doc.lockFile(); (fromGitToo || !doc.remote) && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func (doc *document) lockFile() string {
	if path := doc.spec.LockFilePath; path.Value != "" {
		return path.Abs(path.Value)
	}
	return lockPath(doc.path)
}

// lockPath is the state's name with .lock in place of its extensions.
func lockPath(statePath string) string {
	for _, suffix := range []string{".gotmpl", ".yaml", ".yml"} {
		statePath = strings.TrimSuffix(statePath, suffix)
	}
	return statePath + ".lock"
}
