package state

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/suggest"
)

type hookSpec struct {
	place
	Name         string       `key:"name"`
	Events       []text       `key:"events"`
	Command      text         `key:"command"`
	Args         []text       `key:"args"`
	ShowLogs     bool         `key:"showlogs"`
	KubectlApply *kubectlSpec `key:"kubectlApply"`
}

type kubectlSpec struct {
	place
	Filename  text `key:"filename"`
	Kustomize text `key:"kustomize"`
}

// eventData is .Event in a hook's command and arguments.
type eventData struct {
	Name  string
	Error error
}

func (h hookSpec) firesAt(moment model.HookEvent) bool {
	return slices.ContainsFunc(h.Events, func(event text) bool { return event.value == string(moment) })
}

// checkHooks warns of an event that never fires, which Helmfile passes over.
func (s *State) checkHooks(hooks []hookSpec, ofRelease bool, problems *errlist.List) {
	known := []string{string(model.Prepare), string(model.Cleanup)}
	if ofRelease {
		known = append(known, string(model.PreApply), string(model.PreSync), string(model.PreUninstall), string(model.PostUninstall), string(model.PostSync))
	}
	for _, hook := range hooks {
		if k := hook.KubectlApply; k == nil && hook.Command.value == "" || k != nil && (k.Filename.value == "") == (k.Kustomize.value == "") {
			problems.Add(hook.Errorf("a hook needs a command, or kubectlApply with one of filename and kustomize"))
		}
		for _, event := range hook.Events {
			if !slices.Contains(known, event.value) {
				s.options.Warn(event.Errorf("this hook never runs at %q; %s", event.value, suggest.Hint(event.value, known)).Error())
			}
		}
	}
}

// HookContext is a moment in a run.
type HookContext struct {
	Event model.HookEvent
	// Command is the user's, and Err what has gone wrong so far.
	Command string
	Err     error
}

// HasHooks reports whether a release runs a program at any of the moments.
func (s *State) HasHooks(target *model.Target, moments ...model.HookEvent) bool {
	src := s.sources[target]
	return src != nil && slices.ContainsFunc(src.spec.Hooks, func(hook hookSpec) bool { return slices.ContainsFunc(moments, hook.firesAt) })
}

// Hooks returns the programs that a release runs on an occasion.
func (s *State) Hooks(ctx context.Context, target *model.Target, on HookContext) ([]model.Command, error) {
	src := s.sources[target]
	if src == nil { // an orphan
		return nil, nil
	}
	return s.commands(ctx, src.spec.Hooks, on, src.site.scope, src.complete)
}

// StateHooks returns the programs of the files that declare the targets or list such a file,
// once for each environment.
func (s *State) StateHooks(ctx context.Context, targets []*model.Target, on HookContext) (commands []model.Command, err error) {
	concerned := map[*document]bool{}
	for _, target := range targets {
		for doc := s.sources[target].doc; doc != nil; doc = doc.parent {
			concerned[doc] = true
		}
	}
	for _, doc := range s.docs {
		if !concerned[doc] {
			continue
		}
		more, err := s.commands(ctx, doc.spec.Hooks, on, doc.scope, func(data templateData) templateData {
			data.Namespace, data.Chart = doc.spec.Namespace.value, doc.spec.Chart.value
			return data
		})
		if err != nil {
			return nil, err
		}
		commands = append(commands, more...)
	}
	return commands, nil
}

func (s *State) commands(ctx context.Context, hooks []hookSpec, on HookContext, at *scope, complete func(templateData) templateData) (commands []model.Command, err error) {
	for _, hook := range hooks {
		// At any moment, so that the run ends at its first, before a write.
		if s.Overrides.NoHooks {
			return nil, hook.Errorf("HELMFILE_DISABLE_HOOKS forbids hooks; unset it, or remove the hook")
		}
		if !hook.firesAt(on.Event) {
			continue
		}
		words := append([]text{hook.Command}, hook.Args...)
		switch k := hook.KubectlApply; {
		case k != nil && k.Filename.value != "":
			words = []text{{value: "kubectl"}, {value: "apply"}, {value: "-f"}, k.Filename}
		case k != nil:
			words = []text{{value: "kubectl"}, {value: "apply"}, {value: "-k"}, k.Kustomize}
		}
		rendered := make([]string, len(words))
		for i, word := range words {
			data, err := s.reader.data(ctx, at, word.value)
			if err != nil {
				return nil, err
			}
			data.Event, data.HelmfileCommand = &eventData{string(on.Event), on.Err}, on.Command
			if rendered[i], err = s.reader.field(ctx, word, complete(data)); err != nil {
				return nil, err
			}
		}
		commands = append(commands, model.Command{
			Name: fmt.Sprintf("%s (%s)", cmp.Or(hook.Name, rendered[0]), hook.Position), Program: rendered[0], Args: rendered[1:], Dir: hook.dir, ShowOutput: hook.ShowLogs,
		})
	}
	return commands, nil
}

func hookWords(hooks []hookSpec) (words []string) {
	for _, hook := range hooks {
		fields := slices.Concat(hook.Events, []text{hook.Command}, hook.Args)
		if k := hook.KubectlApply; k != nil {
			fields = append(fields, k.Filename, k.Kustomize)
		}
		for _, field := range fields {
			words = append(words, field.value)
		}
	}
	return words
}
