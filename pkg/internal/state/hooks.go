package state

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/statefile"
	"github.com/keelson/keelson/pkg/internal/strictyaml"
	"github.com/keelson/keelson/pkg/internal/suggest"
)

// eventData is .Event in a hook's command and arguments.
type eventData struct {
	Name  string
	Error error
}

func firesAt(hook statefile.HookSpec, events ...model.HookEvent) bool {
	return slices.ContainsFunc(hook.Events, func(event strictyaml.Text) bool {
		return slices.Contains(events, model.HookEvent(event.Value))
	})
}

// checkHooks refuses a hook that runs nothing. An unknown event is only a warning, since Helmfile ignores it.
func (s *State) checkHooks(hooks []statefile.HookSpec, ofRelease bool, problems *errlist.List) {
	events := []model.HookEvent{model.Prepare, model.Cleanup}
	if ofRelease {
		events = append(events, model.PreApply, model.PreSync, model.PreUninstall, model.PostUninstall, model.PostSync)
	}
	var known []string
	for _, event := range events {
		known = append(known, string(event))
	}
	for _, hook := range hooks {
		complete := hook.Command.Value != ""
		if kubectl := hook.KubectlApply; kubectl != nil {
			complete = (kubectl.Filename.Value == "") != (kubectl.Kustomize.Value == "")
		}
		if !complete {
			problems.Add(hook.Errorf("a hook needs a command, or kubectlApply with one of filename and kustomize"))
		}
		for _, event := range hook.Events {
			if !slices.Contains(known, event.Value) {
				s.warnAt(event.Position, "this hook never runs at %q; %s", event.Value, suggest.Hint(event.Value, known))
			}
		}
	}
}

// HookContext is the event at which hooks run, and what their templates are told about it.
type HookContext struct {
	Event model.HookEvent
	// Command is the Keelson command that is running, and Err is what has gone wrong so far.
	Command string
	Err     error
}

// HasHooks reports whether a release runs a program at any of the events.
func (s *State) HasHooks(target *model.Target, events ...model.HookEvent) bool {
	src := s.sources[target]
	return src != nil && slices.ContainsFunc(src.spec.Hooks, func(hook statefile.HookSpec) bool { return firesAt(hook, events...) })
}

// Hooks returns the programs that a release runs at an event.
func (s *State) Hooks(ctx context.Context, target *model.Target, on HookContext) ([]model.Command, error) {
	if s.sources[target] == nil { // an orphan has no declaration
		return nil, nil
	}
	return s.hideDerivedArguments(ctx, []*model.Target{target}, func(s *State) ([]model.Command, error) {
		src := s.sources[target]
		return s.commands(ctx, src.spec.Hooks, on, src.site.scope, src.forFiles)
	})
}

// StateHooks returns the programs of the files that declare the targets or list such a file,
// once for each environment.
func (s *State) StateHooks(ctx context.Context, targets []*model.Target, on HookContext) ([]model.Command, error) {
	return s.hideDerivedArguments(ctx, targets, func(s *State) ([]model.Command, error) { return s.stateHooks(ctx, targets, on) })
}

func (s *State) stateHooks(ctx context.Context, targets []*model.Target, on HookContext) (commands []model.Command, err error) {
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
			data.Namespace = doc.spec.Namespace.Value
			data.Chart = doc.spec.Chart.Value
			return data
		})
		if err != nil {
			return nil, err
		}
		commands = append(commands, more...)
	}
	return commands, nil
}

// commands renders the hooks that fire at an event. The function extend adds the release or the file to their data.
func (s *State) commands(
	ctx context.Context, hooks []statefile.HookSpec, on HookContext, visible *scope, extend func(templateData) templateData,
) (commands []model.Command, err error) {
	for _, hook := range hooks {
		// This is checked at every event, so that the run ends at its first one, before any write.
		if s.Overrides.NoHooks {
			return nil, hook.Errorf("HELMFILE_DISABLE_HOOKS forbids hooks; unset it, or remove the hook")
		}
		if !firesAt(hook, on.Event) {
			continue
		}
		var words []string
		for _, word := range commandLine(hook) {
			data, err := s.reader.data(ctx, visible, word.Value)
			if err != nil {
				return nil, err
			}
			data.Event = &eventData{Name: string(on.Event), Error: on.Err}
			data.HelmfileCommand = on.Command
			rendered, err := s.reader.field(ctx, word, extend(data))
			if err != nil {
				return nil, err
			}
			words = append(words, rendered)
		}
		commands = append(commands, model.Command{
			Name:       fmt.Sprintf("%s (%s)", cmp.Or(hook.Name, words[0]), hook.Position),
			Program:    words[0],
			Args:       words[1:],
			Dir:        hook.Dir,
			ShowOutput: hook.ShowLogs,
		})
	}
	return commands, nil
}

// commandLine returns a hook's program and arguments, not yet rendered.
func commandLine(hook statefile.HookSpec) []strictyaml.Text {
	switch kubectl := hook.KubectlApply; {
	case kubectl == nil:
		return append([]strictyaml.Text{hook.Command}, hook.Args...)
	case kubectl.Filename.Value != "":
		return []strictyaml.Text{{Value: "kubectl"}, {Value: "apply"}, {Value: "-f"}, kubectl.Filename}
	default:
		return []strictyaml.Text{{Value: "kubectl"}, {Value: "apply"}, {Value: "-k"}, kubectl.Kustomize}
	}
}

// hookWords returns the events, commands and arguments of hooks as they are written, for a fingerprint.
func hookWords(hooks []statefile.HookSpec) (words []string) {
	for _, hook := range hooks {
		fields := slices.Concat(hook.Events, []strictyaml.Text{hook.Command}, hook.Args)
		if k := hook.KubectlApply; k != nil {
			fields = append(fields, k.Filename, k.Kustomize)
		}
		for _, field := range fields {
			words = append(words, field.Value)
		}
	}
	return words
}
