package report

import (
	"fmt"
	"slices"
	"time"

	"github.com/keelson/keelson/pkg/internal/page"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// noticeable is the shortest pause that the timeline explains.
const noticeable = time.Second

// clock has the times of a run that was applied.
type clock struct {
	waits
	start, end time.Time
	// last has, for each node, its member that ended last.
	last  map[plan.Node]*plan.Outcome
	soaks map[string]time.Duration
}

func endOf(s *plan.Outcome) time.Time { return s.Started.Add(s.Duration) }

// timeline has a bar for each target that was written or has failed, in the order of their starts.
func (b *pageBuilder) timeline() (timeline page.Timeline) {
	started := slices.DeleteFunc(slices.Clone(b.Outcomes), func(s *plan.Outcome) bool { return s.Started.IsZero() })
	if len(started) == 0 {
		return timeline
	}
	slices.SortStableFunc(started, func(x, y *plan.Outcome) int { return x.Started.Compare(y.Started) })
	c := clock{waits: newWaits(b.Run), start: started[0].Started, last: map[plan.Node]*plan.Outcome{}, soaks: map[string]time.Duration{}}
	c.end = endOf(slices.MaxFunc(started, func(x, y *plan.Outcome) int { return endOf(x).Compare(endOf(y)) }))
	for _, rollout := range b.Rollouts {
		c.soaks[rollout.Environment] = rollout.Soak
	}
	timeline.Length = spellDuration(c.end.Sub(c.start))
	for _, s := range started {
		if s.Writes() || s.Result != plan.Done || s.Duration >= noticeable {
			timeline.Bars = append(timeline.Bars, page.Bar{
				Link:   page.Link{Text: s.Target.ID.String(), To: b.anchor(s.Target.ID.String())},
				Result: resultLabel(s),
				Start:  c.percent(s.Started.Sub(c.start)),
				Width:  c.percent(s.Duration),
				Took:   "in " + spellDuration(s.Duration),
				Waited: c.waited(s),
			})
		}
	}
	return timeline
}

func (c clock) percent(d time.Duration) float64 {
	return 100 * float64(d) / float64(max(c.end.Sub(c.start), time.Millisecond))
}

func spellDuration(d time.Duration) string {
	if d < time.Second {
		return d.Round(10 * time.Millisecond).String()
	}
	return d.Round(100 * time.Millisecond).String()
}

// lastOf returns the target of a node that ended last, or nil if none of them started.
func (c clock) lastOf(node plan.Node) *plan.Outcome {
	if s := c.outcomes[node]; s != nil && !s.Started.IsZero() {
		return s
	}
	if _, known := c.last[node]; !known {
		c.last[node] = nil // a saved plan may have been damaged into a cycle
		c.last[node], _ = c.latest(c.incoming[node])
	}
	return c.last[node]
}

// latest returns the target that ended last of all that the edges come from, and the edge that leads from it.
func (c clock) latest(edges []plan.Edge) (last *plan.Outcome, by plan.Edge) {
	for _, edge := range edges {
		if s := c.lastOf(edge.From); s != nil && (last == nil || endOf(s).After(endOf(last))) {
			last, by = s, edge
		}
	}
	return last, by
}

// waited says what kept a target from starting earlier.
func (c clock) waited(s *plan.Outcome) string {
	last, edge := c.latest(c.of(s))
	free, text := c.start, ""
	if last != nil {
		free, text = endOf(last), "waited for "+spellWait(s, last, edge.Kind)
	}
	pause := s.Started.Sub(free)
	if pause < noticeable {
		return text
	}
	why := "its turn"
	if edge.Kind == plan.Promotion || edge.Kind == plan.Wave {
		why = "a last check or a confirmation"
		if c.soaks[last.Target.Environment] > 0 {
			why = "the soak"
		}
	}
	if text == "" {
		return fmt.Sprintf("waited %s for %s", spellDuration(pause), why)
	}
	return fmt.Sprintf("%s, and then %s for %s", text, spellDuration(pause), why)
}

func spellWait(s, last *plan.Outcome, kind plan.EdgeKind) string {
	name := last.Target.ID.Release()
	if last.Target.ID.Cluster != s.Target.ID.Cluster {
		name += " on " + last.Target.ID.Cluster
	}
	switch {
	case kind == plan.Needs && (s.Action == plan.Uninstall || s.RollbackTo > 0):
		return name + ", which needs it"
	case kind == plan.Needs:
		return name + ", which it needs"
	case kind == plan.Promotion:
		return fmt.Sprintf("environment %s, where the last was %s", last.Target.Environment, name)
	case kind == plan.Wave:
		return fmt.Sprintf("wave %d, where the last was %s", last.Wave, name)
	case kind == plan.Queue:
		return name + ", because of maxParallelClusters"
	case kind == plan.Rename:
		return name + ", because it was renamed"
	default:
		return name + ", which goes first"
	}
}
