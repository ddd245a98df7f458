package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/keelson/keelson/pkg/health"
	"github.com/keelson/keelson/pkg/internal/argocd"
	"github.com/keelson/keelson/pkg/internal/charts"
	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/planner"
	"github.com/keelson/keelson/pkg/internal/secrets"
	"github.com/keelson/keelson/pkg/internal/state"
	"github.com/keelson/keelson/pkg/internal/values"
)

// Validated says what a validation covered.
type Validated struct {
	File                            string
	Environments, Clusters, Targets int
	// Unfetched counts the targets whose chart is remote and was not looked at.
	Unfetched int
	// Opaque names the charts in which unused values cannot be found.
	Opaque []string
}

// Validate checks every environment with no cluster and no keys. Local charts are rendered;
// others only with fetch, since that needs the network.
func (a *App) Validate(ctx context.Context, fetch bool) (Validated, error) {
	w, err := a.open(ctx, state.Options{Every: true, Keyless: true})
	if err != nil {
		return Validated{}, err
	}
	validated := Validated{
		File:         w.state.File,
		Environments: len(w.state.Environments),
		Clusters:     len(w.selected.Clusters),
		Targets:      len(w.selected.Targets),
	}
	var problems errlist.List
	problems.Add(w.state.CheckNames(w.selected.Targets))
	for _, target := range w.selected.Targets {
		_, err := w.loadChecks(ctx, target.Options.Bundles)
		problems.Add(err)
	}
	problems.Add(w.testBundles(ctx))
	unfetched := func(target *model.Target) bool {
		ref, _, err := w.state.Chart(target)
		return err == nil && ref.Source != model.ChartLocal && !fetch
	}
	targets := installed(w.selected.Targets)
	validated.Unfetched = len(filter(targets, unfetched))
	results, err := mapTargets(a, targets, func(target *model.Target) (result checked, err error) {
		if unfetched(target) {
			err = w.validateUnfetched(ctx, target)
		} else {
			result, err = w.validateChart(ctx, target)
		}
		result.warnings, err = excusePlaceholders(result.warnings, err)
		return result, err
	})
	w.warnEach(targets, func(i int) []string { return results[i].warnings })
	w.warnOfIdleAcknowledgements(targets, results)
	for _, result := range results {
		if result.opaque != "" && !slices.Contains(validated.Opaque, result.opaque) {
			validated.Opaque = append(validated.Opaque, result.opaque)
		}
	}
	for _, warning := range secrets.CheckRecipients(w.state.SecretFiles(ctx, slices.Concat(w.selected.Targets, w.selected.Disabled))) {
		w.Warn(warning)
	}
	return validated, w.check(problems.Err(), err)
}

// testBundles runs the fixtures of each of the user's own bundles, as `health test` does.
func (w *workspace) testBundles(ctx context.Context) error {
	var problems errlist.List
	tested := map[string]bool{}
	test := func(refs []model.BundleRef) {
		for _, ref := range refs {
			if key := fmt.Sprint(bundleRef(ref)); ref.Dir != "" && !tested[key] {
				tested[key] = true
				problems.Add(w.testBundle(ctx, ref))
			}
		}
	}
	test(w.state.Bundles)
	for _, target := range slices.Concat(w.selected.Targets, w.selected.Disabled) {
		test(target.Options.Bundles)
		if config := target.Options.ArgoCD; config != nil {
			test(config.Bundles)
		}
	}
	return problems.Err()
}

func (w *workspace) testBundle(ctx context.Context, ref model.BundleRef) error {
	loaded, err := w.loadChecks(ctx, []model.BundleRef{ref})
	if err != nil {
		return err
	}
	results, err := loaded.bundles[0].Test(ctx, health.TestOptions{})
	var problems errlist.List
	problems.Add(err)
	for _, result := range results {
		if result.Err != nil {
			problems.Add(ref.Position.Errorf("a check fails its fixture %s: %w", result.Fixture, result.Err))
		}
	}
	return problems.Err()
}

// excusePlaceholders makes a warning of each error that a run which fetches its secrets may not have.
func excusePlaceholders(warnings []string, err error) ([]string, error) {
	var problems errlist.List
	for _, problem := range errlist.Split(err) {
		if errors.Is(problem, state.ErrPlaceholder) {
			warnings = append(warnings, "it is not checked further: "+problem.Error())
		} else {
			problems.Add(problem)
		}
	}
	return warnings, problems.Err()
}

func (w *workspace) validateUnfetched(ctx context.Context, target *model.Target) error {
	final, err := w.state.Values(ctx, target)
	if err == nil {
		err = w.compileArgoCD(ctx, target, argocd.NoDefaults(), final)
	}
	ref, position, _ := w.state.Chart(target) // it is known to be sound
	_, _, lockErr := w.lockOf(target).Pin(ref)
	if chartErr := cmp.Or(lockErr, w.storeOf(target).CheckKeyring(ref)); chartErr != nil {
		return errlist.Join(err, position.Errorf("%w", chartErr))
	}
	return err
}

// checked is what validation has found out about one target.
type checked struct {
	warnings []string
	// unread has the values that the chart does not read, acknowledged or not. It is known only if loaded is set.
	unread []values.Path
	loaded bool
	// opaque is the chart's name, if it may read any value.
	opaque string
}

func (w *workspace) validateChart(ctx context.Context, target *model.Target) (checked, error) {
	placeholders := false
	chart, err := w.loadChart(ctx, target, func(ctx context.Context, target *model.Target) (*state.Values, error) {
		final, err := w.state.Values(ctx, target)
		placeholders = final.Encrypted
		return final, err
	})
	if err != nil {
		return checked{}, err
	}
	warnings, err := w.validateRender(ctx, target, chart, placeholders)
	reads := w.engine.Usage(chart.Chart, target.Options.HelmVersion)
	result := checked{
		warnings: append(w.unusedWarnings(planner.Request{Target: target, Source: chart}), warnings...),
		unread:   reads.Unread(chart.Values),
		loaded:   true,
	}
	if chart.Kind == charts.HelmChart && reads.Opaque() {
		result.opaque = chart.Name
	}
	return result, err
}

func (w *workspace) validateRender(ctx context.Context, target *model.Target, chart planner.Chart, placeholders bool) ([]string, error) {
	if command := chart.Shape.PostRenderer; command != nil && w.NoExec {
		w.Warn("--no-exec: the postRenderer " + command.Name + " is not run")
		chart.Shape.PostRenderer = nil
	}
	input := offline(target, chart, TemplateOptions{})
	rendered, err := w.engine.Render(ctx, input)
	if err != nil {
		err = w.engine.BlameVersion(ctx, input, err)
	}
	switch {
	case err == nil:
		return planner.LargeNumbers(rendered), nil
	case placeholders:
		return []string{"it does not render with placeholders for its secrets, which may or may not be the cause: " + err.Error()}, nil
	default:
		return nil, fmt.Errorf("render: %w", err)
	}
}
