package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/app"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/report"
)

const clearScreen = "\x1b[H\x1b[2J"

// statusView prints the fleet, and under --watch prints it again whenever it has changed.
type statusView struct {
	env    *environment
	output *choice
	watch  bool

	shown []byte
	last  plan.Run
}

func newStatus(env *environment) *cobra.Command {
	command := &cobra.Command{
		Use:   "status",
		Short: "Show each release's version, sync state and health, on every cluster",
		Long: "Status compares the state with the live clusters, judges what is installed, and writes nothing.\n" +
			"It exits 1 if a release is unhealthy, has a failed or unfinished revision, or cannot be looked at.",
		Example: "  keelson status\n  keelson status --env production --watch\n  keelson status --output json",
		Args:    noArgs,
	}
	view := &statusView{env: env, output: addOutput(command, formatText, formatJSON, formatMarkdown, formatHTML)}
	command.Flags().BoolVarP(&view.watch, "watch", "w", false, "keep looking, and print again after each change")
	detailed := command.Flags().Bool("detailed-exitcode", false, "exit 2 when all is healthy, but there are changes or drift")
	env.addNoCache(command)
	command.MarkFlagsMutuallyExclusive("watch", "detailed-exitcode")
	command.RunE = env.run(func(command *cobra.Command, a *app.App, _ []string) error {
		if view.watch && view.output.value == formatHTML {
			return &app.UsageError{Message: "an HTML report is one file, so it does not go with --watch"}
		}
		if err := a.Status(command.Context(), view.watch, view.show); err != nil {
			return err
		}
		env.summarize(func(out io.Writer) { env.markdown(false).Status(out, view.last, time.Now()) })
		switch {
		case slices.ContainsFunc(view.last.Outcomes, (*plan.Outcome).Broken):
			return errors.New("not every release is healthy; keelson doctor looks for the causes")
		case *detailed && view.last.Differs():
			return errChanges
		default:
			return nil
		}
	})
	return command
}

func (v *statusView) render(run plan.Run, now time.Time) ([]byte, error) {
	var page bytes.Buffer
	var err error
	switch v.output.value {
	case formatJSON:
		err = report.StatusJSON(&page, run, v.env.redactor.Report)
	case formatHTML:
		err = report.HTML{Mask: v.env.redactor.Report}.Status(&page, run, now)
	case formatMarkdown:
		v.env.markdown(false).Status(&page, run, now)
	default:
		// The filter goes with the writer, so that it sees each line before that is wrapped.
		filtered := v.env.redactor.ReportWriter(&page)
		v.env.text(false).Status(filtered, run, now)
		err = filtered.Flush()
	}
	return page.Bytes(), err
}

func (v *statusView) show(run plan.Run) error {
	env := v.env
	v.last = env.filtered(run, false)
	// That a revision has grown older is no change.
	ageless, err := v.render(v.last, time.Time{})
	if err != nil || bytes.Equal(ageless, v.shown) {
		return err
	}
	out := env.results(false)
	if v.output.value == formatJSON || v.output.value == formatHTML {
		out = env.rawStdout
	}
	if v.watch && v.output.value == formatText {
		if isTerminal(env.rawStdout) {
			fmt.Fprint(env.rawStdout, clearScreen)
		} else if v.shown != nil {
			fmt.Fprintln(out)
		}
		fmt.Fprintf(out, "=== since %s\n", time.Now().Format(time.TimeOnly))
	}
	v.shown = ageless
	page, err := v.render(v.last, time.Now())
	if err == nil {
		_, err = out.Write(page)
	}
	env.flush()
	return err
}
