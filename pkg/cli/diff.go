package cli

import (
	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/app"
)

func newDiff(env *environment) *cobra.Command {
	command := &cobra.Command{
		Use:   "diff",
		Short: "Show what apply would change, and what has drifted",
		Long: "Diff compares the state with the live clusters, and writes nothing.\n" +
			"It lists what apply would refuse without failing. With a consent flag, it shows what apply would do with that flag.",
		Example: "  keelson diff --env infra-test\n  keelson diff -l name=grafana --detailed-exitcode\n  keelson diff --output markdown > comment.md",
		Args:    noArgs,
	}
	f := addPlanFlags(command, env, app.PlanOptions{})
	command.RunE = env.run(func(command *cobra.Command, a *app.App, _ []string) error {
		run, err := a.Plan(command.Context(), f.options)
		if err != nil {
			return err
		}
		f.summarize(run.Plan, false)
		if f.output.value == formatText {
			env.text(f.full).Plan(env.results(f.options.ShowSecrets), run.Plan)
		} else if err := f.printDocument(run.Plan, false); err != nil {
			return err
		}
		return f.outcome(run)
	})
	return command
}
