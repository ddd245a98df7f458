package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/app"
	"github.com/keelson/keelson/pkg/internal/model"
)

func newValidate(env *environment) *cobra.Command {
	var fetch, strict bool
	command := &cobra.Command{
		Use:   "validate",
		Short: "Check the state, with no cluster and no keys",
		Long: "Validate checks the state and the values of every environment, and renders local charts.\n" +
			"Your own health checks must pass their fixtures. Placeholders stand in for the values of SOPS\n" +
			"files and stores. It warns where a SOPS file's recipients differ from its rule in .sops.yaml,\n" +
			"and of values that a chart does not read.",
		Example: "  keelson validate\n  keelson validate --fetch --no-exec --strict",
		Args:    noArgs,
		RunE: env.run(func(command *cobra.Command, a *app.App, _ []string) error {
			v, err := a.Validate(command.Context(), fetch)
			if err != nil {
				return err
			}
			if warnings := env.countWarnings(); strict && warnings > 0 {
				return fmt.Errorf("%s has %s, which --strict does not allow", v.File, model.Count(warnings, "warning"))
			}
			fmt.Fprintf(env.stdout, "%s is valid: %s on %s in %s.\n",
				v.File, model.Count(v.Targets, "release"), model.Count(v.Clusters, "cluster"), model.Count(v.Environments, "environment"))
			if v.Unfetched > 0 {
				fmt.Fprintf(env.stdout, "The charts of %s are remote and were not checked; --fetch downloads and renders them.\n",
					model.Count(v.Unfetched, "release"))
			}
			for _, chart := range v.Opaque {
				fmt.Fprintf(env.stdout, "The chart %s passes its values on as a whole, so keys that it ignores may go unnoticed.\n", chart)
			}
			return nil
		}),
	}
	command.Flags().BoolVar(&fetch, "fetch", false, "download and render remote charts too")
	command.Flags().BoolVar(&strict, "strict", false, "fail if there is a warning")
	return command
}
