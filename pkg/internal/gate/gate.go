// Package gate waits for objects to become healthy.
package gate

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/model"
)

// Object is one object to judge, with its latest known version.
type Object struct {
	Ref  model.Ref
	Live map[string]any
}

// Gate judges the objects of one target.
type Gate struct {
	Client  *cluster.Client
	Options model.Options
	// Progress is told what the gate is waiting for.
	Progress func(string)
}

func (g *Gate) judge(ref model.Ref, live map[string]any) (healthy bool, message string) {
	if live == nil {
		return false, "it does not exist"
	}
	if ref.Is("batch", "Job") {
		done, err := hookOutcome(ref, live)
		if err != nil {
			return !g.Options.WaitForJobs, err.Error()
		}
		return done || !g.Options.WaitForJobs, "it is still running"
	}
	result, err := status.Compute(&unstructured.Unstructured{Object: live})
	if err != nil {
		return false, err.Error()
	}
	return result.Status == status.CurrentStatus, result.Message
}

// Once judges the objects as they are.
func (g *Gate) Once(objects []Object) model.Health {
	var problems []string
	for _, o := range objects {
		if healthy, message := g.judge(o.Ref, o.Live); !healthy {
			problems = append(problems, fmt.Sprintf("%s: %s", o.Ref, message))
		}
	}
	if len(problems) > 0 {
		return model.Health{Status: "Progressing", Message: strings.Join(problems, "\n")}
	}
	return model.Health{Status: "Healthy"}
}

// Wait watches the objects until all are healthy, or the timeout.
func (g *Gate) Wait(ctx context.Context, objects []Object) (model.Health, error) {
	waiting, cancel := context.WithTimeout(ctx, g.Options.Timeout)
	defer cancel()
	var wg sync.WaitGroup
	errs := make([]error, len(objects))
	for i := range objects {
		o := &objects[i]
		wg.Go(func() {
			errs[i] = g.Client.Follow(waiting, o.Ref, o.Live, func(live map[string]any) bool {
				o.Live = live
				healthy, message := g.judge(o.Ref, live)
				if !healthy {
					g.Progress(fmt.Sprintf("waiting for %s: %s", o.Ref, message))
				}
				return healthy
			})
		})
	}
	wg.Wait()
	health := g.Once(objects)
	if err := errors.Join(errs...); err == nil || ctx.Err() != nil || waiting.Err() == nil {
		return health, errors.Join(context.Cause(ctx), err)
	}
	return health, fmt.Errorf("not healthy after %s: %s", g.Options.Timeout, health.Message)
}
