package app

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/keelson/keelson/pkg/internal/branch"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/state"
)

func newPlanID() string { return strings.ToLower(rand.Text()[:16]) }

// startHeader returns a function that gives the plan's header. Git is asked for the commit meanwhile.
func (w *workspace) startHeader(ctx context.Context, options PlanOptions) func() plan.Header {
	commit := make(chan string, 1)
	go func() { commit <- branch.HeadCommit(ctx, w.state.Dir) }()
	return sync.OnceValue(func() plan.Header {
		header := plan.Header{
			ID:        newPlanID(),
			Commit:    <-commit,
			Created:   time.Now(),
			State:     w.state.Name,
			Selection: w.describeSelection(options),
			Consent:   options.Consent,
		}
		if options.Saved != nil {
			header.ID = options.Saved.ID
		}
		return header
	})
}

// needsFlags has the flag for each way of selecting needs.
func needsFlags() map[state.Needs]string {
	return map[state.Needs]string{
		state.DirectNeeds:     "--include-needs",
		state.TransitiveNeeds: "--include-transitive-needs",
		state.RequiredNeeds:   "--skip-needs=false",
	}
}

func (w *workspace) describeSelection(options PlanOptions) plan.Selection {
	described := plan.Selection{
		Environment:      w.Environment,
		Clusters:         w.Selection.Clusters,
		Selectors:        w.Selection.Selectors,
		Needs:            needsFlags()[w.Selection.Needs],
		SkipCRDs:         options.SkipCRDs,
		NoHooks:          options.NoHooks,
		RequirePromotion: options.RequirePromotion,
		SkipSchema:       options.SkipSchema,
		Overrides:        overrideFlags(w.Overrides),
	}
	if w.ChangedSince != "" {
		described.Changed = []model.ID{}
		for _, target := range w.selected.Targets {
			described.Changed = append(described.Changed, target.ID)
		}
	}
	return described
}

// overrideFlags names the flags that have changed the state's releases or their values.
func overrideFlags(o state.Overrides) (flags []string) {
	for flag, given := range map[string]bool{
		"--chart":                   o.Chart != "",
		"--helm-version":            o.HelmVersion != "",
		"--namespace":               o.Namespace != "",
		"--post-renderer":           o.PostRenderer != "",
		"--post-renderer-args":      len(o.PostRendererArgs) > 0,
		"--set":                     len(o.Set) > 0,
		"--state-values-file":       len(o.StateFiles) > 0,
		"--state-values-set":        len(o.StateSet) > 0,
		"--state-values-set-string": len(o.StateSetString) > 0,
		"--values":                  len(o.Files) > 0,
	} {
		if given {
			flags = append(flags, flag)
		}
	}
	slices.Sort(flags)
	return flags
}
