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

// Consent is what the user has allowed a run to lose.
type Consent struct {
	OverwriteDrift Scope
	AllowDelete    Scope
	TakeOwnership  Scope
	StealClaims    Scope
	Prune          Scope
}

// The flags that give consent.
const (
	AllowDeleteFlag    = "--allow-delete"
	OverwriteDriftFlag = "--overwrite-drift"
	PruneFlag          = "--prune"
	StealClaimsFlag    = "--steal-claims"
	TakeOwnershipFlag  = "--take-ownership"
)

// All yields each flag with its scope.
func (c Consent) All(yield func(flag string, scope Scope) bool) {
	_ = yield(AllowDeleteFlag, c.AllowDelete) &&
		yield(OverwriteDriftFlag, c.OverwriteDrift) &&
		yield(PruneFlag, c.Prune) &&
		yield(StealClaimsFlag, c.StealClaims) &&
		yield(TakeOwnershipFlag, c.TakeOwnership)
}

// Scope returns what one flag covers.
func (c Consent) Scope(flag string) Scope { return maps.Collect(c.All)[flag] }
