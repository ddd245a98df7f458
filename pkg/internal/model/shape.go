package model

// Shape is what is done to a chart's render before it becomes the release, in the order of
// the fields. Its JSON identifies it, so that leaves out what depends on where the state lies.
type Shape struct {
	// Manifests are further documents, by file name.
	Manifests map[string]string `json:",omitempty"`
	// Namespace is given to the objects that name none. DeclaredNamespace, the release's own
	// if the state spells it out, takes its place for a chart that is only a folder of objects.
	Namespace         string   `json:",omitempty"`
	DeclaredNamespace string   `json:"-"`
	Patches           []Patch  `json:",omitempty"`
	Transformers      []string `json:",omitempty"`
	PostRenderer      *Command `json:",omitempty"`
}

// Patched reports whether the objects go through kustomize.
func (s Shape) Patched() bool { return len(s.Patches)+len(s.Transformers) > 0 }

// Patch is a JSON patch for the objects that Target selects or, with none, a strategic merge patch.
type Patch struct {
	Target map[string]string
	Text   string
}

// Command is a program to run, with no shell.
type Command struct {
	// Name is for messages, in place of arguments that may hold secrets.
	Name    string `json:"-"`
	Program string
	Args    []string
	Dir     string `json:"-"`
	// ShowOutput is set when its output is wanted even if it succeeds.
	ShowOutput bool `json:"-"`
}

// Dependency is a chart that a release adds to its own as a subchart.
type Dependency struct {
	Chart ChartRef
	Alias string
}

// HookEvent is when the user's own programs run.
type HookEvent string

// The events. Prepare and Cleanup surround any command that reads charts, and the others a write.
const (
	Prepare       HookEvent = "prepare"
	PreApply      HookEvent = "preapply"
	PreSync       HookEvent = "presync"
	PreUninstall  HookEvent = "preuninstall"
	PostUninstall HookEvent = "postuninstall"
	PostSync      HookEvent = "postsync"
	Cleanup       HookEvent = "cleanup"
)
