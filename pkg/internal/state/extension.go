package state

import (
	"fmt"
	"path/filepath"

	"github.com/keelson/keelson/pkg/internal/helmfile"
)

// IncludePatterns returns what the top file includes, relative to its folder. The error says why no release can be added to
// the state through a file that it includes.
func (s *State) IncludePatterns() (patterns []string, err error) {
	const otherwise = "; or run `keelson init --from-cluster` in an empty folder, and copy the releases from there"
	switch {
	case s.remote || s.options.Text != nil:
		return nil, fmt.Errorf("the state is no file on this machine; name one with -f%s", otherwise)
	case s.files != nil || len(s.docs) == 0 || s.docs[0].top.dialect == (helmfile.Dialect{}):
		return nil, fmt.Errorf("%s is Helmfile's, which has no include and could no longer read it; "+
			"to make it Keelson's, declare its clusters%s", s.File, otherwise)
	case !s.docs[0].hasClusters():
		return nil, fmt.Errorf("%s declares no clusters, so a release cannot be tied to those that it is on; declare them%s",
			s.File, otherwise)
	}
	for _, pattern := range s.docs[0].top.spec.Include {
		if relative, err := filepath.Rel(s.Dir, pattern.Abs(pattern.Value)); err == nil {
			patterns = append(patterns, relative)
		}
	}
	return patterns, nil
}
