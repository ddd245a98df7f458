package state

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/suggest"
)

const (
	defaultBranch      = "main"
	defaultClaimExpiry = 72 * time.Hour
)

// readPipeline returns the environments in an order of promotion, and otherwise as declared.
func readPipeline(doc *document) (model.Pipeline, error) {
	var problems errlist.List
	known := environmentNames(doc)
	pipeline := model.Pipeline{DefaultBranch: cmp.Or(doc.spec.DefaultBranch.value, defaultBranch)}
	if strings.ContainsAny(pipeline.DefaultBranch, "* ") || strings.HasPrefix(pipeline.DefaultBranch, "refs/") {
		problems.Add(doc.spec.DefaultBranch.Errorf("defaultBranch takes the name of one branch, such as main, not %q", pipeline.DefaultBranch))
	}
	done := map[string]bool{}
	var visit func(name string, trail []string)
	visit = func(name string, trail []string) {
		if done[name] {
			return
		}
		spec := doc.spec.Environments[name]
		environment := spec.resolve(name, &problems)
		trail = append(slices.Clip(trail), name)
		for _, after := range spec.After {
			switch at := slices.Index(trail, after.value); {
			case !slices.Contains(known, after.value):
				problems.Add(after.Errorf("%s is after %q, which is not an environment; %s", name, after.value, suggest.Hint(after.value, known)))
			case at >= 0:
				problems.Add(after.Errorf("after forms a cycle: %s -> %s; remove one of them", strings.Join(trail[at:], " -> "), after.value))
			default:
				visit(after.value, trail)
				environment.After = append(environment.After, after.value)
			}
		}
		done[name], pipeline.Environments = true, append(pipeline.Environments, environment)
	}
	for _, name := range known {
		visit(name, nil)
	}
	for _, name := range known {
		if expiry := doc.spec.Environments[name].ClaimExpiry; expiry.value != "" && !pipeline.Shared(name) {
			problems.Add(expiry.Errorf("claimExpiry has no effect, since only one branch may write to %s; remove it, or add branches", name))
		}
	}
	return pipeline, problems.Err()
}

func (spec environmentSpec) resolve(name string, problems *errlist.List) model.Environment {
	environment := model.Environment{Name: name, MaxParallelClusters: spec.MaxParallelClusters, ClaimExpiry: defaultClaimExpiry}
	for _, pattern := range spec.Branches {
		if pattern.value == "" || strings.ContainsAny(pattern.value, "?[^ ") || strings.HasPrefix(pattern.value, "!") {
			problems.Add(pattern.Errorf("%q can match no branch; write a name, in which * stands for any text", pattern.value))
		}
		environment.Branches = append(environment.Branches, strings.TrimPrefix(pattern.value, "refs/heads/"))
	}
	if text := spec.ClaimExpiry; text.value != "" {
		var err error
		if environment.ClaimExpiry, err = time.ParseDuration(text.value); err != nil || environment.ClaimExpiry <= 0 {
			problems.Add(text.Errorf("claimExpiry must be a duration such as 72h or 90m, not %q", text.value))
		}
	}
	return environment
}

// warnUntested points out a release that reaches an environment without passing through an earlier one.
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
		if target.Installed && len(before) > 0 && !slices.ContainsFunc(before, func(earlier string) bool { return present[presence{earlier, target.ID.Name}] }) {
			s.options.Warn(target.Position.Errorf("%s reaches %s without passing through %s, so its changes are tried nowhere first; add it to a cluster there",
				target.ID.Name, target.Environment, strings.Join(before, " or ")).Error())
		}
	}
}
