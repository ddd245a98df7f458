package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/app"
	"github.com/keelson/keelson/pkg/internal/model"
)

func newDeps(env *environment) *cobra.Command {
	return &cobra.Command{
		Use:   "deps",
		Short: "Lock the charts' versions and digests",
		Long: "Deps writes the lock file, which covers every environment. It resolves the selected releases'\n" +
			"charts afresh, and keeps the entries of the others.",
		Example: "  keelson deps\n  keelson deps -l name=grafana",
		Args:    noArgs,
		RunE: env.run(func(command *cobra.Command, a *app.App, _ []string) error {
			files, err := a.Deps(command.Context())
			if len(files) == 0 && err == nil {
				fmt.Fprintln(env.stdout, "There is nothing to lock: all charts are local.")
			}
			for i, file := range files {
				if i > 0 {
					fmt.Fprintln(env.stdout)
				}
				printLocked(env, file)
			}
			return err
		}),
	}
}

func printLocked(env *environment, file app.Locked) {
	var rows [][]string
	locked := 0
	for _, change := range file.Changes {
		row := []string{change.Chart, change.To, "was " + change.From}
		switch {
		case change.To == "":
			row[1], row[2] = change.From, "dropped"
		case change.From == "":
			row[2] = "added"
		case change.From == change.To:
			row[2] = ""
		}
		rows = append(rows, row)
		if change.To != "" {
			locked++
		}
	}
	env.table(rows, "CHART", "VERSION", "CHANGE")
	fmt.Fprintf(env.stdout, "\n%s locks %s.\n", file.Path, model.Count(locked, "chart"))
}
