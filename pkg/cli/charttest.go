package cli

import (
	"strconv"

	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/app"
)

func newTest(env *environment) *cobra.Command {
	command := &cobra.Command{
		Use:     "test",
		Short:   "Run the installed charts' own tests",
		Long:    "Test runs the test hooks of each release's deployed revision, as `helm test` does.",
		Example: "  keelson test --env infra-test -l name=grafana --logs",
		Args:    noArgs,
	}
	var options app.TestOptions
	command.Flags().Var((*timeout)(&options.Timeout), "timeout", "limit for each test, in place of the state's")
	command.Flags().BoolVar(&options.Logs, "logs", false, "print the tests' logs")
	command.Flags().BoolVar(&options.Cleanup, "cleanup", false, "delete the tests' objects afterwards, whatever their policy")
	command.RunE = env.run(func(command *cobra.Command, a *app.App, _ []string) error {
		progress := env.progress()
		options.Emit = progress.Emit
		tested, err := a.Test(command.Context(), options)
		progress.Close()
		var rows [][]string
		for _, t := range tested {
			result := "failed"
			if t.Passed && t.Tests == 0 {
				result = "no tests"
			} else if t.Passed {
				result = "passed"
			}
			rows = append(rows, []string{t.Target.String(), strconv.Itoa(t.Tests), result})
		}
		if len(rows) > 0 {
			env.table(rows, "RELEASE", "TESTS", "RESULT")
		}
		return err
	})
	return command
}
