package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/keelson/keelson/pkg/internal/branch"
	"github.com/keelson/keelson/pkg/internal/memo"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/state"
)

// declaration is a target as one version of the state has it.
type declaration struct {
	// inputs is the digest of its inputs.
	inputs      string
	environment string
}

// version is the state at one commit, or in the work tree.
type version map[model.ID]declaration

// history compares versions of the state. It renders no chart, and needs no key unless a secret
// decides which releases there are.
type history struct {
	*session
	repository func() (*branch.Repository, error)
	// wanted has false for a target that the state declares and the run does not select.
	wanted   map[model.ID]bool
	versions memo.Map[string, version]
	needsKey func() bool
}

// workTree stands in for a commit.
const workTree = "the work tree"

func (s *session) newHistory(ctx context.Context) *history {
	h := &history{session: s, wanted: map[model.ID]bool{}, repository: sync.OnceValues(func() (*branch.Repository, error) {
		return branch.Open(ctx, s.state.Dir)
	})}
	for _, target := range s.state.All() {
		h.wanted[target.ID] = false
	}
	for _, target := range s.selected.Targets {
		h.wanted[target.ID] = true
	}
	h.needsKey = sync.OnceValue(func() bool { return h.hiddenWithoutKey(ctx) })
	return h
}

// hiddenWithoutKey reports whether placeholders lose a release that the real secrets install.
func (h *history) hiddenWithoutKey(ctx context.Context) bool {
	keyless, err := h.reader(h.state.Path, h.state.Overrides).open(ctx, state.Options{Keyless: true})
	if err != nil {
		return false // reading the work tree reports it
	}
	installed := map[model.ID]bool{}
	for _, target := range keyless.state.Targets {
		installed[target.ID] = target.Installed
	}
	return slices.ContainsFunc(h.state.Targets, func(target *model.Target) bool { return target.Installed && !installed[target.ID] })
}

// at returns the selected targets as they are at a commit, and those that have left the state since.
func (h *history) at(ctx context.Context, commit string) (version, error) {
	return h.versions.Do(commit, func() (version, error) {
		if h.Text != nil {
			return nil, errors.New("a state from standard input has no history; name its file with -f")
		}
		if commit == workTree {
			return h.read(ctx, h.state.Path, "", h.state.Overrides, commit)
		}
		repository, err := h.repository()
		if err != nil {
			return nil, err
		}
		temporary, err := os.MkdirTemp("", "keelson-")
		if err != nil {
			return nil, err
		}
		defer func() { _ = os.RemoveAll(temporary) }()
		tree := filepath.Join(temporary, fmt.Sprintf("%.8s", commit))
		if err := repository.Export(ctx, commit, tree); err != nil {
			return nil, err
		}
		// A state that was renamed is still found, if it had one of the usual names.
		path, dir := filepath.Join(tree, repository.Prefix, h.stateFile()), ""
		if isMissing(path) {
			path, dir = "", filepath.Dir(path)
		}
		if isMissing(cmp.Or(path, dir)) {
			return version{}, nil
		}
		overrides := h.state.Overrides.WithFiles(func(file string) string { return fileAt(tree, repository.Root, file) })
		v, err := h.read(ctx, path, dir, overrides, commit)
		if err != nil {
			return nil, fmt.Errorf("the state at commit %.8s cannot be read, so what has changed since is unknown: %s", commit, withoutFolder(err, temporary))
		}
		return v, nil
	})
}

// stateFile is the state's path within its folder.
func (h *history) stateFile() string {
	if h.state.Path == h.state.Dir {
		return "."
	}
	return filepath.Base(h.state.Path)
}

func isMissing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// fileAt returns a file of the command line as an exported commit has it. One that the commit
// lacks is left out, so that whatever it decides counts as changed.
func fileAt(tree, root, file string) string {
	dir, err := filepath.EvalSymlinks(filepath.Dir(file))
	if err != nil {
		return file
	}
	within, err := filepath.Rel(root, filepath.Join(dir, filepath.Base(file)))
	if err != nil || !filepath.IsLocal(within) {
		return file
	}
	if file = filepath.Join(tree, within); isMissing(file) && !strings.ContainsAny(within, "*?[") {
		return ""
	}
	return file
}

func withoutFolder(err error, folder string) string {
	return strings.ReplaceAll(err.Error(), folder+string(filepath.Separator), "")
}

func (h *history) reader(path string, overrides state.Overrides) *App {
	return &App{
		File: path, Overrides: overrides, Environment: h.Environment, NoExec: h.NoExec, CacheDir: h.CacheDir, Mirror: h.Mirror,
		Redactor: h.Redactor, Warn: func(string) {}, Log: h.Log,
	}
}

func (h *history) read(ctx context.Context, path, dir string, overrides state.Overrides, commit string) (version, error) {
	other := h.reader(path, overrides)
	// A branch may have the key of the one environment that it writes to, and no other.
	if h.needsKey() && len(h.state.Environments) == 1 {
		other.Environment = h.state.Environments[0]
	}
	s, err := other.open(ctx, state.Options{Keyless: !h.needsKey(), Dir: dir})
	if _, noEnvironment := errors.AsType[*state.NoMatchError](err); noEnvironment || errors.Is(err, state.ErrNoState) {
		return version{}, nil
	}
	if err == nil {
		err = s.problems.Err()
	}
	if err != nil {
		return nil, err
	}
	v := version{}
	targets := slices.DeleteFunc(s.state.All(), func(target *model.Target) bool {
		_, seen := v[target.ID]
		selected, declared := h.wanted[target.ID]
		v[target.ID] = declaration{}
		return seen || declared && !selected
	})
	digests := make([]string, len(targets))
	_ = s.forEach(targets, func(i int, target *model.Target) (err error) { // a selected target's errors show when it is loaded
		if digests[i], err = s.digest(ctx, target); err != nil {
			digests[i] = "unreadable at " + commit
		}
		return nil
	})
	for i, target := range targets {
		v[target.ID] = declaration{digests[i], target.Environment}
	}
	return v, ctx.Err()
}

// all reads several versions at once.
func (h *history) all(ctx context.Context, commits ...string) ([]version, error) {
	versions, errs := make([]version, len(commits)), make([]error, len(commits))
	var wg sync.WaitGroup
	for i, commit := range commits {
		wg.Go(func() { versions[i], errs[i] = h.at(ctx, commit) })
	}
	wg.Wait()
	return versions, cmp.Or(errs...)
}

// selectChanged narrows the selection to the targets whose inputs differ from those at ChangedSince.
func (s *session) selectChanged(ctx context.Context) (err error) {
	h := s.newHistory(ctx)
	repository, err := h.repository()
	if err != nil {
		return err
	}
	commit, err := repository.Since(ctx, s.ChangedSince)
	if err != nil {
		return err
	}
	versions, err := h.all(ctx, workTree, commit)
	if err != nil {
		return err
	}
	selection, before := s.Selection, len(s.selected.Targets)
	selection.Only = func(target *model.Target) bool { return versions[0][target.ID].inputs != versions[1][target.ID].inputs }
	if s.selected, err = s.state.Select(selection); err == nil && before > 0 {
		s.narrowed = true
		s.notes = append(s.notes, fmt.Sprintf("--changed-since %s selects %d of %s", s.ChangedSince, len(s.selected.Targets), model.Count(before, "release")))
	}
	return err
}
