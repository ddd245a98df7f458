package gate

import (
	"context"
	"fmt"
	"time"

	"github.com/keelson/keelson/pkg/health"
	"github.com/keelson/keelson/pkg/internal/model"
)

// maxSetbacks is how often a soak starts again before it fails.
const maxSetbacks = 2

// Soak watches the objects until they have all passed for the span. With a span of 0 it waits until they pass.
//
// Time in which one is only Progressing, as while an autoscaler adds pods, does not count. Anything worse starts the
// span again, and fails the soak if it lasts as long as would fail a gate, or keeps coming back.
func (g *Gate) Soak(ctx context.Context, objects []Object, span time.Duration) (model.Health, error) {
	return g.watch(ctx, objects, func(ctx context.Context, w *waiter) error {
		return (&soak{waiter: w, span: span, left: span, reviewed: time.Now(), well: time.Now()}).loop(ctx)
	})
}

type soak struct {
	*waiter
	span, left time.Duration
	// reviewed is when the objects were last judged together, and well when they last passed.
	reviewed, well time.Time
	// passing and failing are how they stood at that review.
	passing, failing bool
	setbacks         int
}

func (s *soak) loop(ctx context.Context) error {
	for first := true; ; first = false {
		pending, err := s.review(ctx)
		if err != nil || s.passing && s.left <= 0 {
			return err
		}
		if first {
			s.followAll(ctx)
		}
		next := s.left
		if !s.passing {
			s.Progress(describeWait(pending))
			next = time.Second
		}
		if err := s.await(ctx, next); err != nil {
			return err
		}
	}
}

// review counts the time since the last review, and returns the objects that do not pass.
func (s *soak) review(ctx context.Context) (pending []*watched, err error) {
	now := time.Now()
	if s.passing {
		s.left -= now.Sub(s.reviewed)
		s.well = now
	}
	s.reviewed = now
	var failing *watched
	for _, item := range s.objects {
		if item.verdict.Passes() {
			continue
		}
		pending = append(pending, item)
		if !item.podsAreFollowed {
			s.followPods(ctx, item, time.Time{})
		}
		if err := s.failure(item, now); err != nil {
			return nil, err
		}
		if item.verdict.Status != health.Progressing || item.pods.patience > 0 {
			failing = item
		}
	}
	if failing != nil && !s.failing {
		s.left = s.span
		s.setbacks++
	}
	if failing != nil && s.setbacks > maxSetbacks {
		return nil, fmt.Errorf("%s has turned unhealthy %d times", failing.Ref, s.setbacks)
	}
	s.passing = len(pending) == 0
	s.failing = failing != nil || s.failing && !s.passing
	return pending, nil
}

// failure says why an object that does not pass has failed the soak, or returns nil.
func (s *soak) failure(item *watched, now time.Time) error {
	switch v, patience := item.verdict, item.pods.patience*item.grace; {
	case v.Final:
		return fmt.Errorf("%s has failed", item.Ref)
	case (v.Status != health.Progressing || v.Stuck) && now.Sub(item.since) >= item.grace:
		return fmt.Errorf("%s has been %s for %s", item.Ref, v.Status, item.grace)
	case patience > 0 && now.Sub(item.pods.since) >= patience:
		item.verdict.Status = health.Degraded
		return fmt.Errorf("the pods of %s have been failing for %s", item.Ref, patience)
	case now.Sub(s.well) >= item.deadline:
		return fmt.Errorf("%s is not healthy after %s", item.Ref, item.deadline)
	default:
		return nil
	}
}
