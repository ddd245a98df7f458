package helm

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	"helm.sh/helm/v3/pkg/lint"
	"helm.sh/helm/v3/pkg/lint/support"
	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/releaseutil"

	"github.com/keelson/keelson/pkg/internal/model"
)

// helm3 renders with Helm 3's library.
type helm3 struct{ version string }

func (helm3) settle(c *chart.Chart, values map[string]any) (*chart.Chart, error) {
	return c, chartutil.ProcessDependenciesWithMerge(c, values)
}

func (h helm3) execute(c *chart.Chart, input Input) (map[string]string, error) {
	kubeVersion, err := chartutil.ParseKubeVersion(input.Capabilities.KubeVersion)
	if err != nil {
		return nil, fmt.Errorf("read the Kubernetes version: %w", err)
	}
	if strings.HasPrefix(input.Capabilities.KubeVersion, kubeVersion.Version) {
		kubeVersion.Version = input.Capabilities.KubeVersion // charts look for suffixes such as -eks
	}
	kubeVersion.Minor = cmp.Or(input.Capabilities.Minor, kubeVersion.Minor)
	if required := c.Metadata.KubeVersion; required != "" && !chartutil.IsCompatibleRange(required, kubeVersion.Version) {
		return nil, wrongKubernetes(required, kubeVersion.Version)
	}
	capabilities := chartutil.DefaultCapabilities.Copy()
	capabilities.KubeVersion, capabilities.APIVersions = *kubeVersion, input.Capabilities.APIVersions
	capabilities.HelmVersion.Version = h.version
	options := chartutil.ReleaseOptions{
		Name: input.ID.Name, Namespace: input.ID.Namespace, Revision: input.Revision, IsInstall: input.Install, IsUpgrade: !input.Install,
	}
	top, err := chartutil.ToRenderValuesWithSchemaValidation(c, input.Values, options, capabilities, input.SkipSchema)
	if err != nil {
		return nil, err
	}
	return engine.RenderWithClientProvider(c, top, input.Lookup)
}

// assemble gives the post-renderer the manifest without its hooks.
func (h helm3) assemble(
	ctx context.Context, e *Engine, files map[string]string, postRenderer *model.Command,
) ([]*release.Hook, string, error) {
	hooks, manifest, err := e.sortFiles(files, h)
	if err == nil && postRenderer != nil {
		manifest, err = postRender(ctx, postRenderer, manifest)
	}
	return hooks, manifest, err
}

func (helm3) split(text string) []string { return splitDocuments(text) }

func (helm3) join(documents []string) string { return "---\n" + strings.Join(documents, "\n---\n") }

func (helm3) sort(files map[string]string) (hooks []*release.Hook, documents []document, err error) {
	hooks, sorted, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	for _, one := range sorted {
		documents = append(documents, document{one.Content, one.Name})
	}
	return hooks, documents, err
}

func (helm3) lint(dir string, input Input) (messages []string, failed bool, err error) {
	kubeVersion, err := chartutil.ParseKubeVersion(input.Capabilities.KubeVersion)
	if err != nil {
		return nil, false, fmt.Errorf("read the Kubernetes version: %w", err)
	}
	linter := lint.AllWithKubeVersionAndSchemaValidation(dir, input.Values, input.ID.Namespace, kubeVersion, input.SkipSchema)
	for _, message := range linter.Messages {
		messages = append(messages, message.Error())
	}
	return messages, linter.HighestSeverity >= support.ErrorSev, nil
}
