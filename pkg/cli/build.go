package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/app"
)

func newBuild(env *environment) *cobra.Command {
	var options app.BuildOptions
	command := &cobra.Command{
		Use:   "build",
		Short: "Print the state with its templates, bases and inheritance resolved",
		Long: "Build prints one YAML document for each state file and cluster, with the selected releases and the state values.\n" +
			"It needs no cluster and no chart. Its output is never masked, so it refuses where a secret would be printed.",
		Example: "  keelson build --env demo\n  keelson build -l name=loki --embed-values --show-secrets",
		Args:    noArgs,
		RunE: env.run(func(command *cobra.Command, a *app.App, _ []string) error {
			text, err := a.Build(command.Context(), options)
			if err == nil {
				_, err = fmt.Fprint(env.rawStdout, text)
			}
			return err
		}),
	}
	command.Flags().BoolVar(&options.EmbedValues, "embed-values", false,
		"print each release's final values in place of its files and set entries")
	command.Flags().BoolVar(&options.ShowSecrets, "show-secrets", false, "print secrets, and repository passwords")
	return command
}
