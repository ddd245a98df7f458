package state

import (
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Grouped is a release as Helmfile's show-dag lists it. Of its own file, it needs only releases of a lower Group.
type Grouped struct {
	Group int
	Name  string
	Needs []string
}

// Groups returns the targets of each state file that has any, in the order of their groups.
func (s *State) Groups(targets []*model.Target) (files [][]Grouped) {
	for _, doc := range s.docs {
		own := slices.DeleteFunc(slices.Clone(targets), func(t *model.Target) bool { return s.sources[t].doc != doc })
		slices.SortStableFunc(own, func(a, b *model.Target) int { return s.sources[a].index - s.sources[b].index })
		groupOf := s.groupsOf(own)
		var releases []Grouped
		for _, target := range own {
			src := s.sources[target]
			release := Grouped{Group: groupOf(target.ID), Name: src.helmfileID(target.ID, target.ID)}
			for _, need := range target.Needs {
				release.Needs = append(release.Needs, src.helmfileID(need, target.ID))
			}
			releases = append(releases, release)
		}
		slices.SortStableFunc(releases, func(a, b Grouped) int { return a.Group - b.Group })
		if releases != nil {
			files = append(files, releases)
		}
	}
	return files
}

// groupsOf returns a function for the length of the longest chain of needs, among the targets, that ends at one of them.
func (s *State) groupsOf(targets []*model.Target) func(model.ID) int {
	needs, groups := s.Order(targets), map[model.ID]int{}
	var groupOf func(model.ID) int
	groupOf = func(id model.ID) int {
		if groups[id] == 0 {
			groups[id] = 1
			for _, need := range needs[id] {
				groups[id] = max(groups[id], groupOf(need)+1)
			}
		}
		return groups[id]
	}
	return groupOf
}

// helmfileID names a target, or one that it needs, with only the context and the namespace that the state spells out.
func (src *source) helmfileID(id, own model.ID) string {
	if id.Cluster == own.Cluster && !src.doc.hasClusters() {
		id.Cluster = src.release.KubeContext
	}
	if id.Namespace == own.Namespace && !src.doc.hasClusters() {
		id.Namespace = src.release.Namespace
	}
	return strings.TrimLeft(id.Cluster+"/"+id.Release(), "/")
}
