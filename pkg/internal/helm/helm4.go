package helm

import (
	"context"
	"fmt"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/v2/lint"
	"helm.sh/helm/v4/pkg/chart/v2/lint/support"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"

	"github.com/keelson/keelson/pkg/internal/model"
)

// helm4 renders with Helm 4's library. It imports neither its actions nor its getters, which bring in
// a WebAssembly runtime for plugins.
type helm4 struct{ version string }

func (helm4) settle(c *chart.Chart, values map[string]any) (*chart.Chart, error) {
	converted, err := toHelm4(c)
	if err != nil {
		return nil, err
	}
	if err := chartutil.ProcessDependencies(converted, values); err != nil {
		return nil, err
	}
	return fromHelm4(converted)
}

func (h helm4) execute(c *chart.Chart, input Input) (map[string]string, error) {
	capabilities, err := h.capabilities(input.Capabilities)
	if err != nil {
		return nil, err
	}
	if required := c.Metadata.KubeVersion; required != "" && !chartutil.IsCompatibleRange(required, capabilities.KubeVersion.String()) {
		return nil, wrongKubernetes(required, capabilities.KubeVersion.Version)
	}
	converted, err := toHelm4(c)
	if err != nil {
		return nil, err
	}
	options := common.ReleaseOptions{
		Name: input.ID.Name, Namespace: input.ID.Namespace, Revision: input.Revision, IsInstall: input.Install, IsUpgrade: !input.Install,
	}
	top, err := commonutil.ToRenderValuesWithSchemaValidation(converted, input.Values, options, capabilities, input.SkipSchema)
	if err != nil {
		return nil, err
	}
	return engine.RenderWithClientProvider(converted, top, input.Lookup)
}

func (h helm4) capabilities(given Capabilities) (*common.Capabilities, error) {
	kubeVersion, err := common.ParseKubeVersion(given.KubeVersion)
	if err != nil {
		return nil, fmt.Errorf("read the Kubernetes version: %w", err)
	}
	// Helm compares and prints a server's version with its suffix, and that of --kube-version without.
	if given.Minor != "" {
		kubeVersion = &common.KubeVersion{Version: given.KubeVersion, Major: kubeVersion.Major, Minor: given.Minor}
	}
	capabilities := common.DefaultCapabilities.Copy()
	capabilities.KubeVersion = *kubeVersion
	capabilities.APIVersions = given.APIVersions
	capabilities.HelmVersion.Version = h.version
	return capabilities, nil
}

// assemble gives the post-renderer the hooks too, and sorts what it returns.
func (h helm4) assemble(
	ctx context.Context, e *Engine, files map[string]string, postRenderer *model.Command,
) (hooks []*release.Hook, manifest string, err error) {
	if postRenderer != nil {
		files, err = postRenderFiles(ctx, postRenderer, files)
		if err != nil {
			return nil, "", err
		}
	}
	return e.sortFiles(files, h)
}

func (helm4) split(text string) []string { return splitUntrimmed(text) }

func (helm4) join(documents []string) string { return "---\n" + strings.Join(documents, "---\n") }

func (helm4) sort(files map[string]string) (hooks []*release.Hook, documents []document, err error) {
	sortedHooks, sorted, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	if err != nil {
		return nil, nil, err
	}
	for _, one := range sorted {
		documents = append(documents, document{one.Content, one.Name})
	}
	hooks, err = convert[[]*release.Hook](sortedHooks)
	return hooks, documents, err
}

func (helm4) lint(dir string, input Input) (messages []string, failed bool, err error) {
	kubeVersion, err := common.ParseKubeVersion(input.Capabilities.KubeVersion)
	if err != nil {
		return nil, false, fmt.Errorf("read the Kubernetes version: %w", err)
	}
	linter := lint.RunAll(dir, input.Values, input.ID.Namespace,
		lint.WithKubeVersion(kubeVersion), lint.WithSkipSchemaValidation(input.SkipSchema))
	for _, message := range linter.Messages {
		messages = append(messages, message.Error())
	}
	return messages, linter.HighestSeverity >= support.ErrorSev, nil
}
