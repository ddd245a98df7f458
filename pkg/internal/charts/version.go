package charts

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// The ranges that an empty version stands for, without and with devel.
const (
	anyRelease = "*"
	anyVersion = ">=0.0.0-0"
)

var (
	tagFormat   = regexp.MustCompile(`^\w[\w.-]{0,127}$`)
	firstNumber = regexp.MustCompile(`\d+(\.\d+){0,2}`)
)

// isExact reports whether the text is a full version. "1.2" is a range.
func isExact(version string) bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(version, "v"))
	return err == nil
}

func isConstraint(text string) bool {
	_, err := semver.NewConstraint(text)
	return err == nil
}

func satisfies(version, constraint string) bool {
	v, errV := semver.NewVersion(version)
	c, errC := semver.NewConstraint(constraint)
	return version == constraint || errV == nil && errC == nil && c.Check(v)
}

func sameVersion(a, b string) bool { return strings.TrimPrefix(a, "v") == strings.TrimPrefix(b, "v") }

// tagVersion undoes Helm's spelling of a version as a tag, which cannot hold a +.
func tagVersion(tag string) string {
	if version := strings.ReplaceAll(tag, "_", "+"); isExact(version) {
		return version
	}
	return tag
}

// newestFirst is a total order, in which what is not a version comes last.
func newestFirst(a, b string) int {
	va, errA := semver.NewVersion(a)
	vb, errB := semver.NewVersion(b)
	switch {
	case errA == nil && errB == nil:
		return cmp.Or(vb.Compare(va), cmp.Compare(vb.Metadata(), va.Metadata()), cmp.Compare(a, b))
	case errA == nil:
		return -1
	case errB == nil:
		return 1
	default:
		return cmp.Compare(a, b)
	}
}

// pick follows Helm: a version that is spelt like the constraint, else the newest match.
func pick(versions []string, constraint string, from origin) (string, error) {
	if slices.Contains(versions, constraint) {
		return constraint, nil
	}
	var matches []string
	for _, version := range versions {
		if satisfies(version, constraint) {
			matches = append(matches, version)
		}
	}
	if len(matches) > 0 {
		return slices.MinFunc(matches, newestFirst), nil
	}
	if len(versions) == 0 {
		return "", fmt.Errorf("%s has no version of it; check the chart's name", from)
	}
	near := strings.Join(nearest(versions, constraint), ", ")
	if constraint == anyRelease {
		return "", fmt.Errorf("%s has only pre-releases of it, such as %s; name one in version, or set devel: true", from, near)
	}
	return "", fmt.Errorf("%s has no version %s; the nearest are %s", from, constraint, near)
}

// nearest returns the few versions around the first number in the constraint, newest first.
func nearest(versions []string, constraint string) []string {
	const shown = 5
	sorted := slices.Compact(slices.SortedFunc(slices.Values(versions), newestFirst))
	at := 0
	if number := firstNumber.FindString(constraint); number != "" {
		at, _ = slices.BinarySearchFunc(sorted, number, newestFirst)
	}
	start := max(0, min(at-shown/2, len(sorted)-shown))
	return sorted[start:min(start+shown, len(sorted))]
}
