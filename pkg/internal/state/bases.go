package state

import (
	"context"
	"maps"
	"slices"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/textfile"
)

// withBases returns a part on top of its bases. Each base sees the values that the part saw,
// and not those of the other bases.
func (r *reader) withBases(ctx context.Context, doc *document, spec stateSpec, before *scope) (stateSpec, error) {
	var merged stateSpec
	var problems errlist.List
	for _, entry := range spec.Bases {
		path, err := r.locate(ctx, entry)
		if err == nil && (path == "" || !exists(path)) {
			err = entry.Errorf("the base %s does not exist; %s", textfile.Display(path),
				nearestFile(path, "create it, or correct the path, which is relative to the file that holds it"))
		}
		if err != nil {
			problems.Add(err)
			continue
		}
		base := &layer{doc: doc, scope: before, isBase: true}
		problems.Add(r.readLayer(ctx, base, path))
		extendState(&merged, base.spec)
	}
	extendState(&merged, spec)
	merged.place = spec.place
	return merged, problems.Err()
}

func extendState(into *stateSpec, over stateSpec) {
	environments := maps.Clone(over.Environments)
	for name, later := range environments {
		earlier, found := into.Environments[name]
		if !found {
			continue
		}
		merged := earlier
		extend(&merged, later)
		// The later layer is to win, also where the first file does.
		if merged.MergeStrategy == fallback {
			merged.Values = slices.Concat(later.Values, earlier.Values)
		}
		environments[name] = merged
	}
	over.Environments = environments
	// Helm keeps the last repository that is added under a name.
	into.Repositories = slices.DeleteFunc(slices.Clone(into.Repositories), func(earlier repositorySpec) bool {
		return slices.ContainsFunc(over.Repositories, func(later repositorySpec) bool { return later.Name == earlier.Name })
	})
	extend(into, over)
}
