package state

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/strictyaml"
	"github.com/keelson/keelson/pkg/internal/values"
)

// Overrides are what the command line and Helmfile's variables change about a state.
type Overrides struct {
	// StateFiles, StateSet and StateSetString are state values. They do not reach nested states.
	StateFiles, StateSet, StateSetString []string
	// Files and Set are values for every release.
	Files, Set []string

	Namespace, KubeContext, Chart string
	// Kubeconfig is for the clusters that name none.
	Kubeconfig string
	// PostRenderer and PostRendererArgs come between those of a release and those of helmDefaults.
	PostRenderer     string
	PostRendererArgs []string
	// PlainHTTP acts as plainHttp for every release.
	PlainHTTP bool

	// HelmVersion, if set, wins over the state's keys. DefaultHelmVersion is for the releases that have no such key.
	HelmVersion, DefaultHelmVersion string

	// RenderYAML, if set, says whether Helmfile states without .gotmpl are templates.
	RenderYAML *bool
	// ExplicitSelectors applies -l only to the nested states that have selectorsInherited.
	ExplicitSelectors bool
	// NoFiles forbids templates to read files and to run programs.
	NoFiles bool
	// NoRemote forbids the state to fetch files.
	NoRemote bool
	// NoHooks makes it an error to have a hook.
	NoHooks bool
}

// ChangeInputs reports whether the releases get values or a chart that no commit has.
func (o Overrides) ChangeInputs() bool {
	return len(o.StateFiles)+len(o.StateSet)+len(o.StateSetString)+len(o.Files)+len(o.Set) > 0 || o.Chart != ""
}

// WithFiles returns the overrides with each file's path replaced. A file is left out where f returns "".
func (o Overrides) WithFiles(f func(path string) string) Overrides {
	for _, list := range []*[]string{&o.StateFiles, &o.Files} {
		var paths []string
		for _, path := range *list {
			if replaced := f(path); replaced != "" {
				paths = append(paths, replaced)
			}
		}
		*list = paths
	}
	return o
}

// helmVersion returns the version for a release whose key, or that of helmDefaults, is as given.
func (o Overrides) helmVersion(key string) model.HelmVersion {
	version, _ := model.ParseHelmVersion(cmp.Or(o.HelmVersion, key, o.DefaultHelmVersion)) // each was checked when it was read
	return version
}

// flagText returns a flag's value as a text whose errors name the flag.
func flagText(flag, value, dir string) strictyaml.Text {
	return strictyaml.Place{Position: model.Position{File: flag}, Dir: dir}.WithValue(value)
}

// readOverrides checks the overrides, and finds their files.
func (s *State) readOverrides() error {
	// As in Helmfile, a path is relative to the state. If no file is there, the working directory is tried.
	s.Overrides = s.options.Overrides.WithFiles(func(path string) string {
		if filepath.IsAbs(path) || isRemote(path) {
			return path
		}
		beside := filepath.Join(s.Dir, path)
		if here, err := filepath.Abs(path); err == nil && !exists(beside) && exists(here) {
			return here
		}
		return beside
	})
	for _, path := range s.Overrides.StateFiles {
		s.valuesFiles = append(s.valuesFiles, strictyaml.PathOrMap{Text: flagText("--state-values-file", path, s.Dir)})
	}
	texts, err := values.ParseAssignments(s.Overrides.StateSetString, true)
	if err != nil {
		return &NoMatchError{Message: "--state-values-set-string: " + err.Error()}
	}
	typed, err := values.ParseAssignments(s.Overrides.StateSet, false)
	if err != nil {
		return &NoMatchError{Message: "--state-values-set: " + err.Error()}
	}
	if len(texts)+len(typed) > 0 {
		s.assigned = values.Overlay(texts, typed)
	}
	if path := s.Overrides.Kubeconfig; path != "" {
		if _, err := os.Stat(path); err != nil {
			return fmt.Errorf("--kubeconfig: %s does not exist; %s", path, nearestFile(path, "correct the path"))
		}
		s.Overrides.Kubeconfig, err = filepath.Abs(path)
		if err != nil {
			return err
		}
	}
	s.reader.overrides = s.Overrides
	s.keyless.overrides = s.Overrides
	return values.RefuseMisreads(s.assigned, model.Position{File: "--state-values-set"})
}

// applyOverrides sets the top-level keys that --namespace, --kube-context and --chart correspond to.
func (r *reader) applyOverrides(doc *document) error {
	set := func(into *strictyaml.Text, key, flag, value string) error {
		if value == "" {
			return nil
		}
		if into.Value != "" {
			return into.Errorf("%s and %s cannot both be given; remove one", key, flag)
		}
		*into = flagText(flag, value, filepath.Dir(doc.path))
		return nil
	}
	return errlist.Join(
		set(&doc.spec.Namespace, "namespace", "--namespace", r.overrides.Namespace),
		set(&doc.spec.KubeContext, "kubeContext", "--kube-context", r.overrides.KubeContext),
		set(&doc.spec.Chart, "chart", "--chart", r.overrides.Chart),
	)
}
