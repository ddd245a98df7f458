package state

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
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

	// RenderYAML, if set, says whether Helmfile states without .gotmpl are templates.
	RenderYAML *bool
	// ExplicitSelectors keeps -l from nested states that do not ask for it.
	ExplicitSelectors bool
	// NoFiles forbids templates to read files and to run programs, and NoRemote the state to fetch any.
	NoFiles, NoRemote bool
	// NoHooks makes it an error to come upon a hook.
	NoHooks bool
}

// WithFiles returns the overrides with each file's path replaced. A file is left out where f returns "".
func (o Overrides) WithFiles(f func(path string) string) Overrides {
	for _, list := range []*[]string{&o.StateFiles, &o.Files} {
		var paths []string
		for _, path := range *list {
			if path = f(path); path != "" {
				paths = append(paths, path)
			}
		}
		*list = paths
	}
	return o
}

func flagText(flag, value, dir string) text {
	return text{place{Position: model.Position{File: flag}, dir: dir}, value}
}

// readOverrides checks the overrides, and finds their files.
func (s *State) readOverrides() error {
	// As in Helmfile, a path is relative to the state. People also mean the working directory.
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
		s.valuesFiles = append(s.valuesFiles, valuesEntry{text: flagText("--state-values-file", path, s.Dir)})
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
		if s.Overrides.Kubeconfig, err = filepath.Abs(path); err != nil {
			return err
		}
	}
	s.reader.overrides, s.keyless.overrides = s.Overrides, s.Overrides
	return values.RefuseMisreads(s.assigned, model.Position{File: "--state-values-set"})
}

// applyOverrides puts the flags in the place of the top-level keys that mean the same.
func (r *reader) applyOverrides(doc *document) error {
	var problems errlist.List
	for _, o := range []struct {
		flag, key, value string
		into             *text
	}{
		{"--namespace", "namespace", r.overrides.Namespace, &doc.spec.Namespace},
		{"--kube-context", "kubeContext", r.overrides.KubeContext, &doc.spec.KubeContext},
		{"--chart", "chart", r.overrides.Chart, &doc.spec.Chart},
	} {
		switch {
		case o.value == "":
		case o.into.value != "":
			problems.Add(o.into.Errorf("%s and %s cannot both be given; remove one", o.key, o.flag))
		default:
			*o.into = flagText(o.flag, o.value, filepath.Dir(doc.path))
		}
	}
	return problems.Err()
}
