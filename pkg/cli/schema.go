package cli

import (
	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/report"
	"github.com/keelson/keelson/pkg/internal/state"
)

func newSchema(env *environment) *cobra.Command {
	return &cobra.Command{
		Use:   "schema",
		Short: "Print the state's JSON Schema, for editors",
		Long: "Schema prints a JSON Schema of state files and of the files that they include.\n" +
			"An editor with the YAML language server uses it for a file that starts with\n\n" +
			"  # yaml-language-server: $schema=keelson.schema.json",
		Example:           "  keelson schema > keelson.schema.json",
		Args:              cobra.NoArgs,
		PersistentPreRunE: env.readsNoState,
		RunE: func(*cobra.Command, []string) error {
			env.started = true
			schema, err := state.Schema()
			if err != nil {
				return err
			}
			return report.Encode(env.stdout, schema)
		},
	}
}
