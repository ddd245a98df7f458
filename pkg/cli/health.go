package cli

import (
	"github.com/spf13/cobra"
)

func newHealth(env *environment) *cobra.Command {
	command := &cobra.Command{
		Use:   "health",
		Short: "Test, try, list and export health checks",
		Long: "A bundle is a folder of Lua health checks in Argo CD's format, with their fixtures.\n" +
			"These commands work on bundles, and need no cluster.",
		Example: "  keelson health test ./health/mine\n  kubectl get buckets -o yaml | keelson health eval -",
		Args:    noSubcommand,
		RunE:    func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(newHealthTest(env), newHealthEval(env), newHealthList(env), newHealthExport(env))
	return command
}
