package app

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/planner"
	"github.com/keelson/keelson/pkg/internal/redact"
	"github.com/keelson/keelson/pkg/internal/values"
)

// TemplateOptions say how to render.
type TemplateOptions struct {
	// Live takes capabilities and lookup from the cluster.
	Live        bool
	KubeVersion string
	APIVersions []string
	helm.Output
	// With OutputDir or OutputDirTemplate, the manifests are written to files.
	OutputDir, OutputDirTemplate string
	ShowSecrets                  bool
}

// Manifest is a target's render as `helm template` prints it. It is never masked.
type Manifest struct {
	Target *model.Target
	Text   string
	// Files are those that were written, if that was asked for.
	Files map[string]string

	warnings []string
}

// Template renders the selection. Without ShowSecrets, it fails where a secret would be printed.
func (a *App) Template(ctx context.Context, options TemplateOptions) ([]Manifest, error) {
	if _, err := semver.NewVersion(cmp.Or(options.KubeVersion, helm.OfflineKubeVersion)); err != nil {
		return nil, usageErrorf("--kube-version %q is not a version such as 1.34.0", options.KubeVersion)
	}
	w, err := a.openPrepared(ctx, "template")
	if err != nil {
		return nil, err
	}
	var connections []*connection
	var connectErr error
	if options.Live {
		connections, connectErr = w.connect(ctx, w.selected.Targets, nil)
	}
	requests, err := w.requestsByID(ctx)
	if err := w.check(connectErr, err); err != nil {
		return nil, err
	}
	targets := installed(w.selected.Targets)
	manifests, err := mapTargets(a, targets, func(target *model.Target) (Manifest, error) {
		chart, _ := requests[target.ID].Chart()
		rendered, err := w.render(ctx, requests[target.ID], connections, options)
		if err != nil {
			return Manifest{}, errors.New("render: " + redact.New(chart.Secrets...).Field(err.Error()))
		}
		if !options.ShowSecrets && w.showsSecrets(ctx, rendered, chart.Secrets) {
			return Manifest{}, errors.New("the output would hold values from SOPS files; " +
				"pass --show-secrets to print them, or select other releases")
		}
		manifest := Manifest{Target: target, Text: rendered.Template(options.Output), warnings: planner.LargeNumbers(rendered)}
		if options.OutputDir != "" || options.OutputDirTemplate != "" {
			manifest.Files, err = w.files(ctx, target, rendered, options)
		}
		return manifest, err
	})
	w.warnEach(targets, func(i int) []string { return manifests[i].warnings })
	if err != nil {
		return nil, err
	}
	return manifests, writeManifests(manifests, options.ShowSecrets)
}

func (w *workspace) render(
	ctx context.Context, request planner.Request, connections []*connection, options TemplateOptions,
) (*helm.Rendered, error) {
	if !options.Live {
		chart, _ := request.Chart()
		return w.engine.Render(ctx, offline(request.Target, chart, options))
	}
	p, err := w.plannerFor(connections, request.Target, PlanOptions{})
	if err != nil {
		return nil, err
	}
	return p.Render(ctx, request)
}

// offline is the input of a render that has no cluster to ask.
func offline(target *model.Target, chart planner.Chart, options TemplateOptions) helm.Input {
	kubeVersion := cmp.Or(options.KubeVersion, target.Options.KubeVersion)
	return helm.Input{
		ID:           target.ID,
		Chart:        chart.Chart,
		Values:       chart.Values,
		Shape:        chart.Shape,
		Revision:     1,
		Install:      true,
		SkipSchema:   target.Options.SkipSchemaValidation,
		Capabilities: helm.Offline(kubeVersion, slices.Concat(target.Options.APIVersions, options.APIVersions)),
	}
}

// scrambleAll also changes numbers of one or two digits, which a diff leaves readable.
func scrambleAll(tree map[string]any, secrets []string) map[string]any {
	return values.Map(planner.Scramble(tree, secrets), func(leaf any) any {
		text, _ := values.Text(leaf)
		if number, ok := leaf.(float64); ok && len(text) <= 2 && slices.Contains(secrets, text) {
			return number + 1
		}
		return leaf
	})
}

// showsSecrets looks for the secrets themselves, and then for what the chart made of them:
// lines that stay the same from one render to the next, but not when the secrets are scrambled.
func (w *workspace) showsSecrets(ctx context.Context, rendered *helm.Rendered, secrets []string) bool {
	if len(secrets) == 0 {
		return false
	}
	text, known := rendered.Template(helm.Output{}), redact.New(secrets...)
	known.Public(rendered.Input.ID.Namespace, rendered.Input.ID.Name)
	if known.Reveals(text) {
		return true
	}
	lines := func(input helm.Input) map[string]int {
		again, err := w.engine.Render(ctx, input)
		if err != nil {
			return nil
		}
		counts := map[string]int{}
		for line := range strings.Lines(again.Template(helm.Output{})) {
			counts[line]++
		}
		return counts
	}
	input := rendered.Input
	input.ShiftClock = true
	stable := lines(input)
	input.Values, input.SkipSchema = scrambleAll(input.Values, secrets), true
	scrambled := lines(input)
	if stable == nil || scrambled == nil {
		return true // the chart reads its secrets, and what it does with them cannot be told
	}
	for line := range strings.Lines(text) {
		// A line with a random part cannot be compared, so there a short secret counts by its text.
		if stable[line] > scrambled[line] || stable[line] == 0 && known.Holds(line) {
			return true
		}
	}
	return false
}
