package report

import (
	"cmp"
	"slices"

	"github.com/keelson/keelson/pkg/internal/model"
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

func byCluster(steps []*model.Step) [][]*model.Step {
	return groupBy(steps, func(s *model.Step) string { return s.Target.ID.Cluster })
}

func byRelease(steps []*model.Step) [][]*model.Step {
	groups := groupBy(steps, func(s *model.Step) string { return release(s.Target.ID) })
	slices.SortFunc(groups, func(a, b []*model.Step) int { return cmp.Compare(release(a[0].Target.ID), release(b[0].Target.ID)) })
	return groups
}

func clustersOf(steps []*model.Step) []string {
	return convert(steps, func(s *model.Step) string { return s.Target.ID.Cluster })
}

// convert never returns nil, so an empty list is [] and not null.
func convert[From, To any](items []From, f func(From) To) []To {
	out := make([]To, len(items))
	for i, item := range items {
		out[i] = f(item)
	}
	return out
}

func count(steps []*model.Step, match func(*model.Step) bool) (n int) {
	for _, step := range steps {
		if match(step) {
			n++
		}
	}
	return n
}
