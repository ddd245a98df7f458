package state

import "slices"

// picking is what the entries of helmfiles that lead to a file make of -l.
type picking struct {
	// by is the entry whose selectors stand in place of -l, if one does.
	by        *place
	selectors []selector
	// gates are the selectors of each entry on the way. One that contradicts -l shuts the file out.
	gates [][]selector
}

func (p picking) isPlain() bool { return p.by == nil }

func (p picking) within(entry helmfileSpec, explicit bool) (picking, error) {
	if entry.SelectorsInherited && len(entry.Selectors) > 0 {
		return p, entry.Errorf("selectors and selectorsInherited exclude each other; remove one")
	}
	if entry.SelectorsInherited || entry.Selectors == nil && !explicit {
		return p, nil
	}
	inner := picking{by: &entry.place, gates: p.gates}
	for _, written := range entry.Selectors {
		parsed, err := parseSelector(written.value)
		if err != nil {
			return p, written.Errorf("%s", err.Error()) // a fault of the state, not of the command line
		}
		inner.selectors = append(inner.selectors, parsed)
	}
	if len(inner.selectors) > 0 {
		inner.gates = append(slices.Clip(p.gates), inner.selectors)
	}
	return inner, nil
}

// admits reports whether the command line's selectors leave the file in the run.
func (p picking) admits(asked []selector) bool {
	return len(asked) == 0 || !slices.ContainsFunc(p.gates, func(gate []selector) bool {
		return !slices.ContainsFunc(gate, func(own selector) bool { return slices.ContainsFunc(asked, own.agreesWith) })
	})
}

// agreesWith is false where two selectors demand different values of one label.
func (s selector) agreesWith(other selector) bool {
	return !slices.ContainsFunc(s, func(a term) bool {
		return slices.ContainsFunc(other, func(b term) bool { return !a.negated && !b.negated && a.key == b.key && a.value != b.value })
	})
}
