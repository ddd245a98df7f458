package app

import (
	"context"
	"slices"
	"sync"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/planner"
	"github.com/keelson/keelson/pkg/internal/state"
	"github.com/keelson/keelson/pkg/internal/values"
)

// locator returns a function that finds a key in the target's files, and hides what depends on a secret.
func (w *workspace) locator(ctx context.Context, target *model.Target, final *state.Values) func(values.Path, bool) planner.Written {
	masker := sync.OnceValue(func() valueMasker { return w.newValueMasker(ctx, target, final, nil) })
	return func(key values.Path, secret bool) planner.Written {
		written := locate(target, final, key, secret)
		written.Key = masker().path(key).String()
		written.At.File = w.Redactor.Text(written.At.File) // a secret may choose the file
		for i, place := range written.AlsoAt {
			written.AlsoAt[i] = w.Redactor.Text(place)
		}
		return written
	}
}

// locate returns where a key is set, or where a new value for it belongs.
func locate(target *model.Target, final *state.Values, key values.Path, secret bool) (written planner.Written) {
	written.At.File = "the values of the release at " + target.Position.String()
	if file := final.LastFile(secret); file != "" {
		written.At.File = file
	} else if secret {
		written.At.File = "a SOPS file under the release's secrets"
	}
	origins := final.Origins(key.WholeList(final.Final))
	if len(origins) == 0 {
		return written
	}
	origin := origins[0]
	written.FromStore = origin.Reference != ""
	written.Secret = origin.Encrypted || written.FromStore
	if secret && !written.Secret { // it must not go into the plain file that has the key now
		written.Moves = true
		written.AlsoAt = []string{origin.String()}
		return written
	}
	written.At = origin.Position
	if origin.Rendered {
		written.At = model.Position{File: origin.String()}
	}
	written.Computed = origin.Computed
	written.Anchored = origin.Anchored
	if !slices.ContainsFunc(key, values.IsIndex) { // a list replaces those beneath it
		for _, beneath := range origins[1:] {
			written.AlsoAt = append(written.AlsoAt, beneath.String())
		}
	}
	return written
}
