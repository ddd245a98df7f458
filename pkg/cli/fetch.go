package cli

import (
	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/app"
)

func newFetch(env *environment) *cobra.Command {
	command := &cobra.Command{
		Use:     "fetch",
		Short:   "Download the charts",
		Long:    "Fetch fills the cache, so that later runs with pinned versions need no chart repository.",
		Example: "  keelson fetch\n  keelson fetch -l name=loki --output-dir charts",
		Args:    noArgs,
	}
	dir := command.Flags().String("output-dir", "", "also unpack each chart to DIR/NAMESPACE/RELEASE/VERSION/CHART")
	template := command.Flags().String("output-dir-template", "",
		"each chart's folder, from .OutputDir, .ChartName, .Release, .Cluster, .Environment and .State")
	command.RunE = env.run(func(command *cobra.Command, a *app.App, _ []string) error {
		fetched, err := a.Fetch(command.Context(), *dir, *template)
		if err != nil {
			return err
		}
		var rows [][]string
		for _, f := range fetched {
			rows = append(rows, []string{f.Target.String(), f.Chart, f.Version, f.Dir})
		}
		env.table(rows, "RELEASE", "CHART", "VERSION")
		return nil
	})
	return command
}
