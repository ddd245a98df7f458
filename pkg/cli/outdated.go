package cli

import (
	"cmp"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/app"
	"github.com/keelson/keelson/pkg/internal/bump"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/report"
)

func newOutdated(env *environment) *cobra.Command {
	command := &cobra.Command{
		Use:   "outdated",
		Short: "Show the charts that have newer versions, and update them",
		Long: "Outdated compares each chart's version with its repository or registry, and with what the clusters run.\n\n" +
			"With --update it edits the versions where they are written, and refreshes the lock file. It changes no cluster.",
		Example: "  keelson outdated\n  keelson outdated --update patch -l name=grafana\n" +
			"  keelson outdated --update minor --output markdown > pull-request.md",
		Args: noArgs,
	}
	output := addOutput(command, formatText, formatJSON, formatMarkdown)
	level := &choice{allowed: []string{string(bump.Patch), string(bump.Minor), string(bump.Major)}}
	command.Flags().Var(level, "update", "move each chart to its newest version that is at most this far away")
	_ = command.RegisterFlagCompletionFunc("update", cobra.FixedCompletions(level.allowed, cobra.ShellCompDirectiveNoFileComp)) // it exists
	detailed := command.Flags().Bool("detailed-exitcode", false, "exit 2 if a chart has a newer version or, with --update, was updated")
	full := command.Flags().Bool("full", false, "do not cut Markdown to the size of a comment")
	command.RunE = env.run(func(command *cobra.Command, a *app.App, _ []string) error {
		outdated, err := a.Outdated(command.Context(), bump.Level(level.value))
		if err != nil && len(outdated.Charts) == 0 {
			return err
		}
		switch output.value {
		case formatJSON:
			err = cmp.Or(report.OutdatedJSON(env.rawStdout, outdated, env.redactor.Text), err)
		case formatMarkdown:
			report.Markdown{Full: *full, Mask: env.redactor.Text}.Outdated(env.stdout, outdated)
		default:
			env.text(*full).Outdated(env.stdout, outdated)
		}
		env.summarize(func(out io.Writer) { report.Markdown{Mask: env.redactor.Text}.Outdated(out, outdated) })
		differs := len(outdated.Files) > 0 || level.value == "" && slices.ContainsFunc(outdated.Charts, model.OutdatedChart.Behind)
		if err == nil && *detailed && differs {
			return errChanges
		}
		return err
	})
	return command
}
