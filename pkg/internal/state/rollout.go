package state

import (
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/selector"
	"github.com/keelson/keelson/pkg/internal/statefile"
	"github.com/keelson/keelson/pkg/internal/strictyaml"
)

// readRollout reads what does not depend on the environment's clusters.
func readRollout(spec *statefile.RolloutSpec, problems *errlist.List) *model.Rollout {
	if spec == nil {
		return nil
	}
	rollout := &model.Rollout{RollBack: spec.OnFailure == "rollback"}
	if written := spec.Soak; written.Value != "" {
		var err error
		rollout.Soak, err = time.ParseDuration(written.Value)
		if err != nil || rollout.Soak < 0 {
			problems.Add(written.Errorf("soak must be a duration such as 90s or 10m, not %q", written.Value))
		}
	}
	if _, ok := parseAmount(spec.MaxFailures.Value); !ok && spec.MaxFailures.Value != "" {
		problems.Add(spec.MaxFailures.Errorf("maxFailures must be a number of clusters such as 1, or a percentage such as 10%%, not %q",
			spec.MaxFailures.Value))
	}
	return rollout
}

// amount is a number of clusters, or a percentage of them.
type amount struct {
	number  int
	percent bool
}

var (
	amountForm = regexp.MustCompile(`^(\d{1,6})(%?)$`)
	numberLike = regexp.MustCompile(`^[-+\d.,% ]+$`)
)

func parseAmount(text string) (a amount, ok bool) {
	match := amountForm.FindStringSubmatch(text)
	if match == nil {
		return a, false
	}
	a.number, _ = strconv.Atoi(match[1]) // it is all digits
	a.percent = match[2] != ""
	return a, !a.percent || a.number <= 100
}

// of rounds a percentage down.
func (a amount) of(clusters int) int {
	if a.percent {
		return clusters * a.number / 100
	}
	return a.number
}

// divideIntoWaves completes the rollout of an environment, once all its clusters are known.
func (s *State) divideIntoWaves(top *document, clusters []*model.Cluster) (err error) {
	rollout, spec := s.Pipeline.Environment(top.environment).Rollout, top.spec.Environments[top.environment].Rollout
	switch {
	case spec == nil:
		return nil
	case rollout == nil:
		return spec.Errorf("a template gives this rollout only when its own environment is read; write it for every environment")
	}
	var names []string
	for _, cluster := range clusters {
		names = append(names, cluster.Name)
	}
	budget, _ := parseAmount(spec.MaxFailures.Value) // readRollout has checked it
	rollout.MaxFailures = budget.of(len(names))
	rollout.Waves, err = divide(spec.Waves, names, s.labelsOf)
	return err
}

// divide gives each cluster a wave. An amount says how many clusters have the change after its wave, and a name
// or a selector adds those clusters. A wave that would add none is left out, and any clusters that remain come last.
func divide(entries []strictyaml.Text, clusters []string, labelsOf func(string) map[string]string) (waves [][]string, err error) {
	var problems errlist.List
	left := slices.Clone(clusters)
	// reached has the last amount of each unit.
	reached := map[bool]int{}
	for _, entry := range entries {
		var wave []string
		switch a, isAmount := parseAmount(entry.Value); {
		case slices.Contains(clusters, entry.Value) || !numberLike.MatchString(entry.Value):
			picked, err := selector.Clusters(entry.Value, clusters, labelsOf)
			if err != nil {
				problems.Add(entry.Errorf("a wave takes its clusters from its own environment: %w", err))
			}
			wave = slices.DeleteFunc(picked, func(name string) bool { return !slices.Contains(left, name) })
		case !isAmount || a.number == 0:
			problems.Add(entry.Errorf("a wave is a whole number from 1, a percentage from 1%% to 100%%, "+
				"a cluster's name or a selector, not %q", entry.Value))
		case a.number <= reached[a.percent]:
			problems.Add(entry.Errorf("the wave %s adds no cluster: each number counts the earlier waves too, "+
				"so write [1, 3] for one cluster and then two more", entry.Value))
		default:
			reached[a.percent] = a.number
			more := max(1, a.of(len(clusters))) - (len(clusters) - len(left))
			wave = slices.Clone(left[:min(max(more, 0), len(left))])
		}
		if len(wave) > 0 {
			waves = append(waves, wave)
			left = slices.DeleteFunc(left, func(name string) bool { return slices.Contains(wave, name) })
		}
	}
	if len(left) > 0 {
		waves = append(waves, left)
	}
	return waves, problems.Err()
}
