package report

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// BeforeAsking repeats what decides the answer to a prompt, since the plan may have scrolled away: what is refused,
// what is deleted, and where the run writes. The run's outcomes are those that are certain at its start.
func (t Text) BeforeAsking(out io.Writer, run plan.Run) {
	p := t.printer(out)
	p.list(alarm, "Refused:", onClusters(run.Outcomes, func(s *plan.Outcome) []string {
		lines := convert(allRefusals(s), describeRefusal)
		if s.Result == plan.Failed {
			lines = append(lines, "it could not be planned")
		}
		return lines
	}))
	writing, stopped := writesOf(run)
	p.list(removed, "Deletes:", onClusters(writing, describeLosses))
	if len(stopped) > 0 {
		p.line(plain, "")
		p.line(changed, "Because of what is refused, nothing is written to %s.", strings.Join(stopped, ", "))
	}
	if len(writing) == 0 {
		return
	}
	rows := [][]cell{cells(strong, "WRITES TO", "ENVIRONMENT", "RELEASES", "SERVER")}
	for _, steps := range byCluster(writing) {
		target, server := steps[0].Target, ""
		if i := slices.IndexFunc(run.Clusters, func(c plan.Cluster) bool { return c.Name == target.ID.Cluster }); i >= 0 {
			server = run.Clusters[i].Server
		}
		rows = append(rows, cells(plain, target.ID.Cluster, target.Environment,
			cmp.Or(actionTally(steps).String(), "only a claim or a hold"), server))
	}
	p.line(plain, "")
	p.table(rows)
}

// BeforeGoingOn repeats what the run deletes in a later environment.
func (t Text) BeforeGoingOn(out io.Writer, run plan.Run, environment string) {
	writing, _ := writesOf(run)
	writing = slices.DeleteFunc(writing, func(s *plan.Outcome) bool { return s.Target.Environment != environment })
	t.printer(out).list(removed, "Deletes:", onClusters(writing, describeLosses))
}

func (p *printer) list(t tone, title string, items []string) {
	if len(items) > 0 {
		p.line(plain, "")
		p.line(t, "%s", title)
	}
	for _, item := range items {
		p.paragraph(plain, "  ", item)
	}
}

// onClusters gives each line that is said of a release once, with the clusters for which it is said.
func onClusters(steps []*plan.Outcome, say func(*plan.Outcome) []string) []string {
	type said struct{ release, cluster, text string }
	var all []said
	for _, s := range steps {
		for _, text := range say(s) {
			all = append(all, said{s.Target.ID.Release(), s.Target.ID.Cluster, text})
		}
	}
	return convert(groupBy(all, func(s said) string { return s.release + " " + s.text }), func(same []said) string {
		clusters := convert(same, func(s said) string { return s.cluster })
		return same[0].release + " on " + strings.Join(clusters, ", ") + ": " + same[0].text
	})
}

// allRefusals includes the one that stops the step only when its turn comes.
func allRefusals(s *plan.Outcome) []plan.Refusal {
	if s.PromotionBlock != nil && len(s.Refusals) == 0 {
		return []plan.Refusal{*s.PromotionBlock}
	}
	return s.Refusals
}

func describeRefusal(r plan.Refusal) string { return strings.TrimPrefix(r.Object+": "+r.Reason, ": ") }

// loses reports whether the object is deleted, be it in order to create it again.
func loses(o plan.Object) bool {
	return o.Hook == "" && (o.Change == plan.Delete || o.Change == plan.Replace)
}

// lossesOf names the objects that a step deletes, with the kinds that hold data first.
func lossesOf(s *plan.Outcome) []string {
	rank := func(o plan.Object) int {
		return slices.Index([]string{"Secret", "StatefulSet", "CustomResourceDefinition", "PersistentVolume",
			"PersistentVolumeClaim", "Namespace"}, o.Ref.Kind)
	}
	lost := slices.DeleteFunc(slices.Clone(s.Objects), func(o plan.Object) bool { return !loses(o) })
	slices.SortStableFunc(lost, func(a, b plan.Object) int { return rank(b) - rank(a) })
	return convert(lost, func(o plan.Object) string {
		if o.Ref.Namespace == s.Target.ID.Namespace {
			o.Ref.Namespace = ""
		}
		if o.Change == plan.Replace {
			return o.Ref.String() + " (to create it again)"
		}
		return o.Ref.String()
	})
}

// maxLosses is how many of a release's deletions are repeated by name.
const maxLosses = 30

func describeLosses(s *plan.Outcome) []string {
	names := model.Few(lossesOf(s), maxLosses)
	switch {
	case s.Action == plan.Uninstall:
		return []string{strings.TrimSuffix("the release, with "+names, ", with ")}
	case names != "":
		return []string{names}
	default:
		return nil
	}
}

// writesOf returns the steps that may write, and the clusters that would be written to if nothing were refused: those
// with a blocked step, and those of the environments after them.
func writesOf(run plan.Run) (writing []*plan.Outcome, stopped []string) {
	next := map[plan.Node][]plan.Node{}
	for _, edge := range run.Edges {
		if edge.Kind == plan.Promotion || edge.Kind == plan.Member {
			next[edge.From] = append(next[edge.From], edge.To)
		}
	}
	blocked := map[plan.Node]bool{}
	var block func(plan.Node)
	block = func(node plan.Node) {
		if !blocked[node] {
			blocked[node] = true
			for _, later := range next[node] {
				block(later)
			}
		}
	}
	for _, s := range run.Outcomes {
		if s.Result != plan.Planned && !s.SkippedForClaim {
			block(plan.NodeOf(s.Target.ID))
		}
	}
	for _, s := range run.Outcomes {
		switch cluster := s.Target.ID.Cluster; {
		case !s.NeedsLease():
		case !blocked[plan.NodeOf(s.Target.ID)]:
			if s.PromotionBlock == nil {
				writing = append(writing, s)
			}
		case !slices.Contains(stopped, cluster):
			stopped = append(stopped, cluster)
		}
	}
	return writing, stopped
}
