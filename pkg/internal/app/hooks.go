package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/state"
)

// cleanupPatience bounds the hooks that still run after a signal.
const cleanupPatience = 30 * time.Second

// checkHooksMayRun refuses to write a release without the hooks that belong to its writes.
func (w *workspace) checkHooksMayRun(targets []*model.Target) error {
	events := []model.HookEvent{model.PreApply, model.PreSync, model.PreUninstall, model.PostUninstall, model.PostSync}
	for _, target := range targets {
		if w.NoExec && w.state.HasHooks(target, events...) {
			const forbidden = "--no-exec forbids the hooks of %s, and it is not written without them; leave out the flag or the release"
			return target.Position.Errorf(forbidden, target.ID.Name)
		}
	}
	return nil
}

// prepare runs the hooks that come before any chart or values file is read, and defers the cleanup
// hooks. It does nothing for a state that has problems.
func (w *workspace) prepare(ctx context.Context, targets []*model.Target, command string) error {
	if w.problems != nil {
		return nil
	}
	w.Defer(func(ctx context.Context, cause error) error { return w.cleanUp(ctx, targets, command, cause) })
	on := state.HookContext{Event: model.Prepare, Command: command}
	if err := w.runStateHooks(ctx, targets, on); err != nil {
		return err
	}
	for _, target := range installed(targets) {
		if err := w.runTargetHooks(ctx, target, on, w.sayFor(target.ID)); err != nil {
			return fmt.Errorf("%s: %w", target.ID, err)
		}
	}
	return nil
}

func (w *workspace) cleanUp(ctx context.Context, targets []*model.Target, command string, cause error) error {
	if ctx.Err() != nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), cleanupPatience)
		defer cancel()
	}
	var problems errlist.List
	on := state.HookContext{Event: model.Cleanup, Command: command}
	for _, target := range installed(targets) {
		if err := w.runTargetHooks(ctx, target, on, w.sayFor(target.ID)); err != nil {
			problems.Add(fmt.Errorf("%s: %w", target.ID, err))
		}
	}
	on.Err = cause
	problems.Add(w.runStateHooks(ctx, targets, on))
	return problems.Err()
}

func (a *App) sayFor(id model.ID) func(string) {
	return func(line string) { a.Say(id.String() + "  " + line) }
}

func (w *workspace) runStateHooks(ctx context.Context, targets []*model.Target, on state.HookContext) error {
	commands, err := w.state.StateHooks(ctx, targets, on)
	if err != nil {
		return err
	}
	return w.runCommands(ctx, commands, on.Event, nil, w.Say)
}

func (w *workspace) runTargetHooks(ctx context.Context, target *model.Target, on state.HookContext, say func(string)) error {
	commands, err := w.state.Hooks(ctx, target, on)
	if err != nil || len(commands) == 0 {
		return err
	}
	env := []string{
		"KEELSON_CLUSTER=" + target.ID.Cluster,
		"KEELSON_CONTEXT=" + target.Cluster.Context,
		"KEELSON_NAMESPACE=" + target.ID.Namespace,
		"KEELSON_RELEASE=" + target.ID.Name,
	}
	if target.Cluster.Declared {
		kubeconfig, remove, err := w.kubeconfigFor(target.Cluster)
		if err != nil {
			return err
		}
		defer remove()
		env = append(env, "KUBECONFIG="+kubeconfig)
	}
	return w.runCommands(ctx, commands, on.Event, env, say)
}

// kubeconfigFor returns a KUBECONFIG under which a bare kubectl reaches the cluster, and not whichever
// is current. The first file to name a current context wins, and ours holds nothing else.
func (w *workspace) kubeconfigFor(c *model.Cluster) (kubeconfig string, remove func(), err error) {
	dir, err := os.MkdirTemp("", "keelson-")
	if err != nil {
		return "", nil, err
	}
	path := filepath.Join(dir, "context")
	err = os.WriteFile(path, []byte("apiVersion: v1\nkind: Config\ncurrent-context: "+strconv.Quote(c.Context)+"\n"), 0o600)
	files := append([]string{path}, w.kubeconfigs.Files(*c)...)
	return strings.Join(files, string(os.PathListSeparator)), func() { _ = os.RemoveAll(dir) }, err
}

func (a *App) runCommands(ctx context.Context, commands []model.Command, event model.HookEvent, env []string, say func(string)) error {
	for _, command := range commands {
		if a.NoExec {
			a.Warn("--no-exec: the hook " + command.Name + " is not run")
			continue
		}
		cmd := exec.CommandContext(ctx, command.Program, command.Args...)
		cmd.Dir = command.Dir
		cmd.Env = append(cmd.Environ(), env...)
		cmd.WaitDelay = time.Second // a program that it leaves running may hold its output open
		raw, err := cmd.CombinedOutput()
		// A secret of several lines is recognised only in one piece.
		out := strings.TrimSpace(a.Redactor.Text(string(raw)))
		if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
			failure := errors.New(strings.TrimSpace(fmt.Sprintf("the %s hook %s failed: %v\n%s", event, command.Name, err, out)))
			return cmp.Or(context.Cause(ctx), failure)
		}
		for line := range strings.Lines(out) {
			line = fmt.Sprintf("%s hook: %s", event, strings.TrimRight(line, "\r\n"))
			if command.ShowOutput {
				say(line)
			} else {
				a.Log.Debug(line)
			}
		}
	}
	return nil
}
