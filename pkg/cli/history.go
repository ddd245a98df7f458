package cli

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/app"
	"github.com/keelson/keelson/pkg/internal/report"
)

func newHistory(env *environment) *cobra.Command {
	command := &cobra.Command{
		Use:   "history",
		Short: "Show who changed what, where and when",
		Long: "History lists the stored revisions of the selected releases on all their clusters, newest first,\n" +
			"each with the commit that it came from. It needs no chart and no key.",
		Example: "  keelson history\n  keelson history --env production -l name=loki --output json",
		Args:    noArgs,
	}
	output := addOutput(command, formatText, formatJSON, formatHTML)
	command.RunE = env.run(func(command *cobra.Command, a *app.App, _ []string) error {
		timeline, err := a.History(command.Context())
		switch {
		case err != nil && len(timeline.Revisions) == 0:
		case output.value == formatJSON:
			err = cmp.Or(report.HistoryJSON(env.rawStdout, timeline.Revisions, env.redactor.Text), err)
		case output.value == formatHTML:
			err = cmp.Or(report.HTML{Mask: env.redactor.Text}.History(env.rawStdout, timeline, err, time.Now()), err)
		default:
			env.text(false).History(env.stdout, timeline.Revisions)
		}
		return err
	})
	return command
}
