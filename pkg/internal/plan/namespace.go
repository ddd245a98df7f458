package plan

import (
	"context"
	"errors"
	"fmt"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/model"
)

// checkNamespace finds out who makes the release's namespace, if it is not there.
func (b *builder) checkNamespace(ctx context.Context) error {
	if len(b.History) > 0 || !b.Writes() {
		return nil
	}
	ref := model.Ref{APIVersion: "v1", Kind: "Namespace", Name: b.id.Namespace}
	live, err := b.Planner.Client.Get(ctx, ref)
	switch provider, provided := b.Planner.run.provider(ref.Key(), b.id); {
	case live != nil || cluster.Denied(err): // a user with a Role cannot see namespaces
		return nil
	case err != nil:
		return fmt.Errorf("read %s: %w", ref, err)
	case b.options.CreateNamespace:
		b.CreateNamespace = true
		b.restsOn(b.id)
		b.note("creates the namespace %s", b.id.Namespace)
	case provided:
		b.restsOn(provider)
	case !b.needsChange():
		return errors.New("the namespace " + b.id.Namespace + " does not exist; create it, or set createNamespace: true")
	}
	return nil
}

// needsChange reports whether something that the step needs, or that is of an earlier stage, is
// still to be written, or one of the user's hooks to run, which may bring what it lacks.
func (b *builder) needsChange() bool {
	run := b.Planner.run
	return !b.atTurn && (b.Input.Hooked || precedes(run.firstChange[b.Target.Environment], b.Target) || run.changesAny(b.Input.Needs))
}
