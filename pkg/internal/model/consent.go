package model

import (
	"maps"
	"slices"
)

// Scope is the set of targets that a consent flag covers, as patterns over cluster/namespace/name.
type Scope []string

// Covers reports whether the consent was given for the target.
func (s Scope) Covers(id ID) bool {
	return slices.ContainsFunc(s, func(pattern string) bool { return Match(pattern, id.String()) })
}

// Includes reports whether one of the scope's patterns matches all that the given pattern does.
func (s Scope) Includes(pattern string) bool {
	return slices.ContainsFunc(s, func(own string) bool { return Match(own, pattern) })
}

// Consent is what the user has allowed a run to lose.
type Consent struct {
	OverwriteDrift   Scope
	AllowDelete      Scope
	TakeOwnership    Scope
	StealClaims      Scope
	Prune            Scope
	AllowOlderCommit Scope
}

// The flags that give consent.
const (
	AllowDeleteFlag      = "--allow-delete"
	AllowOlderCommitFlag = "--allow-older-commit"
	OverwriteDriftFlag   = "--overwrite-drift"
	PruneFlag            = "--prune"
	StealClaimsFlag      = "--steal-claims"
	TakeOwnershipFlag    = "--take-ownership"
)

// All yields each flag with its scope.
func (c Consent) All(yield func(flag string, scope Scope) bool) {
	_ = yield(AllowDeleteFlag, c.AllowDelete) &&
		yield(AllowOlderCommitFlag, c.AllowOlderCommit) &&
		yield(OverwriteDriftFlag, c.OverwriteDrift) &&
		yield(PruneFlag, c.Prune) &&
		yield(StealClaimsFlag, c.StealClaims) &&
		yield(TakeOwnershipFlag, c.TakeOwnership)
}

// NarrowedTo returns the consent with the scope of each flag that the other one has.
func (c Consent) NarrowedTo(other Consent) Consent {
	pick := func(own, others Scope) Scope {
		if len(others) > 0 {
			return others
		}
		return own
	}
	return Consent{
		OverwriteDrift:   pick(c.OverwriteDrift, other.OverwriteDrift),
		AllowDelete:      pick(c.AllowDelete, other.AllowDelete),
		TakeOwnership:    pick(c.TakeOwnership, other.TakeOwnership),
		StealClaims:      pick(c.StealClaims, other.StealClaims),
		Prune:            pick(c.Prune, other.Prune),
		AllowOlderCommit: pick(c.AllowOlderCommit, other.AllowOlderCommit),
	}
}

// Scope returns what one flag covers.
func (c Consent) Scope(flag string) Scope { return maps.Collect(c.All)[flag] }
