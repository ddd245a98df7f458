package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/app"
)

func newRepos(env *environment) *cobra.Command {
	return &cobra.Command{
		Use:     "repos",
		Short:   "Check that the chart repositories answer",
		Long:    "Repos asks each repository for its index. Nothing needs adding beforehand, so Helm's own list is not changed.",
		Example: "  keelson repos",
		Args:    noArgs,
		RunE: env.run(func(command *cobra.Command, a *app.App, _ []string) error {
			probed, err := a.Repos(command.Context())
			var rows [][]string
			for _, p := range probed {
				rows = append(rows, []string{p.Name, p.Answer})
			}
			if len(rows) > 0 {
				env.table(rows, "REPOSITORY", "ANSWER")
			} else if err == nil {
				fmt.Fprintln(env.stdout, "The state declares no repositories.")
			}
			return err
		}),
	}
}
