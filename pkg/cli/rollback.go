package cli

import (
	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/app"
)

func newRollback(env *environment) *cobra.Command {
	command := &cobra.Command{
		Use:   "rollback",
		Short: "Take releases back to their last good revision, and hold them there",
		Long: "Rollback takes each selected release back to a stored revision. It is planned, shown, guarded and gated like an apply,\n" +
			"and needs no chart and no key. It places a hold, so that apply leaves the release alone until the state\n" +
			"describes what is running again, or until unhold.",
		Example: "  keelson rollback --env production -l name=loki\n" +
			"  keelson rollback --env production --to 1a2b3c4d --reason 'queries time out'",
	}
	options := &app.RollbackOptions{}
	addRollout(command, env, app.PlanOptions{Rollback: options})
	command.Flags().Var(&line{&options.To, "commit|revision"}, "to",
		"go back to what ran at this commit, or to this revision (default: the last good revision)")
	command.Flags().Var(&line{&options.Reason, "text"}, "reason", "why, for whoever meets the hold")
	return command
}
