package state

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/keelson/keelson/pkg/internal/model"
)

// SecretFiles returns the paths of the SOPS files of this run's environments, and of the targets and their
// clusters, sorted. It needs no key. It leaves out the files from git, which belong to another repository,
// and those that cannot be found, which reading the values reports.
func (s *State) SecretFiles(ctx context.Context, targets []*model.Target) []string {
	r := cmp.Or(s.reader.keyless, s.reader)
	found := map[string]bool{}
	addScope := func(sc *scope) (stateValues, error) {
		state, err := r.stateValues(ctx, sc)
		for _, path := range state.secretFiles {
			found[path] = true
		}
		return state, err
	}
	for _, doc := range s.docs {
		_, _ = addScope(doc.scope)
	}
	for _, target := range targets {
		src := s.sources[target]
		b := &valuesBuilder{reader: r, src: src}
		b.state, b.stateErr = addScope(src.site.scope)
		for _, entry := range src.spec.Secrets {
			if !isRemote(entry.Value) {
				b.data = src.forFiles(src.site.scope.data().withValues(b.state))
				found[b.path(ctx, src.spec.ValuesPathPrefix, entry, "secrets", missingPolicy{})] = true
			}
		}
	}
	maps.DeleteFunc(found, func(path string, _ bool) bool { return path == "" || s.options.Git.Has(path) })
	return slices.Sorted(maps.Keys(found))
}
