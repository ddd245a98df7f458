package cli

import (
	"cmp"
	"encoding/json"
	"errors"

	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/app"
	"github.com/keelson/keelson/pkg/internal/report"
)

func newShow(env *environment) *cobra.Command {
	command := &cobra.Command{
		Use:   "show FILE",
		Short: "Print a saved plan",
		Long: "Show prints a plan that diff --out saved, as diff printed it. It needs no state, cluster, chart or key.\n" +
			"It also prints the JSON that diff or apply wrote with --output json.",
		Example: "  keelson show plan.json\n  keelson show plan.json --output markdown > comment.md",
		Args: func(command *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("show takes one argument, the file that diff --out wrote")
			}
			return env.readsNoState(command, args)
		},
	}
	printer := addPlanPrinter(command, env)
	printer.addFull(command)
	command.RunE = env.run(func(_ *cobra.Command, _ *app.App, args []string) error {
		text, run, err := readPlan(args[0])
		if err != nil {
			return err
		}
		if printer.output.value == formatJSON { // with the fields that a later Keelson may have added
			err = report.Encode(env.rawStdout, json.RawMessage(text))
		} else {
			err = printer.print(run)
		}
		return cmp.Or(err, printer.checkChanges(run))
	})
	return command
}
