package helm

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
	"sigs.k8s.io/yaml"
)

// RollbackDescription is what Helm says of a revision that goes back to another.
func RollbackDescription(to int) string { return fmt.Sprintf(rollbackFormat, to) }

const rollbackFormat = "Rollback to %d"

// RollbackTo returns the revision that this one goes back to, whoever made it, or 0.
func (r *Record) RollbackTo() (revision int) {
	if r.Stamp != nil {
		return r.Stamp.RollbackTo
	}
	_, _ = fmt.Sscanf(r.info.Description, rollbackFormat, &revision) // any other description leaves it at 0
	return revision
}

// RenderedWith returns the version of Helm that rendered a revision. A rollback's record tells only which one copied it.
func (s *Store) RenderedWith(ctx context.Context, record *Record, history History) (model.HelmVersion, error) {
	i := slices.IndexFunc(history, func(r Revision) bool { return r.Number == record.RollbackTo() && r.Number < record.Number })
	if i < 0 {
		return record.HelmVersion, nil
	}
	original, err := s.Read(ctx, history[i])
	if err != nil {
		return record.HelmVersion, err
	}
	return s.RenderedWith(ctx, original, history)
}

// Succeeded reports whether the revision has ever been deployed. Its status alone does not tell, since Helm
// may call a failed revision superseded.
func (r *Record) Succeeded() bool {
	says := func(start string) bool { return strings.HasPrefix(r.info.Description, start) }
	switch {
	case r.Status != Superseded:
		return r.Status == Deployed
	case r.Stamp != nil:
		return says(InstallComplete) || says(UpgradeComplete) || says(RollbackDescription(r.Stamp.RollbackTo))
	default:
		failedGate := r.Ours && r.meta.Labels[writtenLabel] != ""
		return !failedGate && !strings.Contains(r.info.Description, " failed: ")
	}
}

// Replacement puts the object of another revision in place of the one at Index.
type Replacement struct {
	Index     int
	From      *Record
	FromIndex int
}

// With returns a copy of the revision with some of its objects replaced.
func (r *Record) With(replacements []Replacement) (*Record, error) {
	if len(replacements) == 0 {
		return r, nil
	}
	copied := *r
	copied.body = maps.Clone(r.body)
	copied.Manifest = &Manifest{Objects: slices.Clone(r.Objects), Hooks: r.Hooks}
	if r.Hidden.Known() {
		copied.Hidden = NewHidden(maps.Collect(maps.All(r.Hidden.Objects)))
	}
	for _, replacement := range replacements {
		from := replacement.From
		copied.Objects[replacement.Index].Body = from.Objects[replacement.FromIndex].Body
		if copied.Hidden.Known() && from.Hidden.Known() && from.Hidden.Objects[replacement.FromIndex] != nil {
			copied.Hidden.Objects[replacement.Index] = from.Hidden.Objects[replacement.FromIndex]
		}
	}
	var text strings.Builder
	for _, object := range copied.Objects {
		document, err := yaml.Marshal(object.Body)
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(&text, "---\n# Source: %s\n%s", object.Source, document)
	}
	copied.Text = text.String()
	return &copied, copied.body.set("manifest", copied.Text)
}
