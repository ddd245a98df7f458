package cli

import (
	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/app"
)

func newDestroy(env *environment) *cobra.Command {
	command := &cobra.Command{
		Use:        "destroy",
		SuggestFor: []string{"delete", "uninstall"},
		Short:      "Uninstall releases, in the reverse order of their needs",
		Long: "Destroy uninstalls the selected releases. Without a terminal it needs --yes, and\n" +
			"releases that hold CRDs or volumes need --allow-delete too.",
		Example: "  keelson destroy --env demo -l name=gitea\n  keelson destroy --env infra-test --yes --allow-delete",
	}
	addRollout(command, env, app.PlanOptions{Destroy: true})
	return command
}
