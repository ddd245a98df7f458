package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/redact"
	"github.com/keelson/keelson/pkg/internal/state"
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
}

// Template renders the selection. Without ShowSecrets, it fails where a secret would be printed.
func (a *App) Template(ctx context.Context, options TemplateOptions) ([]Manifest, error) {
	if _, err := semver.NewVersion(cmp.Or(options.KubeVersion, helm.OfflineKubeVersion)); err != nil {
		return nil, &UsageError{fmt.Sprintf("--kube-version %q is not a version such as 1.34.0", options.KubeVersion)}
	}
	s, err := a.open(ctx, state.Options{})
	if err != nil {
		return nil, err
	}
	if err := s.prepare(ctx, "template", false); err != nil {
		return nil, err
	}
	var connections []*connection
	if options.Live {
		connections = s.connect(ctx, false)
	}
	inputs := s.inputs(ctx)
	if err := s.check(); err != nil {
		return nil, err
	}
	manifests, warnings := make([]Manifest, len(inputs)), make([][]string, len(inputs))
	err = s.forEach(s.selected.Targets, func(i int, target *model.Target) error {
		if !target.Installed {
			return nil
		}
		rendered, err := s.render(ctx, inputs[i], connections, options)
		if err != nil {
			return errors.New("render: " + redact.New(inputs[i].Secrets...).Field(err.Error()))
		}
		manifests[i] = Manifest{Target: target, Text: rendered.Template(options.Output)}
		if !options.ShowSecrets && s.showsSecrets(ctx, rendered, inputs[i].Secrets) {
			return errors.New("the output would hold values from SOPS files; pass --show-secrets to print them, or select other releases")
		}
		if warnings[i] = plan.LargeNumbers(rendered); options.OutputDir+options.OutputDirTemplate != "" {
			manifests[i].Files, err = s.files(ctx, target, rendered, options)
		}
		return err
	})
	s.warnEach(s.selected.Targets, warnings)
	if err == nil {
		err = writeManifests(manifests, options.ShowSecrets)
	}
	return slices.DeleteFunc(manifests, func(m Manifest) bool { return m.Target == nil }), err
}

func (s *session) render(ctx context.Context, input plan.Input, connections []*connection, options TemplateOptions) (*helm.Rendered, error) {
	if !options.Live {
		return s.engine.Render(ctx, offline(input, options))
	}
	conn, err := connected(connections, input.Target)
	if err != nil {
		return nil, err
	}
	return s.planner(conn, PlanOptions{}).Render(ctx, input)
}

// offline is the input of a render that has no cluster to ask.
func offline(input plan.Input, options TemplateOptions) helm.Input {
	target := input.Target
	return helm.Input{
		ID: target.ID, Chart: input.Chart, Values: input.Values, Shape: input.Shape, Revision: 1, Install: true, SkipSchema: target.Options.SkipSchemaValidation,
		Capabilities: helm.Offline(cmp.Or(options.KubeVersion, target.Options.KubeVersion), slices.Concat(target.Options.APIVersions, options.APIVersions)),
	}
}

// scrambleAll also changes numbers of one or two digits, which a diff leaves readable.
func scrambleAll(tree map[string]any, secrets []string) map[string]any {
	return values.Map(plan.Scramble(tree, secrets), func(leaf any) any {
		text, _ := values.Text(leaf)
		if number, ok := leaf.(float64); ok && len(text) <= 2 && slices.Contains(secrets, text) {
			return number + 1
		}
		return leaf
	})
}

// showsSecrets looks for the secrets themselves, and then for what the chart made of them:
// lines that stay the same from one render to the next, but not when the secrets are scrambled.
func (s *session) showsSecrets(ctx context.Context, rendered *helm.Rendered, secrets []string) bool {
	if len(secrets) == 0 {
		return false
	}
	text, known := rendered.Template(helm.Output{}), redact.New(secrets...)
	known.Public(rendered.Input.ID.Namespace, rendered.Input.ID.Name)
	if known.Reveals(text) {
		return true
	}
	lines := func(input helm.Input) map[string]int {
		again, err := s.engine.Render(ctx, input)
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
