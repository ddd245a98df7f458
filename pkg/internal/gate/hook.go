package gate

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/model"
)

// trueCondition returns the condition of that type, if it is True.
func trueCondition(live map[string]any, name string) any {
	condition := diff.Path{{Name: "status"}, {Name: "conditions"}, {By: "type", Name: name}}.Get(live)
	if diff.Fields("status").Text(condition) != "True" {
		return nil
	}
	return condition
}

func reasonOf(holder any) string {
	return joinReason(diff.Fields("reason").Text(holder), diff.Fields("message").Text(holder))
}

// hookOutcome says whether a Job or Pod has ended, and how.
func hookOutcome(ref model.Ref, live map[string]any) (ended bool, err error) {
	if ref.Kind == "Pod" {
		phase := diff.Fields("status", "phase").Text(live)
		if phase == "Failed" {
			return true, errors.New(strings.TrimSuffix("the Pod failed: "+reasonOf(live["status"]), ": "))
		}
		return phase == "Succeeded", nil
	}
	if failed := trueCondition(live, "Failed"); failed != nil {
		return true, errors.New("the Job failed: " + reasonOf(failed))
	}
	return trueCondition(live, "Complete") != nil, nil
}

// Hook waits for a hook Job or Pod to end. Other kinds of hook are done once they exist.
func (g *Gate) Hook(ctx context.Context, o Object) error {
	if !o.Ref.Is("batch", "Job") && !o.Ref.Is("", "Pod") {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, g.Options.Timeout, fmt.Errorf("still running after %s", g.Options.Timeout))
	defer cancel()
	var outcome error
	err := g.Client.Follow(ctx, o.Ref, o.Live, func(live map[string]any) (ended bool) {
		if live == nil {
			// Helm takes this for success. Only a Job that removes itself can have had one.
			if !model.RemovesItself(o.Ref, o.Live) {
				outcome = errors.New("it was deleted before it ended")
			}
			return true
		}
		ended, outcome = hookOutcome(o.Ref, live)
		return ended
	})
	return errors.Join(err, outcome)
}

// Established waits until the server serves a CRD's kinds.
func (g *Gate) Established(ctx context.Context, o Object) error {
	ctx, cancel := context.WithTimeoutCause(ctx, g.Options.Timeout, fmt.Errorf("not established after %s", g.Options.Timeout))
	defer cancel()
	var outcome error
	err := g.Client.Follow(ctx, o.Ref, o.Live, func(live map[string]any) bool {
		names := diff.Path{{Name: "status"}, {Name: "conditions"}, {By: "type", Name: "NamesAccepted"}}.Get(live)
		if diff.Fields("status").Text(names) == "False" {
			outcome = errors.New(reasonOf(names))
		}
		return outcome != nil || trueCondition(live, "Established") != nil
	})
	return errors.Join(err, outcome)
}

// Gone waits until an object has been deleted, or another has taken its name.
func (g *Gate) Gone(ctx context.Context, ref model.Ref, uid string) error {
	waiting, cancel := context.WithTimeout(ctx, g.Options.Timeout)
	defer cancel()
	var finalizers any
	err := g.Client.Follow(waiting, ref, nil, func(live map[string]any) bool {
		finalizers = diff.Fields("metadata", "finalizers").Get(live)
		if live == nil || uid != "" && diff.Meta(live, "uid") != uid {
			return true
		}
		g.Progress(fmt.Sprintf("waiting for %s to be deleted", ref))
		return false
	})
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		if finalizers != nil {
			return fmt.Errorf("still there after %s, held by the finalizers %v", g.Options.Timeout, finalizers)
		}
		return fmt.Errorf("still there after %s", g.Options.Timeout)
	}
	return err
}
