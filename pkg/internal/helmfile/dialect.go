// Package helmfile holds the rules that come from Helmfile: how the parts, bases, templates and nested files of
// a state merge, what its other keys and Helm's flags mean here, and where a file that was written for Helmfile
// behaves differently from one that was written for Keelson. It reads no file and renders no template.
package helmfile

import (
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/statefile"
)

// Dialect says which program a state file was written for. Its methods are all the differences
// between the two. The zero value is Helmfile's dialect.
type Dialect struct{ native bool }

var nativeKey = regexp.MustCompile(`(?m)^(name|clusters|health|include|defaultBranch):`)

// Detect tells a file's dialect before it is rendered. It is Keelson's if the file is named keelson.*
// or has a top-level key that Helmfile lacks.
func Detect(path string, data []byte) Dialect {
	return Dialect{native: strings.HasPrefix(filepath.Base(path), "keelson.") || nativeKey.Match(data)}
}

// Refine returns the dialect once a part has been decoded. A base or a template may bring a name or
// clusters that Detect could not see.
func (d Dialect) Refine(part statefile.StateSpec) Dialect {
	return Dialect{native: d.native || part.Name.Value != "" || len(part.Clusters) > 0}
}

// HasOldLayout reports whether a part has both environments and releases. Helmfile 1 refuses that, and
// earlier versions let the part's templates see its own environments.
func (d Dialect) HasOldLayout(p Part) bool {
	return !d.native && environmentsKey.MatchString(p.Text) && releasesKey.MatchString(p.Text)
}

// Normalize prepares a part for OverrideState. In Helmfile an empty list or text leaves that of an
// earlier part in place.
func (d Dialect) Normalize(part statefile.StateSpec) statefile.StateSpec {
	if d.native {
		return part
	}
	return withoutEmpties(part)
}

// NullReplacesValue reports whether a null in the top-level values replaces an earlier part's value.
func (d Dialect) NullReplacesValue() bool { return !d.native }

// LastPartBeatsOverrides reports whether an environment in the file's last part wins over the values
// that the command line or a parent file gives.
func (d Dialect) LastPartBeatsOverrides() bool { return !d.native }

// ChecksEnvironment reports whether it is an error to ask the top file for an environment that it lacks.
// Helmfile skips such a file, or runs it in that environment if it has none and is given values.
func (d Dialect) ChecksEnvironment() bool { return d.native }

// ShowsActualContext reports whether templates see the context that a release goes to. In Helmfile
// they see only a context that the state or the command line names.
func (d Dialect) ShowsActualContext() bool { return d.native }

// ShowsAutomaticLabels reports whether .Release.Labels in a values file has name, namespace and chart.
func (d Dialect) ShowsAutomaticLabels() bool { return !d.native }

// RereadsFilesWithReferences reports whether a values file is read as YAML 1.2 once it holds a ref+ value.
func (d Dialect) RereadsFilesWithReferences() bool { return !d.native }

// ChartLabel returns the automatic label "chart". In Helmfile it is empty if the chart ends in a slash.
func (d Dialect) ChartLabel(chart string) string {
	if d.native {
		return path.Base(chart)
	}
	return chart[strings.LastIndex(chart, "/")+1:]
}

// APIVersions returns a release's API versions. In Helmfile its own replace those of the state.
func (d Dialect) APIVersions(ofState, ofRelease []string) []string {
	if !d.native && len(ofRelease) > 0 {
		return ofRelease
	}
	return slices.Concat(ofState, ofRelease)
}

// Locks reports whether a file's lock file covers the charts of a repository. Helmfile locks a chart
// only in a file that declares its repository.
func (d Dialect) Locks(file *statefile.StateSpec, repository string) bool {
	return d.native || slices.ContainsFunc(file.Repositories, func(r statefile.RepositorySpec) bool { return r.Name == repository })
}

// SkipsSet reports whether an entry of set is left out for having no value. In Helmfile an empty
// list counts as no value.
func (d Dialect) SkipsSet(set statefile.SetSpec) bool {
	return set.Value == "" && (set.Values == nil || len(set.Values) == 0 && !d.native)
}
