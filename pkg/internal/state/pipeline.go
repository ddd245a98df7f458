package state

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/statefile"
	"github.com/keelson/keelson/pkg/internal/suggest"
)

const (
	defaultBranch      = "main"
	defaultClaimExpiry = 72 * time.Hour
)

// readPipeline returns the environments in the order of their declaration, but each after those that its `after` names.
func readPipeline(doc *document) (model.Pipeline, error) {
	var problems errlist.List
	known := doc.spec.EnvironmentNames()
	pipeline := model.Pipeline{DefaultBranch: cmp.Or(doc.spec.DefaultBranch.Value, defaultBranch)}
	if strings.ContainsAny(pipeline.DefaultBranch, "* ") || strings.HasPrefix(pipeline.DefaultBranch, "refs/") {
		problems.Add(doc.spec.DefaultBranch.Errorf("defaultBranch takes the name of one branch, such as main, not %q",
			pipeline.DefaultBranch))
	}
	done := map[string]bool{}
	var visit func(name string, chain []string)
	visit = func(name string, chain []string) {
		if done[name] {
			return
		}
		spec := doc.spec.Environments[name]
		environment := readEnvironment(name, spec, &problems)
		chain = append(slices.Clip(chain), name)
		for _, after := range spec.After {
			switch at := slices.Index(chain, after.Value); {
			case !slices.Contains(known, after.Value):
				problems.Add(after.Errorf("%s is after %q, which is not an environment; %s",
					name, after.Value, suggest.Hint(after.Value, known)))
			case at >= 0:
				problems.Add(after.Errorf("after forms a cycle: %s -> %s; remove one of them",
					strings.Join(chain[at:], " -> "), after.Value))
			default:
				visit(after.Value, chain)
				environment.After = append(environment.After, after.Value)
			}
		}
		done[name] = true
		pipeline.Environments = append(pipeline.Environments, environment)
	}
	for _, name := range known {
		visit(name, nil)
	}
	for _, name := range known {
		if expiry := doc.spec.Environments[name].ClaimExpiry; expiry.Value != "" && !pipeline.Shared(name) {
			problems.Add(expiry.Errorf("claimExpiry has no effect, since only one branch may write to %s; remove it, or add branches",
				name))
		}
	}
	return pipeline, problems.Err()
}

func readEnvironment(name string, spec statefile.EnvironmentSpec, problems *errlist.List) model.Environment {
	environment := model.Environment{Name: name, MaxParallelClusters: spec.MaxParallelClusters, ClaimExpiry: defaultClaimExpiry}
	for _, pattern := range spec.Branches {
		if pattern.Value == "" || strings.ContainsAny(pattern.Value, "?[^ ") || strings.HasPrefix(pattern.Value, "!") {
			problems.Add(pattern.Errorf("%q can match no branch; write a name, in which * stands for any text", pattern.Value))
		}
		environment.Branches = append(environment.Branches, strings.TrimPrefix(pattern.Value, "refs/heads/"))
	}
	if written := spec.ClaimExpiry; written.Value != "" {
		expiry, err := time.ParseDuration(written.Value)
		if err != nil || expiry <= 0 {
			problems.Add(written.Errorf("claimExpiry must be a duration such as 72h or 90m, not %q", written.Value))
		}
		environment.ClaimExpiry = expiry
	}
	environment.Rollout = readRollout(spec.Rollout, problems)
	return environment
}

// Acknowledged returns the warnings that a target is not to get.
func (s *State) Acknowledged(target *model.Target) statefile.AcknowledgeSpec {
	return s.sources[target].spec.Acknowledge
}

// warnUntested warns of a release that reaches an environment without passing through an earlier one.
func (s *State) warnUntested() {
	type presence struct{ environment, name string }
	present := map[presence]bool{}
	for _, target := range s.All() {
		if target.Installed && !target.Disabled {
			present[presence{target.Environment, target.ID.Name}] = true
		}
	}
	for _, target := range s.Targets {
		before := s.Pipeline.Before(target.Environment)
		runsIn := func(environment string) bool { return present[presence{environment, target.ID.Name}] }
		intended := isTrue(s.Acknowledged(target).SkipsEnvironments)
		if target.Installed && !intended && len(before) > 0 && !slices.ContainsFunc(before, runsIn) {
			s.warnAt(target.Position,
				"%s reaches %s without passing through %s, so its changes are tried nowhere first; "+
					"add it to a cluster there, or give it acknowledge: {skipsEnvironments: true}",
				target.ID.Name, target.Environment, strings.Join(before, " or "))
		}
	}
}
