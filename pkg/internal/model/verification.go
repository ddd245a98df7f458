package model

import "cmp"

// Verification is what a release and helmDefaults say about checking a chart's signature.
// The chart's repository has a say too. File paths are absolute.
type Verification struct {
	// On asks for the check. Off is a release's own refusal, which wins over its repository.
	On, Off bool
	// Keyring is the release's own, and wins over the repository's. DefaultKeyring does not.
	Keyring, DefaultKeyring string
}

// For reports whether a chart from the repository is checked, and with which keyring if the state names one.
func (v Verification) For(repository Repository) (keyring string, on bool) {
	return cmp.Or(v.Keyring, repository.Keyring, v.DefaultKeyring), v.On || repository.Verify && !v.Off
}

// ForDependency returns what holds for a subchart. It may have another publisher than the release's
// chart, so the release overrides nothing that the subchart's repository says.
func (v Verification) ForDependency() Verification {
	return Verification{On: v.On, DefaultKeyring: cmp.Or(v.Keyring, v.DefaultKeyring)}
}
