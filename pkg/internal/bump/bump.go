package bump

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/keelson/keelson/pkg/internal/charts"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/state"
	"github.com/keelson/keelson/pkg/internal/textfile"
)

// Chart is a target's chart, with the versions that it could have.
type Chart struct {
	Ref  model.ChartRef
	Wish charts.Wish
	Pin
	// Lock is the path of the lock file that has a say in it, if there is one.
	Lock string
	// Err says why the versions are unknown.
	Err error
}

// Request asks to move some targets by steps of up to a level.
type Request struct {
	State   *state.State
	Targets []*model.Target
	Level   Level
	// Chart looks up the chart of any target of the run's environments. It is called for one target many times.
	Chart func(*model.Target) Chart
	// Usable fetches a version of a chart, as an apply would.
	Usable func(ref model.ChartRef, version string) error
}

// Result is an update that has been shown to work, and is yet to be written.
type Result struct {
	Updates map[*model.Target]model.ChartUpdate
	Edits   []textfile.Edit
	// State is the state after the edits.
	State *state.State
	// Locks has, for each lock file that must follow, the versions to lock the charts of that state at.
	Locks map[string]map[model.ChartRef]string
}

// move is one written version that changes, with all the targets that read it.
type move struct {
	place place
	text  string
	// to has the version of each target, which for a short version may differ from chart to chart.
	to map[*model.Target]string
	// passengers are read along with them, and have nothing installed.
	passengers []*model.Target
}

type planner struct {
	Request
	selected map[*model.Target]bool
	updates  map[*model.Target]model.ChartUpdate
	// unedited is a copy of the state that gives no warnings. The run's own would warn of releases that the run is not about.
	unedited func() (*state.State, error)
}

// Plan works out the update. What cannot be moved is said in Updates, and the rest goes on.
func Plan(ctx context.Context, request Request) (Result, error) {
	p := &planner{Request: request, selected: map[*model.Target]bool{}, updates: map[*model.Target]model.ChartUpdate{}}
	p.unedited = sync.OnceValues(func() (*state.State, error) { return p.State.Edited(ctx, nil) })
	for _, target := range p.Targets {
		p.selected[target] = true
	}
	moves, err := p.findMoves(ctx)
	if err != nil {
		return Result{}, err
	}
	moves, proof := p.prove(ctx, moves)
	for _, m := range moves {
		for target, version := range m.to {
			p.moved(target, version, m.place.String())
		}
	}
	p.moveInLocks()
	p.noteLimits()
	return Result{Updates: p.updates, Edits: proof.edits, State: proof.state, Locks: p.locks(proof.state)}, ctx.Err()
}

func (p *planner) moved(target *model.Target, version, at string) {
	p.updates[target] = model.ChartUpdate{To: version, At: at, Note: p.updates[target].Note}
}

func (p *planner) note(targets []*model.Target, failed bool, format string, args ...any) {
	for _, target := range targets {
		if c := p.selectedChart(target); len(c.reachable(p.Level)) > 0 {
			p.updates[target] = model.ChartUpdate{Note: fmt.Sprintf(format, args...), Failed: failed}
		}
	}
}

// selectedChart has no versions for a target that is not to be moved.
func (p *planner) selectedChart(target *model.Target) Chart {
	if !p.selected[target] {
		return Chart{}
	}
	return p.Chart(target)
}

// texts returns what could be written in place of a chart's version, newest first.
func (p *planner) texts(c Chart) (texts []string) {
	for _, version := range c.reachable(p.Level) {
		if text := c.spell(version); text != c.written() {
			texts = append(texts, text)
		}
	}
	return texts
}

func (p *planner) findMoves(ctx context.Context) (moves []move, err error) {
	wanted, unplaced := map[string]bool{}, map[*model.Target]bool{}
	for _, target := range p.Targets {
		if c := p.Chart(target); len(p.texts(c)) > 0 {
			wanted[c.written()], unplaced[target] = true, true
		}
	}
	if len(wanted) == 0 {
		return nil, nil
	}
	files, err := p.State.OwnFiles(ctx)
	if err != nil {
		return nil, fmt.Errorf("an update is checked in every environment, so each must be readable: %w", err)
	}
	places := placesOf(files, wanted)
	readers, entangled := findReaders(ctx, p.State, places)
	for _, place := range places {
		own := slices.DeleteFunc(slices.Clone(readers[place]), func(target *model.Target) bool {
			return !unplaced[target] || p.Chart(target).written() != strings.ReplaceAll(place.text, "_", "+")
		})
		for _, target := range own {
			delete(unplaced, target)
		}
		if len(own) > 0 {
			moves = append(moves, p.moveAt(place, own[0], readers[place])...)
		}
	}
	for target := range unplaced {
		written := p.Chart(target).written()
		if i := slices.IndexFunc(entangled, func(place place) bool { return place.text == written }); i >= 0 {
			p.note([]*model.Target{target}, true, "%s at %s decides more than a chart's version; change it by hand", written, entangled[i])
			continue
		}
		p.note([]*model.Target{target}, true, "the version %s is not written in a file that can be edited: it may be put together "+
			"by a template, or come from a variable, a flag, an encrypted file or git; change it there", written)
	}
	return moves, nil
}

