package bump

import (
	"slices"

	"github.com/keelson/keelson/pkg/internal/charts"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/state"
	"github.com/keelson/keelson/pkg/internal/textfile"
)

// entry is one entry of a lock file. Like a written version, it may serve many targets.
type entry struct{ lock, address, constraint string }

func entryOf(s *state.State, target *model.Target) entry {
	ref, _, _ := s.Chart(target)
	wish, _ := charts.WishOf(ref) // a chart with a mistake has no address, and shares no entry with one that is moved
	return entry{s.LockFile(target), wish.Address, wish.Constraint}
}

// moveInLocks moves the charts whose range stays as it is written to a newer version within it.
func (p *planner) moveInLocks() {
	unselected := map[entry]*model.Target{}
	for _, target := range slices.Backward(p.State.All()) {
		if target.Installed && !target.Disabled && !p.selected[target] {
			unselected[entryOf(p.State, target)] = target
		}
	}
	for _, target := range p.Targets {
		c, alone := p.Chart(target), []*model.Target{target}
		within := slices.DeleteFunc(c.reachable(p.Level), func(version string) bool { return c.spell(version) != c.written() })
		if update := p.updates[target]; c.Lock == "" || len(within) == 0 || update.To != "" || update.Failed {
			continue
		}
		if other := unselected[entryOf(p.State, target)]; other != nil {
			p.note(alone, true, "its entry in %s is also that of %s in %s, which is not selected; select that too",
				textfile.Display(c.Lock), other.ID, other.Environment)
		} else if !slices.Contains(p.State.LockFiles(false), c.Lock) {
			p.note(alone, true, "its lock file comes from git; update it there")
		} else if err := p.Usable(c.Ref, within[0]); err != nil {
			p.note(alone, true, "version %s cannot be used: %v", within[0], err)
		} else {
			p.moved(target, within[0], textfile.Display(c.Lock))
		}
	}
}

// locks returns the versions that the lock files are to have. A target that comes to share an entry takes that entry's version.
func (p *planner) locks(edited *state.State) map[string]map[model.ChartRef]string {
	staying := map[entry]*model.Target{}
	for _, target := range p.State.All() {
		if target.Installed && !target.Disabled && p.updates[target].To == "" {
			staying[entryOf(p.State, target)] = target
		}
	}
	locks := map[string]map[model.ChartRef]string{}
	twins := edited.All()
	for i, target := range p.State.All() {
		update := p.updates[target]
		if update.To == "" || p.Chart(target).Lock == "" {
			continue
		}
		now := entryOf(edited, twins[i])
		if locks[now.lock] == nil {
			locks[now.lock] = map[model.ChartRef]string{}
		}
		if other := staying[now]; other != nil && !p.Chart(target).Exact() {
			update.To = p.Chart(other).Current
			p.updates[target] = update
			continue
		}
		ref, _, _ := edited.Chart(twins[i]) // it is the chart that was looked up
		locks[now.lock][ref] = update.To
	}
	return locks
}
