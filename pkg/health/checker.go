package health

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson/keelson/pkg/health/internal/script"
	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/suggest"
)

// Checker judges objects. It is safe for concurrent use.
type Checker struct {
	exact     map[Match]*program
	wildcards []*program
	protect   []Match
	timeouts  []Timeout
}

// Policy is what is known of a kind before any object of it is seen.
type Policy struct {
	// Gated is true for a kind with a script or a built-in rule. An object of another kind
	// may still get a verdict from kstatus.
	Gated bool
	// Protected is true for a kind whose deletion loses data.
	Protected bool
	// Timeout and Grace each come from the most specific match that sets them, or are 0.
	Timeout, Grace time.Duration
}

// program is a check that is ready to run.
type program struct {
	Check
	file   string
	script *script.Script
}

// run returns an error in place of any status that is not one of the six.
func (p *program) run(ctx context.Context, object map[string]any, now time.Time) (Result, error) {
	verdict, err := p.script.Run(ctx, object, p.OpenLibs, now)
	if err == nil && !slices.Contains(statusNames(), verdict.Status) {
		err = fmt.Errorf("%s: the script returned the invalid status %.40q; %s",
			verdict.Position, verdict.Status, suggest.Hint(verdict.Status, statusNames()))
	}
	if err != nil {
		return Result{Unknown, err.Error(), ByScript}, err
	}
	return Result{Status(verdict.Status), verdict.Message, ByScript}, nil
}

// NewChecker combines bundles. Two exact scripts for one kind are an error, and so are two
// wildcards that some kind would match, since Argo CD picks between those at random.
func NewChecker(bundles ...*Bundle) (*Checker, error) {
	c := &Checker{exact: map[Match]*program{}}
	var errs errlist.List
	for _, b := range bundles {
		c.protect = append(c.protect, b.Protect...)
		c.timeouts = append(c.timeouts, b.Timeouts...)
		for _, check := range b.Checks {
			p := &program{check, b.display(check.Path), b.scripts[check.Path]}
			if p.script == nil || p.script.Source() != check.Source { // the caller built or edited this check
				var err error
				p.script, err = script.Compile(p.file, check.Source)
				errs.Add(err)
			}
			c.add(p, &errs)
		}
	}
	if errs.Len() > 0 {
		return nil, errs.Err()
	}
	return c, nil
}

func (c *Checker) add(p *program, errs *errlist.List) {
	kinds := p.match()
	if !kinds.wildcard() {
		if other := c.exact[kinds]; other != nil {
			errs.Add(fmt.Errorf("%s has two health checks, %s and %s; keep one", kinds.key(), other.file, p.file))
		}
		c.exact[kinds] = p
		return
	}
	for _, other := range c.wildcards {
		if kinds.overlaps(other.match()) {
			errs.Add(fmt.Errorf("the wildcards %s (%s) and %s (%s) overlap, and Argo CD would pick between them at random; "+
				"narrow one, or name its kinds exactly",
				other.match().key(), other.file, kinds.key(), p.file))
		}
	}
	c.wildcards = append(c.wildcards, p)
}

func (c *Checker) programFor(kind Match) *program {
	if p := c.exact[kind]; p != nil {
		return p
	}
	for _, p := range c.wildcards {
		if p.match().selects(kind) {
			return p
		}
	}
	return nil
}

// Check judges an object, as decoded from JSON, and never changes it. The first of these
// decides: a deletion in progress, an exact script, a wildcard script, a built-in rule,
// kstatus. A script that fails gives Unknown, with its file and line.
func (c *Checker) Check(ctx context.Context, object map[string]any) Result {
	if deleting(object) {
		return Result{Progressing, "Pending deletion", ByDeletion}
	}
	kind := kindOf(object)
	if p := c.programFor(kind); p != nil {
		result, _ := p.run(ctx, object, time.Now()) // the result holds the error
		return result
	}
	if rule := ruleFor(kind); rule != nil {
		status, message := rule(object)
		return Result{status, message, ByRule}
	}
	return byKstatus(kind, object)
}

// deleting passes over a hook that Argo CD holds back from deletion to read its outcome.
func deleting(object map[string]any) bool {
	u := unstructured.Unstructured{Object: object}
	since, _, _ := unstructured.NestedString(object, "metadata", "deletionTimestamp")
	return since != "" && !slices.Contains(u.GetFinalizers(), "argocd.argoproj.io/hook-finalizer")
}

// Policy returns what the bundles and the built-in rules say of a kind.
func (c *Checker) Policy(group, kind string) Policy {
	m := Match{group, kind}
	timeout := timeoutOf(c.timeouts, m)
	return Policy{
		Gated:     c.programFor(m) != nil || ruleFor(m) != nil,
		Protected: slices.ContainsFunc(c.protect, func(p Match) bool { return p.covers(m) }),
		Timeout:   timeout.Timeout, Grace: timeout.Grace,
	}
}

// timeoutOf lets the later of two equally specific entries win, so that a user's bundle can
// override a shipped one.
func timeoutOf(timeouts []Timeout, kind Match) Timeout {
	var best Timeout
	var timeoutRank, graceRank int
	for _, t := range timeouts {
		if !t.covers(kind) {
			continue
		}
		rank := t.specificity()
		if t.Timeout > 0 && rank >= timeoutRank {
			best.Timeout = t.Timeout
			timeoutRank = rank
		}
		if t.Grace > 0 && rank >= graceRank {
			best.Grace = t.Grace
			graceRank = rank
		}
	}
	return best
}
