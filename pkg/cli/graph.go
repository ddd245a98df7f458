package cli

import (
	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/app"
	"github.com/keelson/keelson/pkg/internal/report"
)

func newGraph(env *environment) *cobra.Command {
	command := &cobra.Command{
		Use:     "graph",
		Short:   "Show the order of the rollout",
		Long:    "Graph prints what each release waits for. It needs no cluster, no chart and no key.",
		Example: "  keelson graph --env demo\n  keelson graph --output mermaid",
		Args:    noArgs,
	}
	output := addOutput(command, formatText, "mermaid")
	command.RunE = env.run(func(command *cobra.Command, a *app.App, _ []string) error {
		graph, err := a.Graph(command.Context())
		switch {
		case err != nil:
		case output.value == formatText:
			env.text(false).Graph(env.stdout, graph)
		default:
			report.Mermaid(env.stdout, graph)
		}
		return err
	})
	return command
}
