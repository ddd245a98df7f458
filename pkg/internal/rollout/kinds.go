package rollout

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/gate"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/planner"
)

// An API server takes a moment to act on a CRD that it has stored.
const (
	crdLag      = 10 * time.Second
	crdLagCheck = 50 * time.Millisecond
)

// awaitKinds waits, after CRDs were written, until the server serves just the versions that they do.
func (w *writer) awaitKinds(ctx context.Context, crds []*planner.Object) error {
	defer w.slot.idle(ctx)()
	// wanted has the resource's name for each kind, or "" for one that must go.
	wanted := map[schema.GroupVersionKind]string{}
	var created []*planner.Object
	for _, o := range crds {
		if o.Live == nil {
			created = append(created, o)
		} else if err := w.awaitEstablished(ctx, o); err != nil {
			return err
		}
		for kind := range cluster.KindsOf(o.Live) {
			wanted[kind] = ""
		}
	}
	clash := false
	for _, o := range crds {
		for kind, resource := range cluster.KindsOf(w.latest[o]) {
			clash = clash || wanted[kind] != ""
			wanted[kind] = resource.Resource
		}
	}
	// A server lists only what is established, and a watch would bring each schema several times
	// over. So a new CRD is looked at only if it is slow to show up, for the reason.
	if len(created) > 0 && !clash {
		if err := w.awaitServed(ctx, wanted); !errors.Is(err, errNotServed) {
			return err
		}
	}
	for _, o := range created {
		if err := w.awaitEstablished(ctx, o); err != nil {
			return err
		}
	}
	return w.awaitServed(ctx, wanted)
}

func (w *writer) awaitEstablished(ctx context.Context, o *planner.Object) error {
	if err := w.gate().Established(ctx, gate.Object{Ref: o.Ref, Live: w.latest[o]}); err != nil {
		return fmt.Errorf("wait for %s: %w", o.Ref, err)
	}
	return nil
}

var errNotServed = errors.New("the API server has stored the CRDs, but does not list their kinds; see its log")

// awaitServed gives up once no further kind has come or gone for crdLag.
func (w *writer) awaitServed(ctx context.Context, wanted map[schema.GroupVersionKind]string) (err error) {
	apis := w.Client.APIs()
	fewest, lastProgress, asked := len(wanted), time.Now(), time.Now()
	for pause := crdLagCheck; ; pause = min(pause*3/2, crdLag/10) {
		switch left := countPending(apis, wanted); {
		case left == 0:
			return nil
		case left < fewest:
			fewest, lastProgress = left, time.Now()
		case asked.Sub(lastProgress) > crdLag: // a slow answer tells how things stood when it was asked for
			return errNotServed
		}
		asked = time.Now()
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(pause):
		}
		apis, err = w.Client.APIsSince(ctx, asked)
		if err != nil {
			return err
		}
	}
}

// countPending counts the kinds that are not yet served as wanted.
func countPending(apis *cluster.APIs, wanted map[schema.GroupVersionKind]string) (n int) {
	for kind, name := range wanted {
		resource, _ := apis.Resource(model.Ref{APIVersion: kind.GroupVersion().String(), Kind: kind.Kind})
		if resource.Resource != name {
			n++
		}
	}
	return n
}
