package app

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/state"
)

// cleanupPatience bounds the hooks that still run after a signal.
const cleanupPatience = 30 * time.Second

// prepare runs the hooks that come before any chart or values file is read, and leaves their
// counterparts to Finish. It does nothing for a state that has problems.
func (s *session) prepare(ctx context.Context, command string, writing bool) error {
	targets := s.selected.Targets
	if s.problems.Len() > 0 {
		return nil
	}
	for _, target := range targets {
		if s.NoExec && writing && s.state.HasHooks(target, model.PreApply, model.PreSync, model.PreUninstall, model.PostUninstall, model.PostSync) {
			return target.Position.Errorf("--no-exec forbids the hooks of %s, and it is not written without them; leave out the flag or the release", target.ID.Name)
		}
	}
	installed := slices.DeleteFunc(slices.Clone(targets), func(target *model.Target) bool { return !target.Installed })
	s.finishers = append(s.finishers, func(ctx context.Context, cause error) error {
		var problems errlist.List
		for _, target := range installed {
			problems.Add(s.hookTarget(ctx, target, state.HookContext{Event: model.Cleanup, Command: command}))
		}
		return errlist.Join(problems.Err(), s.hookState(ctx, targets, state.HookContext{Event: model.Cleanup, Command: command, Err: cause}))
	})
	on := state.HookContext{Event: model.Prepare, Command: command}
	err := s.hookState(ctx, targets, on)
	for _, target := range installed {
		if err == nil {
			err = s.hookTarget(ctx, target, on)
		}
	}
	return err
}

// Finish runs what must follow a use case, however that ended.
func (a *App) Finish(ctx context.Context, cause error) error {
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), cleanupPatience)
		defer cancel()
	}
	var problems errlist.List
	for _, finish := range a.finishers {
		problems.Add(finish(ctx, cause))
	}
	return problems.Err()
}

func (s *session) hookState(ctx context.Context, targets []*model.Target, on state.HookContext) error {
	commands, err := s.state.StateHooks(ctx, targets, on)
	if err != nil {
		return err
	}
	return s.runHooks(ctx, commands, on.Event, nil, s.Say)
}

func (s *session) hookTarget(ctx context.Context, target *model.Target, on state.HookContext) error {
	if err := s.hook(ctx, target, on, func(line string) { s.Say(target.ID.String() + "  " + line) }); err != nil {
		return fmt.Errorf("%s: %w", target.ID, err)
	}
	return nil
}

func (s *session) hook(ctx context.Context, target *model.Target, on state.HookContext, say func(string)) error {
	commands, err := s.state.Hooks(ctx, target, on)
	if err != nil || len(commands) == 0 {
		return err
	}
	id := target.ID
	env := []string{"KEELSON_CLUSTER=" + id.Cluster, "KEELSON_CONTEXT=" + target.Cluster.Context, "KEELSON_NAMESPACE=" + id.Namespace, "KEELSON_RELEASE=" + id.Name}
	if target.Cluster.Declared {
		kubeconfig, remove, err := s.aimedAt(target.Cluster)
		if err != nil {
			return err
		}
		defer remove()
		env = append(env, "KUBECONFIG="+kubeconfig)
	}
	return s.runHooks(ctx, commands, on.Event, env, say)
}

// aimedAt returns a KUBECONFIG under which a bare kubectl reaches the target's cluster, and not
// whichever is current. The first file to name a current context wins, and ours holds nothing else.
func (s *session) aimedAt(cluster *model.Cluster) (kubeconfig string, remove func(), err error) {
	dir, err := os.MkdirTemp("", "keelson-")
	if err != nil {
		return "", nil, err
	}
	path := filepath.Join(dir, "context")
	err = os.WriteFile(path, []byte("apiVersion: v1\nkind: Config\ncurrent-context: "+strconv.Quote(cluster.Context)+"\n"), 0o600)
	files := append([]string{path}, s.kubeconfigs.Files(*cluster)...)
	return strings.Join(files, string(os.PathListSeparator)), func() { _ = os.RemoveAll(dir) }, err
}

func (s *session) runHooks(ctx context.Context, commands []model.Command, moment model.HookEvent, env []string, say func(string)) error {
	for _, command := range commands {
		if s.NoExec {
			s.Warn("--no-exec: the hook " + command.Name + " is not run")
			continue
		}
		cmd := exec.CommandContext(ctx, command.Program, command.Args...)
		cmd.Dir, cmd.WaitDelay = command.Dir, time.Second // a program that it leaves running may hold its output open
		cmd.Env = append(cmd.Environ(), env...)
		raw, err := cmd.CombinedOutput()
		// A secret of several lines is recognised only in one piece.
		out := strings.TrimSpace(s.Redactor.Text(string(raw)))
		if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			return errors.New(strings.TrimSpace(fmt.Sprintf("the %s hook %s failed: %v\n%s", moment, command.Name, err, out)))
		}
		for line := range strings.Lines(out) {
			if line = fmt.Sprintf("%s hook: %s", moment, strings.TrimRight(line, "\r\n")); command.ShowOutput {
				say(line)
			} else {
				s.Log.Debug(line)
			}
		}
	}
	return nil
}

// preApply runs before the first write of an apply that has one. If a hook fails, nothing is written.
func (r *Run) preApply(ctx context.Context) {
	planned := slices.DeleteFunc(slices.Clone(r.steps), func(step *plan.Step) bool { return step.Result != model.ResultPlanned })
	if r.options.command() != "apply" || !slices.ContainsFunc(planned, (*plan.Step).Writes) {
		return
	}
	for _, step := range planned {
		say := func(line string) { r.session.Say(step.Target.ID.String() + "  " + line) }
		if err := r.session.hook(ctx, step.Target, state.HookContext{Event: model.PreApply, Command: "apply"}, say); err != nil {
			for _, other := range planned {
				other.Result, other.Error = model.ResultSkipped, "a preapply hook failed"
			}
			step.Result, step.Error = model.ResultFailed, err.Error()
			return
		}
	}
}

// programs tells a hook what Helmfile would: that of a write says sync, or delete under destroy.
func (r *Run) programs(ctx context.Context, target *model.Target, moment model.HookEvent, cause error, say func(string)) error {
	on := state.HookContext{Event: moment, Command: "sync", Err: cause}
	if r.options.Destroy {
		if on.Command = "delete"; moment == model.PreSync || moment == model.PostSync {
			return nil
		}
	}
	return r.session.hook(ctx, target, on, say)
}
