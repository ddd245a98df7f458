package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/app"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/report"
)

func newApply(env *environment) *cobra.Command {
	command := &cobra.Command{
		Use:   "apply",
		Short: "Roll out what diff shows",
		Long: "Apply plans, checks the guards, shows the diff, asks on a terminal, and rolls out.\n" +
			"Without --env it covers the environments that the branch may write to, in their after order.\n" +
			"Each release starts when its needs are healthy.\n" +
			"With --plan it writes nothing unless that saved plan covers all that it would do.",
		Example: "  keelson apply --env infra-test\n  keelson apply --yes --allow-delete='*/monitoring/loki'\n" +
			"  keelson apply --plan plan.json",
	}
	f := addRollout(command, env, app.PlanOptions{})
	command.Flags().Var(&f.planFile, "plan", "do no more than this plan, saved by diff --out; it gives the selection and the consent")
	command.Args = func(command *cobra.Command, args []string) error {
		if len(args) > 0 && strings.HasSuffix(args[0], ".json") {
			return fmt.Errorf("apply takes no argument, but got %q; name a saved plan with --plan", args[0])
		}
		return noArgs(command, args)
	}
	return command
}

// rolloutFlags are those of every command that writes.
type rolloutFlags struct {
	*planFlags
	yes, interactive bool
	planFile         fileName
}

// addRollout makes a command plan, confirm and roll out.
func addRollout(command *cobra.Command, env *environment, options app.PlanOptions) *rolloutFlags {
	options.Writing = true
	f := &rolloutFlags{planFlags: addPlanFlags(command, env, options)}
	flags := command.Flags()
	flags.BoolVarP(&f.yes, "yes", "y", false, "do not ask; this gives no consent to anything that a guard refuses")
	flags.BoolVarP(&f.interactive, "interactive", "i", false, "ask even where the input is no terminal")
	command.MarkFlagsMutuallyExclusive("yes", "interactive")
	flags.BoolVar(&f.options.WaitForJobs, "wait-for-jobs", false, "let the wait for health cover Jobs, whatever the state says")
	wait := flags.Bool("wait", false, "wait for health, or with =false do not, whatever the state says")
	track := &choice{"helm", []string{"helm", "helm-legacy", "kubedog"}}
	if options.Destroy {
		flags.BoolVar(&f.options.DeleteWait, "deleteWait", false, "wait until the objects are gone, whatever the state says")
	} else if options.Rollback == nil {
		flags.BoolVar(&f.options.Display.HideNotes, "hide-notes", false, "do not print the charts' notes after a first install")
		flags.Var(track, "track-mode", "kubedog is --wait; the others leave it to the state")
	}
	command.Args = noArgs
	command.RunE = env.run(func(command *cobra.Command, a *app.App, _ []string) error {
		if flags.Changed("wait") {
			f.options.Wait = wait
		} else if track.value == "kubedog" {
			f.options.Wait = new(true)
		}
		return f.run(command.Context(), a)
	})
	return f
}

func (f *rolloutFlags) run(ctx context.Context, a *app.App) error {
	planned, err := f.plan(ctx, a)
	if err != nil {
		return err
	}
	env := f.env
	asks := f.interactive || !f.yes && isTerminal(env.stdin)
	// While stdout is kept for one document, the diff goes to stderr, and only if there is a question to ask.
	diffs, text := env.results(f.showSecrets), env.text(f.full)
	if f.output.value != formatText {
		diffs, text = env.stderr, env.messages()
		text.Full = f.full
	}
	if f.output.value == formatText || asks {
		text.Plan(diffs, env.filtered(planned.Unapplied(), f.showSecrets))
	}
	if f.options.Destroy && !f.yes && !asks {
		return errors.New("there is no terminal to ask on, so nothing was removed; pass --yes to destroy these releases")
	}
	if asks && planned.WouldWrite() {
		env.messages().BeforeAsking(env.stderr, atStart(planned))
		if err := env.confirm(ctx, "Go ahead?", "not confirmed; nothing was written"); err != nil {
			return err
		}
	}

	run := f.rollOut(ctx, planned, text, diffs, asks && isTerminal(env.stdin))
	f.summarize(run)
	if err := f.print(run); err != nil {
		return err
	}
	return cmp.Or(a.Failures(run), context.Cause(ctx), app.Unfinished(run), f.checkChanges(run))
}

func atStart(planned *app.Planned) plan.Run {
	return plan.Run{Plan: planned.Plan, Outcomes: planned.AtStart()}
}

func (f *rolloutFlags) plan(ctx context.Context, a *app.App) (*app.Planned, error) {
	options := f.planOptions()
	if f.planFile == "" {
		return a.Plan(ctx, options)
	}
	_, saved, err := readPlan(string(f.planFile))
	if err != nil {
		return nil, err
	}
	options.Saved, err = app.NewSavedPlan(string(f.planFile), saved)
	if err != nil {
		return nil, err
	}
	options.Display.Values = true // so that a difference from the plan can name its fields
	return a.Plan(ctx, options)
}

// rollOut asks again before each later environment only on a terminal, so that a script's one answer covers the run.
func (f *rolloutFlags) rollOut(ctx context.Context, planned *app.Planned, text report.Text, diffs io.Writer, asksAgain bool) plan.Run {
	progress := report.NewPausable(f.env.progress)
	defer progress.Close()
	options := app.ApplyOptions{
		Emit: progress.Emit,
		Replanned: func(step *plan.Step, extra []plan.Object) {
			progress.Print(func() { text.Replanned(diffs, step, extra) })
		},
	}
	if asksAgain {
		options.Confirm = func(ctx context.Context, environment string, clusters []string) error {
			defer progress.Pause()()
			f.env.messages().BeforeGoingOn(f.env.stderr, atStart(planned), environment)
			question := report.Safe(fmt.Sprintf("Go on to %s (%s)?", environment, strings.Join(clusters, ", ")))
			return f.env.confirm(ctx, question, "not confirmed; nothing was written to "+environment)
		}
	}
	return planned.Apply(ctx, options)
}
