package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/app"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/report"
)

func newLint(env *environment) *cobra.Command {
	command := &cobra.Command{
		Use:     "lint",
		Short:   "Run Helm's linter on each chart, with its values",
		Example: "  keelson lint --env demo",
		Args:    noArgs,
	}
	kubeVersion := command.Flags().String("kube-version", "", "Kubernetes version to lint for (default: the state's kubeVersion)")
	command.RunE = env.run(func(command *cobra.Command, a *app.App, _ []string) error {
		linted, err := a.Lint(command.Context(), *kubeVersion)
		if err != nil {
			return err
		}
		failed := 0
		for _, l := range linted {
			verdict := "ok  "
			if l.Failed {
				verdict, failed = "FAIL", failed+1
			}
			fmt.Fprintln(env.stdout, verdict, report.Safe(l.Target.String()))
			for line := range strings.Lines(strings.Join(l.Messages, "\n")) {
				fmt.Fprintln(env.stdout, "    ", report.Safe(strings.TrimSuffix(line, "\n")))
			}
		}
		if failed > 0 {
			return errors.New("the linter found errors in " + model.Count(failed, "release"))
		}
		return nil
	})
	return command
}
