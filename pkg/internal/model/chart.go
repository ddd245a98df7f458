package model

// Repository is a named source of charts: a Helm repository or an OCI registry.
// File paths are absolute.
type Repository struct {
	Name string
	// URL is an http(s) address, or "host/path" with no scheme when OCI is set.
	URL string
	OCI bool

	Username string
	Password string
	// PassCredentials also sends the credentials to other hosts that the index points at.
	PassCredentials bool

	CAFile        string
	CertFile      string
	KeyFile       string
	SkipTLSVerify bool
	PlainHTTP     bool

	// Verify asks for a signature on each of its charts, and Keyring has the keys to trust.
	Verify  bool
	Keyring string
}

// ChartSource says how a chart is obtained.
type ChartSource string

// The sources of charts.
const (
	ChartLocal      ChartSource = "local"      // a folder or a .tgz file
	ChartRepository ChartSource = "repository" // repo/name, in a declared repository or registry
	ChartOCI        ChartSource = "oci"        // oci://host/path/name
	ChartGit        ChartSource = "git"        // git::URL@PATH, or repo/name where the repository is in git
	ChartURL        ChartSource = "url"        // http(s)://host/name-1.0.0.tgz
)

// ChartRef is a release's chart as declared. It is comparable, so it can key a map.
type ChartRef struct {
	// Text is the chart as the state spells it.
	Text   string
	Source ChartSource
	// Location is an absolute path for a local chart, the address for an OCI, URL or
	// git chart, and the chart's name where Repository is set.
	Location   string
	Repository Repository
	// Version is an exact version, a range, or empty for the newest.
	Version string
	// Devel lets an empty Version match pre-releases.
	Devel bool
	// Unlocked is set for a chart that the lock file does not cover.
	Unlocked bool
	// SkipDeps forbids fetching a local chart's dependencies: they must be in charts/.
	SkipDeps      bool
	PlainHTTP     bool
	SkipTLSVerify bool
	Verification  Verification
}

// Lockable reports whether the lock file has a say. A chart from git is pinned by its ref.
func (r ChartRef) Lockable() bool {
	return r.Source != ChartLocal && r.Source != ChartGit && !r.Unlocked
}
