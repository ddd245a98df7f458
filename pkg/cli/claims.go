package cli

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/app"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/report"
)

func newClaims(env *environment) *cobra.Command {
	command := &cobra.Command{
		Use:     "claims",
		Short:   "List and release what branches hold in shared environments",
		Long:    "A branch claims the releases that it applies to a shared environment, so that no other branch overwrites them.",
		Example: "  keelson claims list\n  keelson claims release --branch feature/loki",
		Args:    noSubcommand,
		RunE:    func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(newClaimsList(env), newClaimsRelease(env))
	return command
}

func newClaimsList(env *environment) *cobra.Command {
	command := &cobra.Command{
		Use:     "list",
		Short:   "List the claims",
		Long:    "List prints this state's claims, expired ones too. It needs no key.",
		Example: "  keelson claims list\n  keelson claims list --branch feature/loki --output json",
		Args:    noArgs,
	}
	output := addOutput(command, formatText, formatJSON)
	command.RunE = env.run(func(command *cobra.Command, a *app.App, _ []string) error {
		claims, err := a.Claims(command.Context())
		switch {
		case err != nil && len(claims) == 0:
		case output.value == formatJSON:
			err = cmp.Or(report.ClaimsJSON(env.rawStdout, claims, env.redactor.Text), err)
		default:
			env.text(false).Claims(env.stdout, claims)
		}
		return err
	})
	return command
}

func newClaimsRelease(env *environment) *cobra.Command {
	return &cobra.Command{
		Use:   "release",
		Short: "Give up a branch's claims",
		Long: "Release removes the claims of --branch, or of the current branch, and writes to no release.\n" +
			"The next apply on the default branch puts those releases back.",
		Example: "  keelson claims release\n  keelson claims release --branch feature/loki -l name=loki",
		Args:    noArgs,
		RunE: env.run(func(command *cobra.Command, a *app.App, _ []string) error {
			name, released, err := a.ReleaseClaims(command.Context())
			for _, claim := range released {
				fmt.Fprintln(env.stdout, report.Safe("released "+claim.Target.String()))
			}
			switch {
			case err != nil:
			case len(released) == 0:
				fmt.Fprintln(env.stdout, report.Safe("Branch "+name+" holds no claims."))
			default:
				gaveUp := fmt.Sprintf("Branch %s gave up %s.", name, model.Count(len(released), "claim"))
				fmt.Fprintln(env.stdout, report.Safe(gaveUp+" The next apply on the default branch restores what it changed."))
			}
			return err
		}),
	}
}
