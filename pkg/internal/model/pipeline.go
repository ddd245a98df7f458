package model

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// TagPrefix starts the name of a build that is of a tag, and of no branch.
const TagPrefix = "refs/tags/"

// Environment is what an environment says about promotion and branches.
type Environment struct {
	Name string
	// Branches are patterns; none means only the default branch.
	Branches []string
	After    []string
	// MaxParallelClusters is 0 for all at once.
	MaxParallelClusters int
	ClaimExpiry         time.Duration
	// Rollout is nil if the environment has none.
	Rollout *Rollout
}

// Pipeline is how changes go through a state's environments.
type Pipeline struct {
	DefaultBranch string
	Environments  []Environment
}

// Environment returns the zero value for one that is not declared.
func (p Pipeline) Environment(name string) Environment {
	if i := slices.IndexFunc(p.Environments, func(e Environment) bool { return e.Name == name }); i >= 0 {
		return p.Environments[i]
	}
	return Environment{}
}

// UsesBranches reports whether branches play any part.
func (p Pipeline) UsesBranches() bool {
	return slices.ContainsFunc(p.Environments, func(e Environment) bool { return len(e.Branches) > 0 })
}

// Writers returns the patterns of the branches that may write to an environment.
func (p Pipeline) Writers(environment string) []string {
	if branches := p.Environment(environment).Branches; len(branches) > 0 {
		return branches
	}
	return []string{p.DefaultBranch}
}

// Admits reports whether a branch may write to an environment.
func (p Pipeline) Admits(environment, branch string) bool {
	matches := func(pattern string) bool { return Match(pattern, branch) }
	return !p.UsesBranches() || slices.ContainsFunc(p.Writers(environment), matches)
}

// Shared reports whether several branches may write to an environment. Tags do not count: one
// that is admitted by name stands for a whole release of the state, not for a change to it.
func (p Pipeline) Shared(environment string) bool {
	isTag := func(pattern string) bool { return strings.HasPrefix(pattern, TagPrefix) }
	branches := slices.DeleteFunc(slices.Clone(p.Writers(environment)), isTag)
	return slices.ContainsFunc(branches, func(pattern string) bool { return pattern != branches[0] || strings.Contains(pattern, "*") })
}

// Before returns the environments that one follows, directly or not, nearest first.
func (p Pipeline) Before(environment string) []string {
	before := slices.Clone(p.Environment(environment).After)
	for i := 0; i < len(before); i++ {
		for _, earlier := range p.Environment(before[i]).After {
			if !slices.Contains(before, earlier) {
				before = append(before, earlier)
			}
		}
	}
	return before
}

// Claim is a branch's hold on a target in a shared environment.
type Claim struct {
	Target ID
	// State is the state's name or, where it has none, its path in the repository.
	State, Environment     string
	Branch, Commit, Author string
	// Base is the digest of the target's inputs at BaseCommit, the branch's merge base. It is
	// empty for a release that the branch adds.
	Base, BaseCommit string
	// Installs is set when the release was not on the cluster until a branch claimed it.
	Installs bool
	Expires  time.Time
}

// Live reports whether there is a claim, and it has not expired.
func (c *Claim) Live(now time.Time) bool { return c != nil && now.Before(c.Expires) }

// Holder names the branch, and says whom to ask.
func (c *Claim) Holder() string {
	return fmt.Sprintf("branch %s (%s, commit %.8s)", c.Branch, c.Author, c.Commit)
}

// Until spells the expiry.
func (c *Claim) Until() string { return Minute(c.Expires) }
