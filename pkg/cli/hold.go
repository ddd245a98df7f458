package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/app"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/report"
)

const noHolds = "No selected release is held."

func newHold(env *environment) *cobra.Command {
	command := &cobra.Command{
		Use:   "hold",
		Short: "Keep apply away from releases, or list the holds",
		Long: "Hold with --reason makes apply and sync leave the selected releases alone, and keeps their changes from later\n" +
			"environments and waves. Without --reason it lists the holds. It needs no chart and no key.",
		Example: "  keelson hold\n  keelson hold --env production -l name=loki --reason 'migrating its storage by hand'",
		Args:    noArgs,
	}
	output := addOutput(command, formatText, formatJSON)
	var reason string
	command.Flags().Var(&line{&reason, "text"}, "reason", "place a hold, and say why")
	command.RunE = env.run(func(command *cobra.Command, a *app.App, _ []string) error {
		if reason == "" {
			holds, err := a.Holds(command.Context())
			return env.printHolds(output, holds, err, "")
		}
		holds, err := a.Hold(command.Context(), reason)
		return env.printHolds(output, holds, err, "Placed %s. `keelson unhold` with the same selection lifts a hold.")
	})
	return command
}

func newUnhold(env *environment) *cobra.Command {
	command := &cobra.Command{
		Use:     "unhold",
		Short:   "Lift holds",
		Long:    "Unhold lifts the holds of the selected releases, and writes nothing else. It needs no chart and no key.",
		Example: "  keelson unhold --env production -l name=loki",
		Args:    noArgs,
	}
	output := addOutput(command, formatText, formatJSON)
	command.RunE = env.run(func(command *cobra.Command, a *app.App, _ []string) error {
		holds, err := a.Unhold(command.Context())
		return env.printHolds(output, holds, err, "Lifted %s. The next apply writes what the state describes.")
	})
	return command
}

// printHolds prints what a command got done, and returns its error. The summary, if there is one, is given the count.
func (e *environment) printHolds(output *choice, holds []model.Held, err error, summary string) error {
	switch {
	case err != nil && len(holds) == 0:
	case output.value == formatJSON:
		err = cmp.Or(report.HoldsJSON(e.rawStdout, holds, e.redactor.Text), err)
	case len(holds) == 0:
		fmt.Fprintln(e.stdout, noHolds)
	default:
		e.text(false).Holds(e.stdout, holds)
		if summary != "" {
			fmt.Fprintf(e.stdout, "\n"+summary+"\n", model.Count(len(holds), "hold"))
		}
	}
	return err
}
