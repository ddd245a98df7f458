package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/app"
)

func newHealthExport(env *environment) *cobra.Command {
	command := &cobra.Command{
		Use:   "export [DIR|NAME...]",
		Short: "Print health bundles as an argocd-cm",
		Long: "Export prints a ConfigMap for an Argo CD that Keelson does not install. Without arguments it compiles\n" +
			"the selected release's argocd:, else the state's bundles, else the shipped ones.\n" +
			"Merge it into your argocd-cm: its resource.customizations and resource.exclusions replace yours whole.",
		Example:           "  keelson health export > argocd-cm.yaml\n  keelson health export crossplane ./health/mine --namespace gitops",
		ValidArgsFunction: completeBundles,
	}
	var choice bundleChoice
	choice.addOpenLibs(command)
	namespace := command.Flags().StringP("namespace", "n", "",
		"Argo CD's namespace (default: that of the release with argocd:, else argocd)")
	command.RunE = env.run(func(command *cobra.Command, a *app.App, args []string) error {
		refs, err := namedBundles(a, args)
		if err != nil {
			return err
		}
		text, err := a.Export(command.Context(), app.ExportOptions{Bundles: refs, OpenLibs: choice.openLibs, Namespace: *namespace})
		if err == nil {
			_, err = fmt.Fprint(env.stdout, text)
		}
		return err
	})
	return command
}
