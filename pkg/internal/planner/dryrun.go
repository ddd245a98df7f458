package planner

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"sync"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/model"
)

// dryRunCache keeps the dry runs that passed, so that planning a target again under its Lease
// repeats only those whose object or payload has moved.
type dryRunCache struct {
	results sync.Map
	// denied is set once a dry run has been refused for want of permission.
	denied atomic.Bool
}

type dryRunKey struct {
	ref             model.Ref
	resourceVersion string
	mode            cluster.Mode
	payload         [sha256.Size]byte
}

func (s *site) dryRun(o *Object, mode cluster.Mode, payload []byte, send func() (map[string]any, error)) (map[string]any, error) {
	cache := &s.planner.dryRuns
	key := dryRunKey{o.Ref, diff.Meta(o.Live, "resourceVersion"), mode, sha256.Sum256(payload)}
	if result, ok := cache.results.Load(key); ok {
		return result.(map[string]any), nil
	}
	result, err := send()
	if cluster.Denied(err) {
		cache.denied.Store(true)
	}
	// What a need installs, such as a webhook, can change the answer.
	if err == nil && !s.upcoming.prerequisites {
		cache.results.Store(key, result)
	}
	return result, err
}

func (s *site) dryPatch(ctx context.Context, o *Object, patch []byte, mode cluster.Mode) (map[string]any, error) {
	return s.dryRun(o, mode, patch, func() (map[string]any, error) {
		return s.planner.client.Patch(ctx, o.Ref, patch, mode)
	})
}

func (s *site) dryCreate(ctx context.Context, o *Object) error {
	body := o.Creation(cluster.StrictDryRun)
	payload, err := json.Marshal(body)
	if err != nil {
		return err
	}
	_, err = s.dryRun(o, cluster.StrictDryRun, payload, func() (map[string]any, error) {
		_, err := s.planner.client.Create(ctx, o.Ref, body, cluster.StrictDryRun)
		if apierrors.IsAlreadyExists(err) { // the server says so only after the object has passed every check
			return nil, nil
		}
		return nil, err
	})
	return err
}
