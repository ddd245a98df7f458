package state

import (
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/statefile"
	"github.com/keelson/keelson/pkg/internal/strictyaml"
	"github.com/keelson/keelson/pkg/internal/suggest"
)

// parseNeed reads [[cluster/]namespace/]name from the right, since a context may hold
// slashes. What is left out is taken from the target that has the need.
func parseNeed(need string, from model.ID) model.ID {
	parts := strings.Split(need, "/")
	id, n := from, len(parts)
	id.Name = parts[n-1]
	if n > 1 && parts[n-2] != "" {
		id.Namespace = parts[n-2]
	}
	if n > 2 {
		id.Cluster = strings.Join(parts[:n-2], "/")
	}
	return id
}

// overrideNeed adjusts a need whose release has been moved to another namespace or context.
// A flag moves the releases of every file, and a top-level key only those of its own file.
func (doc *document) overrideNeed(need, from model.ID) model.ID {
	moves := func(override strictyaml.Text) bool {
		isFlag := override.Line == 0
		isNeeded := func(spec statefile.ReleaseSpec) bool { return spec.Name.Value == need.Name }
		return override.Value != "" && (isFlag || slices.ContainsFunc(doc.spec.Releases, isNeeded))
	}
	if need.Namespace != from.Namespace && moves(doc.spec.Namespace) {
		need.Namespace = from.Namespace
	}
	if need.Cluster != from.Cluster && moves(doc.spec.KubeContext) {
		need.Cluster = from.Cluster
	}
	return need
}

// index maps targets by their ID. If several have the same ID, the first is kept.
func index(targets ...[]*model.Target) map[model.ID]*model.Target {
	byID := map[model.ID]*model.Target{}
	for _, target := range slices.Backward(slices.Concat(targets...)) {
		byID[target.ID] = target
	}
	return byID
}

// checkNeeds checks the whole graph, whatever is selected later. Where the state has
// other errors, a need may be unknown only because its release could not be read.
func (s *State) checkNeeds(broken bool) error {
	var problems errlist.List
	byID := index(s.Targets, s.Elsewhere)
	// A wrong need is reported once, however many clusters its release goes to.
	reported := map[strictyaml.Text]bool{}
	last := lastStages(byID)
	for _, target := range s.Targets {
		for i, need := range target.Needs {
			written := s.sources[target].needs[i]
			switch needed, ok := byID[need]; {
			case ok && target.Stage > 0 && last(needed).Stage > target.Stage:
				problems.Add(written.Errorf("%s needs %s, whose file comes later (%s); change the order of the files, or remove the need",
					target.ID.Name, last(needed).ID.Name, last(needed).Position))
			case ok && target.Installed && !needed.Installed:
				s.warnAt(written.Position, "%s needs %s, which has installed: false", target.ID.Name, written.Value)
			case ok || reported[written]:
			case need.Cluster != target.ID.Cluster && (broken || s.Unknown != nil):
			default:
				reported[written] = true
				problems.Add(s.unknownNeed(target, need, written, broken))
			}
		}
	}
	problems.Add(s.findCycles(byID))
	return problems.Err()
}

// lastStages returns a function that finds the target with the latest stage among a target and all
// that it needs. Waiting for a later stage, even through a disabled release, would never end.
func lastStages(byID map[model.ID]*model.Target) func(*model.Target) *model.Target {
	found := map[*model.Target]*model.Target{}
	var last func(*model.Target) *model.Target
	last = func(target *model.Target) *model.Target {
		if found[target] != nil {
			return found[target]
		}
		found[target] = target
		for _, need := range target.Needs {
			if needed := byID[need]; needed != nil && last(needed).Stage > found[target].Stage {
				found[target] = last(needed)
			}
		}
		return found[target]
	}
	return last
}

// unknownNeed explains a need that names no target. It returns nil if the release may be one that could not be read.
func (s *State) unknownNeed(target *model.Target, need model.ID, written strictyaml.Text, broken bool) error {
	releases := s.sources[target].doc.spec.Releases
	if slices.ContainsFunc(releases, func(spec statefile.ReleaseSpec) bool { return spec.Faulty && spec.Name.Value == need.Name }) {
		return nil
	}
	var known []string
	for _, other := range s.All() {
		switch {
		case other.ID.Cluster == need.Cluster || need.Cluster != target.ID.Cluster:
			name := other.ID.Namespace + "/" + other.ID.Name
			switch {
			case need.Cluster != target.ID.Cluster:
				name = other.ID.String()
			case other.ID.Name == need.Name:
				return written.Errorf("%s needs %q, which is not in namespace %s; did you mean %q?",
					target.ID.Name, written.Value, need.Namespace, name)
			case !strings.Contains(written.Value, "/") && other.ID.Namespace == need.Namespace:
				name = other.ID.Name
			}
			known = append(known, name)
		case other.ID.Namespace == need.Namespace && other.ID.Name == need.Name:
			return written.Errorf("%s needs %q, which does not run on cluster %s; add that cluster to it, or name its cluster: %q",
				target.ID.Name, written.Value, need.Cluster, other.ID)
		}
	}
	mayBeNeeded := func(spec statefile.ReleaseSpec) bool {
		return spec.Name.Value == "" || spec.Name.Value == need.Name || strings.Contains(spec.Name.Value, "{{")
	}
	if broken && slices.ContainsFunc(releases, mayBeNeeded) {
		return nil
	}
	return written.Errorf("%s needs %q, which is not defined; %s", target.ID.Name, written.Value, suggest.Hint(written.Value, known))
}

func (s *State) findCycles(byID map[model.ID]*model.Target) error {
	var problems errlist.List
	finished := map[*model.Target]bool{}
	var chain []*model.Target
	var visit func(*model.Target)
	visit = func(target *model.Target) {
		if target == nil || finished[target] {
			return
		}
		if at := slices.Index(chain, target); at >= 0 {
			var names []string
			for _, member := range append(slices.Clone(chain[at:]), target) {
				names = append(names, relativeName(member.ID, target.ID))
			}
			problems.Add(target.Position.Errorf("needs form a cycle: %s; remove one of them", strings.Join(names, " -> ")))
			return
		}
		chain = append(chain, target)
		for _, need := range target.Needs {
			visit(byID[need])
		}
		chain = chain[:len(chain)-1]
		finished[target] = true
	}
	for _, target := range s.Targets {
		visit(target)
	}
	return problems.Err()
}

// relativeName leaves the cluster out where it can, so that a mistake that repeats on
// each cluster is reported once.
func relativeName(id, from model.ID) string {
	if id.Cluster == from.Cluster {
		return id.Namespace + "/" + id.Name
	}
	return id.String()
}

// Order returns, for each selected target, the selected targets that must finish before
// it: those it needs, directly or through targets that are not selected.
func (s *State) Order(selected []*model.Target) map[model.ID][]model.ID {
	byID, chosen := index(s.Targets, s.Elsewhere), index(selected)
	order := map[model.ID][]model.ID{}
	for _, target := range selected {
		seen := map[model.ID]bool{}
		for queue := slices.Clone(target.Needs); len(queue) > 0; queue = queue[1:] {
			switch need := queue[0]; {
			case seen[need]:
			case chosen[need] != nil:
				order[target.ID] = append(order[target.ID], need)
			case byID[need] != nil:
				queue = append(queue, byID[need].Needs...)
			}
			seen[queue[0]] = true
		}
	}
	return order
}
