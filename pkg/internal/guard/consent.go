package guard

import (
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Consent is what the user allows one target to lose, by a flag or in the state.
type Consent struct {
	Target model.ID
	// Orphan is set for a release that the state no longer declares.
	Orphan         bool
	OverwriteDrift bool
	OlderCommit    bool
	// TakeOwnership is for objects. TakeRelease is for a release of another state, which only the flag allows.
	TakeOwnership, TakeRelease bool
	// DeleteAny is the flag, and DeleteSome has the entries of allowDelete.
	DeleteAny  bool
	DeleteSome []string
}

// ConsentFor joins a target's settings with the flags of the run.
func ConsentFor(target *model.Target, flags model.Consent) Consent {
	return Consent{
		Target:         target.ID,
		Orphan:         target.Position.File == "",
		OverwriteDrift: target.Options.OverwriteDrift || flags.OverwriteDrift.Covers(target.ID),
		OlderCommit:    flags.AllowOlderCommit.Covers(target.ID),
		TakeOwnership:  target.Options.TakeOwnership || flags.TakeOwnership.Covers(target.ID),
		TakeRelease:    flags.TakeOwnership.Covers(target.ID),
		DeleteAny:      flags.AllowDelete.Covers(target.ID),
		DeleteSome:     target.Options.AllowDelete,
	}
}

// MayDelete reports whether the user has consented to losing the object.
func (c Consent) MayDelete(ref model.Ref) bool { return c.DeleteAny || c.names(ref) }

// names reports whether allowDelete has the object.
func (c Consent) names(ref model.Ref) bool {
	return slices.ContainsFunc(c.DeleteSome, func(entry string) bool {
		if strings.Count(entry, "/") == 2 {
			return model.Match(entry, ref.Kind+"/"+ref.Namespace+"/"+ref.Name)
		}
		return model.Match(entry, ref.Kind+"/"+ref.Name)
	})
}
