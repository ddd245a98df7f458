// Package bump moves charts to newer versions. It chooses the versions (pin.go, bump.go), and finds the bytes that
// spell them by trial (places.go). It writes no file.
package bump

import (
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// Level is the first number in which two versions differ.
type Level string

// The levels, from the smallest step.
const (
	Patch Level = "patch"
	Minor Level = "minor"
	Major Level = "major"
)

func (l Level) allows(step Level) bool { return l == step || l == Major || step == Patch }

// Pin is a chart's version as the state has it, with the versions that there are.
type Pin struct {
	// Constraint is a version or a range, and Current the version that it stands for now.
	Constraint, Current string
	// Devel asks for pre-releases.
	Devel bool
	// Versions are newest first.
	Versions []string
}

// shortVersion is a range such as 1.10, which people write for a version.
var shortVersion = regexp.MustCompile(`^v?\d+(\.\d+)?$`)

// Exact reports whether the constraint is one version.
func (p Pin) Exact() bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(p.Constraint, "v"))
	return err == nil
}

// limit reports whether the constraint is a range with an operator or a wildcard, which an update keeps.
func (p Pin) limit() bool { return !p.Exact() && !shortVersion.MatchString(p.Constraint) }

// step returns the level of a newer version that counts, or "". A pre-release counts with Devel, and
// where it follows a pinned pre-release of the same version.
func (p Pin) step(version string) Level {
	from, errFrom := semver.NewVersion(p.Current)
	to, errTo := semver.NewVersion(version)
	if errFrom != nil || errTo != nil || !to.GreaterThan(from) {
		return ""
	}
	sameMinor := to.Major() == from.Major() && to.Minor() == from.Minor()
	switch {
	case to.Prerelease() != "" && !p.Devel && (!sameMinor || to.Patch() != from.Patch()):
		return ""
	case sameMinor:
		return Patch
	case to.Major() == from.Major():
		return Minor
	default:
		return Major
	}
}

// Newest returns the newest version that is a step of just that level, or "".
func (p Pin) Newest(level Level) string {
	if i := slices.IndexFunc(p.Versions, func(version string) bool { return p.step(version) == level }); i >= 0 {
		return p.Versions[i]
	}
	return ""
}

// newer returns the versions that are a step of up to that level, newest first.
func (p Pin) newer(level Level) []string {
	return slices.DeleteFunc(slices.Clone(p.Versions), func(version string) bool {
		return p.step(version) == "" || !level.allows(p.step(version))
	})
}

// reachable returns those of the newer versions that the constraint covers, once it is spelt for them.
func (p Pin) reachable(level Level) []string {
	return slices.DeleteFunc(p.newer(level), func(version string) bool {
		constraint, err := semver.NewConstraint(p.spell(version))
		return err != nil || !constraint.Check(semver.MustParse(version)) // newer has parsed it
	})
}

// written is the constraint without a v, which stays where it is and may come from a template.
func (p Pin) written() string { return strings.TrimPrefix(p.Constraint, "v") }

// spell returns what is to stand in place of written for a version. A short version keeps its length.
func (p Pin) spell(version string) string {
	version = strings.TrimPrefix(version, "v")
	switch {
	case p.Exact():
		return version
	case p.limit():
		return p.written()
	default:
		numbers := strings.Split(version, ".")
		return strings.Join(numbers[:min(len(numbers), strings.Count(p.Constraint, ".")+1)], ".")
	}
}
