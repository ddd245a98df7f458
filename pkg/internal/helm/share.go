package helm

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/keelson/keelson/pkg/internal/model"
)

// witnesses is how many renders of the same inputs must agree before others may share them.
// A chart that makes a password gives another each time, and so gives each cluster its own.
const witnesses = 2

// kin are the renders of one set of inputs.
type kin struct {
	asked   atomic.Int64
	pending sync.WaitGroup
	// renders has nil for one that failed, or read its cluster.
	renders [witnesses]*Rendered
	agreed  func() bool
}

func newKin() (*kin, error) {
	k := &kin{}
	k.pending.Add(witnesses)
	k.agreed = sync.OnceValue(func() bool {
		k.pending.Wait()
		a, b := k.renders[0], k.renders[1]
		return a != nil && b != nil && a.notes == b.notes && a.Text == b.Text &&
			slices.EqualFunc(a.Hooks, b.Hooks, func(x, y Hook) bool { return x.hook.Manifest == y.hook.Manifest })
	})
	return k, nil
}

// Render is the one render path: what diff shows and apply writes both come from here. Targets
// whose inputs are equal share the work.
func (e *Engine) Render(ctx context.Context, input Input) (*Rendered, error) {
	key, err := json.Marshal([]any{
		input.ID.Namespace, input.ID.Name, input.Chart.Digest, input.Chart.Kind, input.Values, input.Shape, input.Shape.DeclaredNamespace,
		input.Capabilities, input.Revision, input.Install, input.SkipSchema, input.Lookup == nil,
	})
	if err != nil || input.ShiftClock || input.Shape.PostRenderer != nil {
		return e.render(ctx, input)
	}
	k, _ := e.kin.Do(sha256.Sum256(key), newKin) // it cannot fail
	turn := k.asked.Add(1) - 1
	if turn >= witnesses {
		if k.agreed() {
			return k.renders[0].copyFor(input), nil
		}
		return e.render(ctx, input)
	}
	defer k.pending.Done()
	watched, lookedUp := input, false
	if input.Lookup != nil {
		watched.Lookup = func(ref model.Ref) (map[string]any, error) {
			lookedUp = true
			return input.Lookup(ref)
		}
	}
	rendered, err := e.render(ctx, watched)
	if err != nil {
		return nil, err
	}
	if !lookedUp {
		k.renders[turn] = rendered
	}
	return rendered.copyFor(input), nil
}

// copyFor gives a target hooks of its own, since their outcomes are noted in them.
func (r *Rendered) copyFor(input Input) *Rendered {
	out, manifest := *r, *r.Manifest
	out.Input, out.Manifest, manifest.Hooks = input, &manifest, slices.Clone(r.Hooks)
	for i, hook := range manifest.Hooks {
		manifest.Hooks[i].hook = new(*hook.hook)
	}
	return &out
}
