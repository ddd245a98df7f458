package model

// Outdated is how the state's charts stand to their repositories, and what was done about it.
type Outdated struct {
	Charts []OutdatedChart
	// Level is the largest step that an update was to take. It is empty if none was asked for.
	Level string
	// Files are those that the update has changed.
	Files []string
}

// OutdatedChart is one chart at one version, with the targets that have it so.
type OutdatedChart struct {
	Chart string
	// Pinned is the version that an apply would install. Range is what the state says, unless that is one version.
	Pinned, Range string
	// Patch, Minor and Major are the newest versions that differ from Pinned in that number, and in no earlier one.
	Patch, Minor, Major string
	Deprecated          bool
	// Skipped says why the chart has no versions to compare, and Error why they could not be read.
	Skipped, Error string
	Targets        []OutdatedTarget
}

// Behind reports whether there is a newer version.
func (c OutdatedChart) Behind() bool { return c.Patch+c.Minor+c.Major != "" }

// The statuses of a Deployment, beside Helm's own.
const (
	NotDeployed       = "absent"
	UnknownDeployment = "unknown"
)

// Deployment is the version of a chart that a cluster runs, with the status of the release's last revision.
type Deployment struct{ Version, Status string }

// OutdatedTarget is a target with what it runs, and what an update did for it.
type OutdatedTarget struct {
	Target   *Target
	Deployed Deployment
	Update   ChartUpdate
}

// ChartUpdate is the zero value where there was nothing to do.
type ChartUpdate struct {
	// To is the version that the target has now, and At the place that was changed. Both are empty if it stays.
	To, At string
	// Note says why it has not gone further.
	Note string
	// Failed is set when the reason is one that the user must act on, and no limit of the state's.
	Failed bool
}
