package bump

import (
	"context"
	"fmt"
	"reflect"

	"github.com/keelson/keelson/pkg/internal/state"
)

// objectToValues says what an edited state does to values that an update must not do: break any, or change those of a release
// that is not selected. It returns "" if there is nothing of the kind.
func (p *planner) objectToValues(ctx context.Context, edited *state.State) string {
	original, err := p.unedited()
	if err != nil {
		return "the state cannot be read a second time"
	}
	originals, edits := original.All(), edited.All()
	for i, target := range p.State.All() {
		if !target.Installed || target.Disabled {
			continue
		}
		before, err := original.KeylessValues(ctx, originals[i])
		if err != nil {
			continue // they are broken already, or need a key
		}
		after, err := edited.KeylessValues(ctx, edits[i])
		if err != nil {
			return fmt.Sprintf("the values of %s could no longer be read, as when a file is named after the version", target.ID)
		}
		if p.selected[target] || sameValues(before, after) {
			continue
		}
		// Values that come out differently each time tell nothing.
		if again, err := p.State.KeylessValues(ctx, target); err == nil && sameValues(before, again) {
			return fmt.Sprintf("it would also change the values of %s in %s, which is not selected", target.ID, target.Environment)
		}
	}
	return ""
}

func sameValues(a, b *state.Values) bool {
	return reflect.DeepEqual(a.Final, b.Final) && reflect.DeepEqual(a.Shape, b.Shape)
}
