package cli

import (
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/report"
)

// planPrinter prints a plan, or what became of it, as the flags ask.
type planPrinter struct {
	env                                 *environment
	output                              *choice
	full, showSecrets, detailedExitcode bool
}

func addPlanPrinter(command *cobra.Command, env *environment) *planPrinter {
	p := &planPrinter{env: env, output: addOutput(command, formatText, formatJSON, formatMarkdown, formatHTML)}
	command.PreRun = func(*cobra.Command, []string) {
		if p.showSecrets && p.output.value == formatHTML {
			env.warn("--show-secrets has no effect on HTML, which is always masked")
			p.showSecrets = false
		}
	}
	command.Flags().BoolVar(&p.detailedExitcode, "detailed-exitcode", false, "exit 2 when there are changes or drift")
	return p
}

func (p *planPrinter) addFull(command *cobra.Command) {
	command.Flags().BoolVar(&p.full, "full", false, "fold and cut nothing")
}

func (p *planPrinter) print(run plan.Run) error {
	out := p.env.results(p.showSecrets)
	run = p.env.filtered(run, p.showSecrets && p.output.value != formatJSON)
	switch {
	case p.output.value == formatJSON:
		return report.JSON(p.env.rawStdout, run, p.env.redactor.Report)
	case p.output.value == formatHTML:
		return report.HTML{Full: p.full, Mask: p.env.redactor.Report}.Print(p.env.rawStdout, run)
	case p.output.value == formatMarkdown:
		markdown := p.env.markdown(p.full)
		if p.showSecrets {
			markdown.Mask = func(text string) string { return text }
		}
		markdown.Print(out, run)
	case run.Applied:
		p.env.text(p.full).Results(out, run)
	default:
		p.env.text(p.full).Plan(out, run)
	}
	return nil
}

// summarize writes the job summary, which is kept for longer and shown more widely than a log.
func (p *planPrinter) summarize(run plan.Run) {
	if !p.showSecrets {
		p.env.summarize(func(out io.Writer) { p.env.markdown(false).Print(out, p.env.filtered(run, false)) })
	}
}

// checkChanges carries out --detailed-exitcode.
func (p *planPrinter) checkChanges(run plan.Run) error {
	if p.detailedExitcode && slices.ContainsFunc(run.Outcomes, (*plan.Outcome).Differs) {
		return errChanges
	}
	return nil
}
