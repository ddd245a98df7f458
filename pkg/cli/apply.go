package cli

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/app"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/report"
	"github.com/keelson/keelson/pkg/internal/rollout"
)

func newApply(env *environment) *cobra.Command {
	return withRollout(env, app.PlanOptions{}, &cobra.Command{
		Use:   "apply",
		Short: "Roll out what diff shows",
		Long: "Apply plans, checks the guards, shows the diff, asks on a terminal, and rolls out.\n" +
			"Without --env it covers the environments that the branch may write to, in their after order.\n" +
			"Each release starts when its needs are healthy.",
		Example: "  keelson apply --env infra-test\n  keelson apply --yes --allow-delete='*/monitoring/loki'",
	})
}

// rolloutFlags are those of every command that writes.
type rolloutFlags struct {
	*planFlags
	yes, interactive bool
}

// withRollout makes a command plan, confirm and roll out.
func withRollout(env *environment, options app.PlanOptions, command *cobra.Command) *cobra.Command {
	options.Writing = true
	f := &rolloutFlags{planFlags: addPlanFlags(command, env, options)}
	command.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask; this gives no consent to anything that a guard refuses")
	command.Flags().BoolVarP(&f.interactive, "interactive", "i", false, "ask even where the input is no terminal")
	command.MarkFlagsMutuallyExclusive("yes", "interactive")
	command.Flags().BoolVar(&f.options.WaitForJobs, "wait-for-jobs", false, "let the wait for health cover Jobs, whatever the state says")
	wait := command.Flags().Bool("wait", false, "wait for health, or with =false do not, whatever the state says")
	command.Args = noArgs
	command.RunE = env.run(func(command *cobra.Command, a *app.App, _ []string) error {
		if command.Flags().Changed("wait") {
			f.options.Wait = wait
		}
		return f.run(command.Context(), a)
	})
	return command
}

func (f *rolloutFlags) run(ctx context.Context, a *app.App) error {
	env := f.env
	run, err := a.Plan(ctx, f.options)
	if err != nil {
		return err
	}
	asks := f.interactive || !f.yes && isTerminal(env.stdin)
	// While stdout is kept for one document, the diff goes to stderr, and only for the asking.
	diffs, text := env.results(f.options.ShowSecrets), env.text(f.full)
	if f.output.value != formatText {
		diffs, text.Color = env.stderr, env.color(env.rawStderr)
	}
	if f.output.value == formatText || asks {
		text.Plan(diffs, run.Plan)
	}
	if f.options.Destroy && !f.yes && !asks {
		return errors.New("there is no terminal to ask on, so nothing was removed; pass --yes to destroy these releases")
	}
	if writes := run.Hold(); writes && asks {
		if err := env.confirm(ctx); err != nil {
			return err
		}
	}
	f.roll(ctx, run, text, diffs)
	f.summarize(run.Plan, true)
	if f.output.value == formatText {
		text.Results(diffs, run.Plan)
	} else if err := f.printDocument(run.Plan, true); err != nil {
		return err
	}
	if ctx.Err() != nil && run.Err() == nil {
		return context.Cause(ctx)
	}
	return f.outcome(run)
}

func (f *rolloutFlags) roll(ctx context.Context, run *app.Run, text report.Text, diffs io.Writer) {
	env := f.env
	progress := env.progress()
	defer progress.Close()
	run.Apply(ctx, rollout.Options{
		Concurrency: int(env.concurrency),
		Emit:        progress.Emit,
		Replanned: func(step *model.Step, extra []model.ObjectChange) {
			var block strings.Builder
			text.Replanned(&block, step, extra)
			progress.Print(diffs, block.String())
		},
	})
}
