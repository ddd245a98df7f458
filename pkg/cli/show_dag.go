package cli

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/app"
)

func newShowDAG(env *environment) *cobra.Command {
	return &cobra.Command{
		Use:   "show-dag",
		Short: "Show the releases' needs as Helmfile's table",
		Long: "Show-dag prints a table for each state file, with the selected releases and all that they need.\n" +
			"A release needs only releases of earlier groups. `keelson graph` shows the order of the whole rollout.",
		Example: "  keelson show-dag --env demo",
		Args:    noArgs,
		RunE: env.run(func(command *cobra.Command, a *app.App, _ []string) error {
			files, err := a.Groups(command.Context())
			for i, releases := range files {
				if i > 0 {
					fmt.Fprintln(env.stdout)
				}
				var rows [][]string
				for _, release := range releases {
					rows = append(rows, []string{strconv.Itoa(release.Group), release.Name, strings.Join(release.Needs, ", ")})
				}
				env.table(rows, "GROUP", "RELEASE", "DEPENDENCIES")
			}
			return err
		}),
	}
}
