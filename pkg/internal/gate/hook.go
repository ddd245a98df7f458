package gate

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/keelson/keelson/pkg/internal/cluster"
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
	var outcome error
	err := g.await(ctx, o.Ref, o.Live, func(live map[string]any) (ended bool) {
		if live == nil { // Helm takes this for success
			outcome = errors.New("it is gone, and was not seen to succeed")
			return true
		}
		ended, outcome = hookOutcome(o.Ref, live)
		return ended
	})
	if errors.Is(err, errOutOfTime) {
		return fmt.Errorf("still running after %s", g.Options.Timeout)
	}
	return errors.Join(err, outcome)
}

// namingLag is how long an API server may take to judge a CRD's names again.
const namingLag = 5 * time.Second

// nameClash returns the reason if a CRD's status says that its names are taken.
func nameClash(live map[string]any) error {
	names := diff.Path{{Name: "status"}, {Name: "conditions"}, {By: "type", Name: "NamesAccepted"}}.Get(live)
	if diff.Fields("status").Text(names) != "False" {
		return nil
	}
	return errors.New(reasonOf(names))
}

// Established waits until the server serves a CRD's kinds.
func (g *Gate) Established(ctx context.Context, o Object) error {
	// The answer to a write still has the verdict on the former names, and nothing says which generation a verdict is for.
	if nameClash(o.Live) != nil {
		waiting, cancel := context.WithTimeout(ctx, namingLag)
		defer cancel()
		_ = g.Client.Follow(waiting, o.Ref, o.Live, func(live map[string]any) bool { // the wait below meets any error again
			o.Live = live
			return nameClash(live) == nil
		})
	}
	var outcome error
	err := g.await(ctx, o.Ref, o.Live, func(live map[string]any) bool {
		outcome = nameClash(live)
		return outcome != nil || trueCondition(live, "Established") != nil
	})
	if errors.Is(err, errOutOfTime) {
		return fmt.Errorf("not established after %s", g.Options.Timeout)
	}
	return errors.Join(err, outcome)
}

// Gone waits until an object has been deleted, or another has taken its name.
func (g *Gate) Gone(ctx context.Context, ref model.Ref, uid string) error {
	var finalizers any
	err := g.await(ctx, ref, nil, func(live map[string]any) bool {
		finalizers = diff.Fields("metadata", "finalizers").Get(live)
		if live == nil || uid != "" && diff.Meta(live, "uid") != uid {
			return true
		}
		g.Progress(fmt.Sprintf("waiting for %s to be deleted", ref))
		return false
	})
	switch {
	case !errors.Is(err, errOutOfTime):
		return err
	case finalizers != nil:
		return fmt.Errorf("still there after %s, held by the finalizers %v", g.Options.Timeout, finalizers)
	default:
		return fmt.Errorf("still there after %s", g.Options.Timeout)
	}
}

var errOutOfTime = errors.New("out of time")

// await follows an object until done is true. Before it gives up it reads the object once more.
func (g *Gate) await(ctx context.Context, ref model.Ref, known map[string]any, done func(live map[string]any) bool) error {
	waiting, cancel := context.WithTimeoutCause(ctx, g.Options.Timeout, errOutOfTime)
	defer cancel()
	err := g.Client.Follow(waiting, ref, known, done)
	if !errors.Is(err, errOutOfTime) {
		return err
	}
	if live, err := lastLook(ctx, g.Client, ref); err == nil && done(live) {
		return nil
	}
	return errOutOfTime
}

const lastLookTimeout = 10 * time.Second

func lastLook(ctx context.Context, client *cluster.Client, ref model.Ref) (map[string]any, error) {
	return client.Get(cluster.WithPatience(ctx, lastLookTimeout), ref)
}
