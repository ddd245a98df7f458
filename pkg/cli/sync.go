package cli

import (
	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/app"
)

func newSync(env *environment) *cobra.Command {
	command := &cobra.Command{
		Use:   "sync",
		Short: "Apply, upgrading unchanged releases too",
		Long: "Sync is apply that gives every selected release a new revision, so hooks run and unstable fields get new values.\n" +
			"The guards hold as they do for apply, and hand edits are kept.",
		Example: "  keelson sync --env infra-test -l name=grafana",
	}
	addRollout(command, env, app.PlanOptions{Force: true})
	return command
}
