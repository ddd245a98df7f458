package branch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/keelson/keelson/pkg/internal/memo"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/state"
)

// Declaration is a target as one version of the state has it.
type Declaration struct {
	// Inputs is the digest of its inputs.
	Inputs      string
	Environment string
}

// Version is the state at one commit, or in the work tree.
type Version map[model.ID]Declaration

// WorkTree stands in for a commit.
const WorkTree = "the work tree"

// Checkout says where one version of the state lies.
type Checkout struct {
	Commit string
	// File is empty if the state is to be looked for in Dir, under the usual names.
	File, Dir string
	Overrides state.Overrides
}

// History reads a state as it was at other commits.
type History struct {
	state      *state.State
	read       func(context.Context, Checkout) (Version, error)
	repository func() (*Repository, error)
	versions   memo.Map[string, Version]
}

// NewHistory takes the state of the work tree, and the function that reads one version of it.
func NewHistory(ctx context.Context, current *state.State, read func(context.Context, Checkout) (Version, error)) *History {
	repository := sync.OnceValues(func() (*Repository, error) { return Open(ctx, current.Dir) })
	return &History{state: current, read: read, repository: repository}
}

// StateIdentity is what claims know the state by: its name, or else its path in the repository.
func (h *History) StateIdentity() string {
	if h.state.Name != "" {
		return h.state.Name
	}
	repository, _ := h.repository() // outside a repository, the file's name has to do
	return path.Join(".", repository.Prefix, h.stateFile())
}

// stateFile is the state's path within its folder.
func (h *History) stateFile() string {
	if h.state.Path == h.state.Dir {
		return "."
	}
	return filepath.Base(h.state.Path)
}

// ChangedSince returns a test of whether a target's inputs differ from those at a git reference.
func (h *History) ChangedSince(ctx context.Context, ref string) (func(model.ID) bool, error) {
	repository, err := h.repository()
	if err != nil {
		return nil, err
	}
	commit, err := repository.Since(ctx, ref)
	if err != nil {
		return nil, err
	}
	versions, err := h.all(ctx, WorkTree, commit)
	return func(id model.ID) bool { return versions[0][id].Inputs != versions[1][id].Inputs }, err
}

// all reads several versions at once.
func (h *History) all(ctx context.Context, commits ...string) ([]Version, error) {
	versions, errs := make([]Version, len(commits)), make([]error, len(commits))
	var wg sync.WaitGroup
	for i, commit := range commits {
		wg.Go(func() { versions[i], errs[i] = h.at(ctx, commit) })
	}
	wg.Wait()
	return versions, cmp.Or(errs...)
}

func (h *History) at(ctx context.Context, commit string) (Version, error) {
	return h.versions.Do(commit, func() (Version, error) {
		if commit == WorkTree {
			return h.read(ctx, Checkout{Commit: commit, File: h.state.Path, Overrides: h.state.Overrides})
		}
		return h.readCommit(ctx, commit)
	})
}

func (h *History) readCommit(ctx context.Context, commit string) (Version, error) {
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

	checkout := Checkout{
		Commit:    commit,
		File:      filepath.Join(tree, repository.Prefix, h.stateFile()),
		Overrides: h.state.Overrides.WithFiles(func(file string) string { return fileAt(tree, repository.Root, file) }),
	}
	// A state that was renamed is still found, if it had one of the usual names.
	if isMissing(checkout.File) {
		checkout.Dir = filepath.Dir(checkout.File)
		checkout.File = ""
	}
	if isMissing(cmp.Or(checkout.File, checkout.Dir)) {
		return Version{}, nil
	}
	version, err := h.read(ctx, checkout)
	if err != nil {
		cause := strings.ReplaceAll(err.Error(), temporary+string(filepath.Separator), "")
		return nil, fmt.Errorf("the state at commit %.8s cannot be read, so what has changed since is unknown: %s", commit, cause)
	}
	return version, nil
}

func isMissing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// fileAt returns a file of the command line as an exported commit has it. It returns "" for one that
// the commit lacks, so that whatever that file decides counts as changed.
func fileAt(tree, root, file string) string {
	dir, err := filepath.EvalSymlinks(filepath.Dir(file))
	if err != nil {
		return file
	}
	within, err := filepath.Rel(root, filepath.Join(dir, filepath.Base(file)))
	if err != nil || !filepath.IsLocal(within) {
		return file
	}
	exported := filepath.Join(tree, within)
	if isMissing(exported) && !strings.ContainsAny(within, "*?[") {
		return ""
	}
	return exported
}
