package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/app"
	"github.com/keelson/keelson/pkg/internal/report"
	"github.com/keelson/keelson/pkg/internal/tmpl"
)

func newPrintEnv(env *environment) *cobra.Command {
	command := &cobra.Command{
		Use:   "print-env",
		Short: "Print the state values that each state file sees",
		Long: "Print-env prints the environment's name, context and values for each state file, with secrets hidden.\n" +
			"It needs no cluster and no chart. The values that a cluster adds are printed by `keelson build`.",
		Example: "  keelson print-env --env demo\n  keelson print-env --env demo --output json --show-secrets",
		Args:    noArgs,
	}
	output := addOutput(command, "yaml", formatJSON)
	command.Flags().Bool("show-secrets", false, "print secrets")
	command.RunE = env.run(func(command *cobra.Command, a *app.App, _ []string) error {
		environments, err := a.Environments(command.Context())
		if err != nil {
			return err
		}
		if output.value == formatJSON {
			return report.Encode(env.rawStdout, environments)
		}
		documents := make([]string, len(environments))
		for i, environment := range environments {
			documents[i], err = tmpl.ToYAML(environment)
			if err != nil {
				return err
			}
		}
		_, err = fmt.Fprint(env.rawStdout, strings.Join(documents, "---\n"))
		return err
	})
	return command
}
