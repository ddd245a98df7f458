package state

import (
	"slices"

	"github.com/keelson/keelson/pkg/internal/model"
)

// verification returns what a target's release and helmDefaults say about signatures. A release
// that is not deployed is exempt, since its keys do not count.
func (src *source) verification(target *model.Target) model.Verification {
	if target.Disabled || !target.Installed {
		return model.Verification{Off: true}
	}
	settings := src.settings
	return model.Verification{
		On:             isTrue(settings.Verify),
		Off:            !valueOr(settings.Verify, true),
		Keyring:        settings.Keyring.Abs(settings.Keyring.Value),
		DefaultKeyring: settings.DefaultKeyring.Abs(settings.DefaultKeyring.Value),
	}
}

// warnIdleKeyrings reports a keyring that no verify goes with, since its author may think that charts are checked.
func (s *State) warnIdleKeyrings() {
	const key, reason = "keyring", "no signature is checked without verify: true"
	byRepository := slices.ContainsFunc(s.Repositories, func(r model.Repository) bool { return r.Verify })
	byRelease := slices.ContainsFunc(s.Targets, func(t *model.Target) bool { return s.sources[t].verification(t).On })
	for _, target := range s.Targets {
		src := s.sources[target]
		switch v := src.verification(target); {
		case v.On || v.Off || byRepository:
		case v.Keyring != "":
			s.reader.warner.NoEffect(src.settings.Keyring.Place, key, reason)
		case v.DefaultKeyring != "" && !byRelease:
			s.reader.warner.NoEffect(src.settings.DefaultKeyring.Place, key, reason)
		}
	}
	for _, doc := range s.docs {
		for _, repository := range doc.spec.Repositories {
			if repository.Keyring != "" && !repository.Verify && !byRelease {
				s.reader.warner.NoEffect(repository.Place, key, reason)
			}
		}
	}
}
