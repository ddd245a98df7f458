package model

import "slices"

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
