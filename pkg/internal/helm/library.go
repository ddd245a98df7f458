package helm

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/release"

	"github.com/keelson/keelson/pkg/internal/meter"
	"github.com/keelson/keelson/pkg/internal/model"
)

// library is all that differs between rendering with Helm 3 and with Helm 4. Charts and hooks cross it
// in Helm 3's types, in which the rest of this package holds them.
type library interface {
	// settle removes the subcharts that the values turn off, and imports values from the others. It uses up its chart.
	settle(c *chart.Chart, values map[string]any) (*chart.Chart, error)
	// execute merges and checks the values, and returns what each template renders. The input must have a Lookup.
	execute(c *chart.Chart, input Input) (map[string]string, error)
	// assemble makes hooks and a manifest of the rendered files, with the post-renderer if there is one.
	assemble(ctx context.Context, e *Engine, files map[string]string, postRenderer *model.Command) ([]*release.Hook, string, error)
	// lint returns what `helm lint` says of the chart in a folder.
	lint(dir string, input Input) (messages []string, failed bool, err error)
}

// libraries has one for each version.
type libraries map[model.HelmVersion]library

func newLibraries() libraries {
	return libraries{model.Helm3: helm3{Version(model.Helm3)}, model.Helm4: helm4{Version(model.Helm4)}}
}

// Version is that of one of the Helm libraries inside.
func Version(major model.HelmVersion) string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			if module.Path == "helm.sh/helm/v"+major.String() {
				return module.Version
			}
		}
	}
	return "v" + major.String() + ".0.0" // a test's binary lists no modules
}

// BlameVersion adds the remedy to the error of a render, if the other version of Helm renders the same input.
func (e *Engine) BlameVersion(ctx context.Context, input Input, err error) error {
	if errors.Is(err, meter.ErrExceeded) {
		return err
	}
	input.HelmVersion = input.HelmVersion.Other()
	if _, otherErr := e.Render(ctx, input); otherErr != nil {
		return err
	}
	return fmt.Errorf("%w; Helm %s renders this chart, so %s", err, input.HelmVersion, input.HelmVersion.Remedy())
}

func wrongKubernetes(required, actual string) error {
	return fmt.Errorf("the chart requires Kubernetes %s, not %s; choose another version of the chart", required, actual)
}
