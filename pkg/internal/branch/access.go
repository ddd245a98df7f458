package branch

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/guard"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/state"
)

// Of returns the branch that a run on the state is for. Named is the one that the user gave, or "".
func Of(ctx context.Context, loaded *state.State, named string) (string, error) {
	if name := Given(named, loaded.Pipeline.DefaultBranch, os.Getenv); name != "" {
		return name, nil
	}
	repository, err := Open(ctx, filepath.Dir(loaded.Path))
	name := ""
	if err == nil {
		name, err = repository.Current(ctx)
	}
	if err != nil {
		return "", fmt.Errorf("the state's environments depend on the branch, which is unknown (%w); "+
			"check one out, or name it with --branch or KEELSON_BRANCH", err)
	}
	return name, nil
}

// Writable returns the state's environments that the run's branch may write to.
func Writable(ctx context.Context, loaded *state.State, named string) ([]string, error) {
	if !loaded.Pipeline.UsesBranches() {
		return loaded.Environments, nil
	}
	name, err := Of(ctx, loaded, named)
	closed := func(environment string) bool { return !loaded.Pipeline.Admits(environment, name) }
	return slices.DeleteFunc(slices.Clone(loaded.Environments), closed), err
}

// Access is a branch's standing in the environments of a run.
type Access struct {
	State *state.State
	// Branch is empty where it plays no part.
	Branch string
}

// FindAccess looks for the branch only if the run depends on it. A run that only reads can do without
// it, unless it covers a shared environment.
func FindAccess(ctx context.Context, loaded *state.State, named string, writing bool) (Access, error) {
	access := Access{State: loaded}
	if !loaded.Pipeline.UsesBranches() {
		return access, nil
	}
	name, err := Of(ctx, loaded, named)
	if err != nil && (writing || CoversShared(loaded)) {
		return access, err
	}
	access.Branch = name
	return access, nil
}

// CoversShared reports whether several branches may write to one of the run's environments.
func CoversShared(loaded *state.State) bool {
	return slices.ContainsFunc(loaded.Environments, loaded.Pipeline.Shared)
}

// IsShared reports whether several branches may write to a cluster.
func IsShared(loaded *state.State, cluster string) bool {
	return slices.ContainsFunc(loaded.EnvironmentsOf(cluster), loaded.Pipeline.Shared)
}

// Refusal returns the refusal of a write to the one environment that the user named, if it is closed
// to the branch.
func (a Access) Refusal() *plan.Refusal {
	if a.State.Implicit || len(a.State.Environments) == 0 {
		return nil
	}
	return guard.ClosedEnvironment(a.State.Pipeline, a.State.Environments[0], a.Branch)
}

// Notes name the environments that apply leaves out, because they are closed to the branch.
func (a Access) Notes(writing bool) []string {
	if a.Branch == "" || writing && !a.State.Implicit {
		return nil
	}
	var closed []string
	for _, environment := range a.State.Pipeline.Environments {
		asked := a.State.Implicit || slices.Contains(a.State.Environments, environment.Name)
		if asked && !a.State.Pipeline.Admits(environment.Name, a.Branch) {
			closed = append(closed, environment.Name)
		}
	}
	pronoun := "them"
	switch len(closed) {
	case 0:
		return nil
	case 1:
		pronoun = "it"
	}
	const note = "branch %s may not write to %s, so apply leaves %s out until the change is merged"
	return []string{fmt.Sprintf(note, a.Branch, strings.Join(closed, ", "), pronoun)}
}

// governs reports whether the rules of sharing decide what the run does in an environment.
func (a Access) governs(environment string) bool {
	pipeline := a.State.Pipeline
	return a.Branch != "" && slices.Contains(a.State.Environments, environment) &&
		pipeline.Shared(environment) && pipeline.Admits(environment, a.Branch)
}

func (a Access) governed() []string {
	return slices.DeleteFunc(slices.Clone(a.State.Environments), func(environment string) bool { return !a.governs(environment) })
}
