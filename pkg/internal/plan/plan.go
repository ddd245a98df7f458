// Package plan is what a run would do, as data, and the pure functions over that data: the order
// of the steps, which of them may start, and whether one plan covers another.
//
// A plan holds no client and no secret. Its texts and objects are already masked.
package plan

import (
	"slices"
	"time"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Plan is everything that a run would do.
type Plan struct {
	Header
	Steps []*Step
	// Witnesses are the targets that the run only reads. They have a place in the order, and no outcome in a report.
	Witnesses []*Step
	Edges     []Edge
	// Rollouts are those of the environments in which the run writes.
	Rollouts []Rollout
	// Orphans carry the state's name but are no longer declared. Those that the run prunes are
	// steps instead.
	Orphans []model.ID
	// Claims are the live ones on the run's clusters.
	Claims   []*model.Claim
	Notes    []string
	Warnings []string
}

// Header says what a plan was made for, and what a saved plan is therefore bound to.
type Header struct {
	// ID is random. A run that applies a saved plan takes that plan's ID.
	ID string
	// Commit is for information only. It is empty outside git.
	Commit    string
	Created   time.Time
	State     string
	Clusters  []Cluster
	Selection Selection
	Consent   model.Consent
}

// Rollout is one environment's.
type Rollout struct {
	Environment string
	model.Rollout
}

// Cluster identifies an API server. UID is that of kube-system, if the user may read it.
type Cluster struct{ Name, UID, Server string }

// Selection is the part of the command line that decided what was planned.
type Selection struct {
	Environment         string
	Clusters, Selectors []string
	// Needs names the flag that selected the needs too, if one did.
	Needs string
	// Changed has what --changed-since picked, and is nil without that flag. The flag's own value
	// would mean something else after a merge.
	Changed                       []model.ID
	SkipCRDs, SkipSchema, NoHooks bool
	RequirePromotion              bool
	// Overrides names the flags, such as --set, whose values may be secret and are not kept.
	Overrides []string
}

// Differs reports whether anything changes, has drifted or is refused.
func (p *Plan) Differs() bool { return slices.ContainsFunc(p.Steps, (*Step).Differs) }

// StepsByID indexes the steps.
func (p *Plan) StepsByID() map[model.ID]*Step {
	steps := make(map[model.ID]*Step, len(p.Steps))
	for _, step := range p.Steps {
		steps[step.Target.ID] = step
	}
	return steps
}
