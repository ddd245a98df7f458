package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/planner"
)

// TemplateOptions say how to render.
type TemplateOptions struct {
	// Live takes capabilities and lookup from the cluster.
	Live        bool
	KubeVersion string
	APIVersions []string
	SkipSchema  bool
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
	requests, err := w.requestsByID(ctx, PlanOptions{SkipSchema: options.SkipSchema})
	if err := w.check(connectErr, err); err != nil {
		return nil, err
	}
	targets := installed(w.selected.Targets)
	manifests, err := mapTargets(a, targets, func(target *model.Target) (Manifest, error) {
		rendered, err := w.render(ctx, requests[target.ID], connections, options)
		if err != nil {
			return Manifest{}, fmt.Errorf("render: %w", err)
		}
		if !options.ShowSecrets && rendered.MayHoldSecrets(ctx, options.Output) {
			return Manifest{}, errors.New("the output may hold secrets; " +
				"pass --show-secrets to print it, or select other releases")
		}
		return w.manifest(ctx, target, rendered.Rendered, options)
	})
	w.warnEach(targets, func(i int) []string { return manifests[i].warnings })
	if err != nil {
		return nil, err
	}
	return manifests, writeManifests(manifests, options.ShowSecrets)
}

func (w *workspace) manifest(
	ctx context.Context, target *model.Target, rendered *helm.Rendered, options TemplateOptions,
) (manifest Manifest, err error) {
	if unmatched := rendered.Unmatched(options.Output); len(unmatched) > 0 {
		return Manifest{}, fmt.Errorf("--show-only %s matches no template that renders something; "+
			"give a path within the chart, such as templates/service.yaml, and select the release with -l", unmatched[0])
	}
	manifest = Manifest{Target: target, Text: rendered.Template(options.Output), warnings: planner.LargeNumbers(rendered)}
	if rendered.Undeployable {
		manifest.warnings = append(manifest.warnings,
			"it renders a document that is no Kubernetes object, so it cannot be installed; `keelson validate --fetch` names the template")
	}
	if options.OutputDir != "" || options.OutputDirTemplate != "" {
		manifest.Files, err = w.files(ctx, target, rendered, options)
	}
	return manifest, err
}

func (w *workspace) render(
	ctx context.Context, request planner.Request, connections []*connection, options TemplateOptions,
) (planner.Output, error) {
	if !options.Live {
		chart, _ := request.Chart()
		input := offline(request.Target, chart, options)
		input.ForPrinting = true
		return planner.RenderOffline(ctx, w.engine, input, chart.Secrets, options.ShowSecrets)
	}
	p, err := w.plannerFor(connections, request.Target, PlanOptions{Display: planner.Display{ShowSecrets: options.ShowSecrets}})
	if err != nil {
		return planner.Output{}, err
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
		HelmVersion:  target.Options.HelmVersion,
		SkipSchema:   target.Options.SkipSchemaValidation,
		Capabilities: helm.Offline(kubeVersion, slices.Concat(target.Options.APIVersions, options.APIVersions)),
	}
}
