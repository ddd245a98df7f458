package cli

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/app"
)

func newDiff(env *environment) *cobra.Command {
	command := &cobra.Command{
		Use:   "diff",
		Short: "Show what apply would change, and what has drifted",
		Long: "Diff compares the state with the live clusters, and writes nothing to them.\n" +
			"It lists what apply would refuse without failing. With a consent flag, it shows what apply would do with that flag.",
		Example: "  keelson diff --env infra-test\n  keelson diff -l name=grafana --detailed-exitcode\n" +
			"  keelson diff --env production --out plan.json --output markdown > comment.md",
		Args: noArgs,
	}
	f := addPlanFlags(command, env, app.PlanOptions{})
	var out fileName
	command.Flags().Var(&out, "out", "also save the plan in this file, for show and apply --plan")
	command.RunE = env.run(func(command *cobra.Command, a *app.App, _ []string) error {
		if out != "" && f.showSecrets {
			return &app.UsageError{
				Message: "a saved plan holds no secret, so --out does not go with --show-secrets; run diff once for each",
			}
		}
		if slices.Contains([]string{"-", formatText, formatJSON, formatMarkdown}, string(out)) {
			return &app.UsageError{Message: "--out names a file, such as plan.json; to print the plan in a format, use --output"}
		}
		options := f.planOptions()
		options.Saving = out != "" || f.output.value == formatJSON
		options.Display.Values = options.Saving
		planned, err := a.Plan(command.Context(), options)
		if err != nil {
			return err
		}
		if planned.HasInput(string(out)) {
			return &app.UsageError{
				Message: "--out would overwrite " + string(out) + ", which the state reads; name another file, such as plan.json",
			}
		}
		run := planned.Unapplied()
		if out != "" {
			// What is printed is read back from what is saved, so that show prints the same.
			run, err = savePlan(string(out), env.filtered(run, false), env.redactor.Report)
			if err != nil {
				return err
			}
		}
		f.summarize(run)
		if err := f.print(run); err != nil {
			return err
		}
		return cmp.Or(a.Failures(run), f.checkChanges(run))
	})
	return command
}
