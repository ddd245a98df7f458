package report

import (
	"cmp"
	"slices"

	"github.com/keelson/keelson/pkg/internal/plan"
)

// groupBy keeps the order of the items, and that in which the groups first appear.
func groupBy[T any](items []T, key func(T) string) (groups [][]T) {
	index := map[string]int{}
	for _, item := range items {
		i, ok := index[key(item)]
		if !ok {
			i, index[key(item)] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

func byCluster(steps []*plan.Outcome) [][]*plan.Outcome {
	return groupBy(steps, func(s *plan.Outcome) string { return s.Target.ID.Cluster })
}

func byRelease(steps []*plan.Outcome) [][]*plan.Outcome {
	groups := groupBy(steps, func(s *plan.Outcome) string { return s.Target.ID.Release() })
	slices.SortFunc(groups, func(a, b []*plan.Outcome) int {
		return cmp.Compare(a[0].Target.ID.Release(), b[0].Target.ID.Release())
	})
	return groups
}

func clustersOf(steps []*plan.Outcome) []string {
	return convert(steps, func(s *plan.Outcome) string { return s.Target.ID.Cluster })
}

// convert never returns nil, so an empty list is [] and not null.
func convert[From, To any](items []From, f func(From) To) []To {
	out := make([]To, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

func count[T any](items []T, match func(T) bool) (n int) {
	for _, item := range items {
		if match(item) {
			n++
		}
	}
	return n
}
