// Package gate judges the health of a target's objects, and waits for it.
package gate

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"k8s.io/client-go/kubernetes/scheme"

	"github.com/keelson/keelson/pkg/health"
	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/model"
)

// Gate judges the objects of one target.
type Gate struct {
	Client  *cluster.Client
	Checker *health.Checker
	Options model.Options
	// Progress is told what the gate is waiting for.
	Progress func(string)
}

// Object is one object to judge. Live is its latest known version, or nil if it does not exist.
type Object struct {
	Ref  model.Ref
	Live map[string]any
	// Written is set when this revision wrote the object, and Before is then what it was until
	// then, or nil.
	Written bool
	Before  map[string]any
	// Wanted is the object as the release has it, if that is known.
	Wanted map[string]any
	// Undone, if set, says how someone has taken back the revision's change in a version of the object.
	Undone func(live map[string]any) string
	// Unobserved is set for a Job that has removed itself, and whose end no gate has seen.
	Unobserved bool
}

// Verdict is a check's result, corrected for a status that is out of date.
type Verdict struct {
	health.Result
	// Dated is set when the status says which generation it is about.
	Dated bool
	// Stuck is set when only a person can make the object pass, and Final when nobody can.
	Stuck, Final bool
}

// Passes reports whether the object lets the gate open.
func (v Verdict) Passes() bool {
	return v.By == health.ByNothing || v.Status == health.Healthy || v.Status == health.Suspended
}

func (v Verdict) String() string {
	if v.Message == "" {
		return string(v.Status)
	}
	return fmt.Sprintf("%s: %s", v.Status, v.Message)
}

// exempt reports whether the state has taken the object out of the gate.
func (g *Gate) exempt(ref model.Ref) bool {
	return ref.Is("batch", "Job") && !g.Options.WaitForJobs ||
		slices.ContainsFunc(g.Options.IgnoreHealth, func(m model.ObjectMatch) bool { return m.Matches(ref) })
}

func isCustom(ref model.Ref) bool {
	return !scheme.Scheme.IsGroupRegistered(ref.Group()) && !ref.IsCRD() && ref.Group() != "apiregistration.k8s.io"
}

// Judge gives one object's verdict.
func (g *Gate) Judge(ctx context.Context, o Object) Verdict {
	if g.exempt(o.Ref) || o.Unobserved {
		return Verdict{}
	}
	if o.Undone != nil {
		if how := o.Undone(o.Live); how != "" {
			return Verdict{Result: health.Result{Status: health.Degraded, Message: how, By: health.ByRule}, Final: true}
		}
	}
	if ended, _ := hookOutcome(o.Ref, o.Live); ended && model.RunsOnce(o.Ref, o.Live) { // its outcome holds while it is deleted
		o.Live = diff.Fields("metadata", "deletionTimestamp").Set(o.Live, nil)
	}
	v := g.check(ctx, o.Ref, o.Live)
	switch {
	case o.Live == nil || v.By == health.ByNothing:
	case v.Passes() && o.Wanted != nil:
		return g.reviewPass(ctx, o, v)
	case v.By != health.ByRule:
	case o.Ref.Is("", "PersistentVolumeClaim") && v.Status == health.Progressing && g.Client != nil:
		return g.reviewPendingClaim(ctx, o.Live, v)
	case model.RunsOnce(o.Ref, o.Live):
		_, failure := hookOutcome(o.Ref, o.Live)
		v.Final = failure != nil
	}
	return v
}

func (g *Gate) check(ctx context.Context, ref model.Ref, live map[string]any) Verdict {
	if live == nil {
		// A ConfigMap or a Service has a check, but its absence says nothing of the release's health.
		if !g.Checker.Policy(ref.Group(), ref.Kind).Gated || ref.Group() == "" && ref.Kind != "PersistentVolumeClaim" && ref.Kind != "Pod" {
			return Verdict{}
		}
		return Verdict{Result: health.Result{Status: health.Missing, Message: "it does not exist", By: health.ByRule}}
	}
	v := Verdict{Result: g.Checker.Check(ctx, live)}
	observed, dated := observedGeneration(live)
	generation, _ := diff.Fields("metadata", "generation").Get(live).(int64)
	v.Dated = dated
	if dated && observed < generation && v.By != health.ByNothing && v.Status != health.Progressing {
		v.Status = health.Progressing
		v.Message = fmt.Sprintf("its status is about generation %d, and its controller has yet to report on generation %d",
			observed, generation)
	}
	return v
}

// observedGeneration takes the newest of the conditions' where the status has none of its own:
// operators do not restamp a condition that they did not touch.
func observedGeneration(live map[string]any) (observed int64, ok bool) {
	read := func(holder any) int64 {
		n, _ := strconv.ParseInt(fmt.Sprint(diff.Fields("observedGeneration").Get(holder)), 10, 64)
		return n
	}
	observed = read(live["status"])
	if observed > 0 {
		return observed, true
	}
	conditions, _ := diff.Fields("status", "conditions").Get(live).([]any)
	for _, condition := range conditions {
		observed = max(observed, read(condition))
	}
	return observed, observed > 0
}

func severity(status health.Status) int {
	bestFirst := []health.Status{health.Healthy, health.Suspended, health.Progressing, health.Missing, health.Degraded, health.Unknown}
	return slices.Index(bestFirst, status)
}

// summarize gives a target the worst of its objects' verdicts. With none, it has no status.
func (g *Gate) summarize(objects []Object, verdicts []Verdict) model.Health {
	summary := model.Health{Passes: true}
	var lines []string
	for i, v := range verdicts {
		ref := objects[i].Ref
		if v.By == health.ByNothing {
			if isCustom(ref) || g.exempt(ref) || objects[i].Unobserved {
				summary.NotGated = append(summary.NotGated, ref.String())
			}
			continue
		}
		if severity(v.Status) > severity(health.Status(summary.Status)) {
			summary.Status = string(v.Status)
		}
		summary.Passes = summary.Passes && v.Passes()
		if v.Status != health.Healthy {
			lines = append(lines, fmt.Sprintf("%s is %s", ref, v))
		}
	}
	summary.Message = strings.Join(lines, "\n")
	return summary
}

// Once judges the objects as they are. Those that do not pass come with their evidence.
func (g *Gate) Once(ctx context.Context, objects []Object) model.Health {
	verdicts := make([]Verdict, len(objects))
	for i, o := range objects {
		verdicts[i] = g.Judge(ctx, o)
	}
	return g.explain(ctx, objects, verdicts)
}

// maxExplained bounds the objects for which evidence is fetched.
const maxExplained = 5

func (g *Gate) explain(ctx context.Context, objects []Object, verdicts []Verdict) model.Health {
	explained := 0
	for i, v := range verdicts {
		if !v.Passes() && explained < maxExplained {
			explained++
			for _, line := range g.Evidence(ctx, objects[i].Ref, objects[i].Live) {
				verdicts[i].Message += "\n  " + line
			}
		}
	}
	return g.summarize(objects, verdicts)
}
