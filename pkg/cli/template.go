package cli

import (
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/app"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/report"
)

func newTemplate(env *environment) *cobra.Command {
	var options app.TemplateOptions
	command := &cobra.Command{
		Use:   "template",
		Short: "Print the rendered manifests",
		Long: "Template prints what `helm template` would, and needs no cluster unless --validate is given.\n" +
			"Its output is never masked, so it refuses where a secret would be printed.",
		Example: "  keelson template --env demo -l name=loki\n  keelson template --env demo --validate --show-secrets",
		Args:    noArgs,
		RunE: env.run(func(command *cobra.Command, a *app.App, _ []string) error {
			manifests, err := a.Template(command.Context(), options)
			if err != nil {
				return err
			}
			for _, manifest := range manifests {
				for _, path := range slices.Sorted(maps.Keys(manifest.Files)) {
					fmt.Fprintln(env.stdout, "wrote", report.Safe(path))
				}
				if manifest.Files != nil {
					continue
				}
				if len(manifests) > 1 {
					fmt.Fprintf(env.rawStdout, "---\n# Target: %s\n", report.Safe(manifest.Target.ID.String()))
				}
				if _, err := fmt.Fprint(env.rawStdout, manifest.Text); err != nil {
					return err
				}
			}
			return nil
		}),
	}
	flags := command.Flags()
	flags.BoolVar(&options.Live, "validate", false, "take capabilities and lookup from the cluster, as diff and apply do")
	flags.StringVar(&options.KubeVersion, "kube-version", "",
		"Kubernetes version to render for (default: the state's kubeVersion, else "+helm.OfflineKubeVersion+")")
	flags.StringSliceVar(&options.APIVersions, "api-versions", nil, "more entries for .Capabilities.APIVersions")
	flags.BoolVar(&options.IncludeCRDs, "include-crds", false, "print the charts' crds/ too")
	flags.BoolVar(&options.SkipTests, "skip-tests", false, "leave out the charts' tests")
	flags.BoolVar(&options.NoHooks, "no-hooks", false, "leave out the charts' hooks")
	flags.StringArrayVar(&options.ShowOnly, "show-only", nil,
		"print only what this template renders, such as templates/service.yaml or a glob; repeat for more")
	flags.BoolVar(&options.SkipSchema, "skip-schema-validation", false, "do not check values against the charts' schemas")
	flags.StringVar(&options.OutputDir, "output-dir", "", "write a folder for each release beneath this one")
	flags.StringVar(&options.OutputDirTemplate, "output-dir-template", "",
		"each release's folder, from .OutputDir, .Release, .Cluster, .Environment and .State")
	flags.BoolVar(&options.ShowSecrets, "show-secrets", false, "print secrets")
	command.MarkFlagsMutuallyExclusive("validate", "kube-version")
	command.MarkFlagsMutuallyExclusive("validate", "api-versions")
	return command
}