// moveAt returns the move to the newest version that every reader of a place can take, if there is one.
func (p *planner) moveAt(at place, leader *model.Target, readers []*model.Target) []move {
	m := move{place: at, to: map[*model.Target]string{}}
	var bound []*model.Target
	for _, reader := range readers {
		inRun := slices.Contains(p.State.Environments, reader.Environment)
		switch {
		case !reader.Installed, reader.Disabled && !inRun:
			m.passengers = append(m.passengers, reader)
		case !reader.Disabled && !p.selected[reader]:
			p.note(readers, true, "%s is also the version of %s in %s, which is not selected; "+
				"select that too, or give it a version of its own", at, reader.ID, reader.Environment)
			return nil
		case p.Chart(reader).Lock != "" && !slices.Contains(p.State.LockFiles(false), p.Chart(reader).Lock):
			p.note(readers, true, "the lock file of %s comes from git, and could not follow; update it there", reader.ID)
			return nil
		default:
			bound = append(bound, reader)
		}
	}
	m.text = p.commonText(at, leader, bound)
	if m.text == "" {
		return nil
	}
	for _, reader := range bound {
		c := p.Chart(reader)
		versions := c.reachable(p.Level)
		m.to[reader] = versions[slices.IndexFunc(versions, func(version string) bool { return c.spell(version) == m.text })]
		if err := p.Usable(c.Ref, m.to[reader]); err != nil {
			p.note(readers, true, "version %s cannot be used: %v", m.to[reader], err)
			return nil
		}
	}
	return []move{m}
}

// commonText returns the newest text that suits all readers, or "". It tells each that could go further who holds it back.
func (p *planner) commonText(at place, leader *model.Target, readers []*model.Target) string {
	textsOf := map[*model.Target][]string{}
	for _, reader := range readers {
		textsOf[reader] = p.texts(p.Chart(reader))
	}
	lacking := func(text string) int {
		return slices.IndexFunc(readers, func(reader *model.Target) bool { return !slices.Contains(textsOf[reader], text) })
	}
	for _, reader := range readers {
		texts := textsOf[reader]
		if len(texts) == 0 || lacking(texts[0]) < 0 {
			continue
		}
		switch other := p.Chart(readers[lacking(texts[0])]); {
		case other.Err != nil || other.Wish.Fixed != "":
			p.note([]*model.Target{reader}, true, "%s is also the version of %s, whose versions are unknown", at, other.Wish.Label)
		default:
			p.note([]*model.Target{reader}, false, "%s is also the version of %s, which cannot go to %s", at, other.Wish.Label, texts[0])
		}
	}
	texts := textsOf[leader]
	if i := slices.IndexFunc(texts, func(text string) bool { return lacking(text) < 0 }); i >= 0 {
		return texts[i]
	}
	return ""
}

// prove returns the moves that do just what they are meant to, and the state that they make together.
func (p *planner) prove(ctx context.Context, moves []move) (proven []move, proof trial) {
	proof = trial{state: p.State}
	if len(moves) == 0 {
		return nil, proof
	}
	if t, ok := p.tryMoves(ctx, moves); ok && p.objectToValues(ctx, t.state) == "" {
		return moves, t
	}
	for _, m := range moves {
		t, ok := p.tryMoves(ctx, append(slices.Clip(proven), m))
		remedy := "change it by hand"
		if ok {
			objection := p.objectToValues(ctx, t.state)
			if objection == "" {
				proven, proof = append(proven, m), t
				continue
			}
			remedy = objection + "; " + remedy
		} else if shortVersion.MatchString(m.text) {
			remedy = "put the version in quotes, or YAML reads it as a number"
		}
		p.note(slices.Collect(maps.Keys(m.to)), true, "writing %s at %s would not give just that version; %s", m.text, m.place, remedy)
	}
	return proven, proof
}

func (p *planner) tryMoves(ctx context.Context, moves []move) (trial, bool) {
	texts, want := map[place]string{}, map[*model.Target]string{}
	var passengers []*model.Target
	for _, m := range moves {
		texts[m.place] = m.text
		if strings.HasSuffix(strings.TrimSuffix(m.place.file.Text[:m.place.offset], "v"), ":") { // a registry's tag cannot hold a +
			texts[m.place] = strings.ReplaceAll(m.text, "+", "_")
		}
		for target := range m.to {
			c := p.Chart(target)
			want[target] = strings.TrimSuffix(c.Constraint, c.written()) + m.text
		}
		passengers = append(passengers, m.passengers...)
	}
	t, ok := try(ctx, p.State, texts)
	for _, passenger := range passengers {
		delete(t.changed, passenger)
	}
	return t, ok && maps.Equal(t.changed, want)
}

// noteLimits says where a range is what keeps a chart from a newer version.
func (p *planner) noteLimits() {
	for _, target := range p.Targets {
		c, update := p.Chart(target), p.updates[target]
		newer := c.newer(p.Level)
		if update.Note == "" && len(newer) > 0 && !slices.Contains(c.reachable(p.Level), newer[0]) {
			update.Note = fmt.Sprintf("the range %s leaves out %s", c.Constraint, newer[0])
			p.updates[target] = update
		}
	}
}
