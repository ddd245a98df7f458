package cluster

import (
	"cmp"
	"slices"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Kinds lists what is served, each kind at its preferred version, sorted.
func (a *APIs) Kinds() []model.Ref {
	var kinds []model.Ref
	for kind, version := range a.preferred {
		kinds = append(kinds, model.Ref{APIVersion: kind.WithVersion(version).GroupVersion().String(), Kind: kind.Kind})
	}
	slices.SortFunc(kinds, func(a, b model.Ref) int {
		return cmp.Or(cmp.Compare(a.APIVersion, b.APIVersion), cmp.Compare(a.Kind, b.Kind))
	})
	return kinds
}
