package cli

import (
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/app"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/report"
)

// planFlags are those of every command that makes a plan.
type planFlags struct {
	env              *environment
	options          app.PlanOptions
	output           *choice
	full             bool
	detailedExitcode bool
}

func addPlanFlags(command *cobra.Command, env *environment, options app.PlanOptions) *planFlags {
	f := &planFlags{env: env, options: options, output: addOutput(command, formatText, formatJSON, formatMarkdown)}
	flags, consent := command.Flags(), &f.options.Consent
	flags.Var((*timeout)(&f.options.Timeout), "timeout", "limit for each hook and health gate, in place of the state's")
	flags.BoolVar(&f.detailedExitcode, "detailed-exitcode", false, "exit 2 when there are changes or drift")
	addConsent(command, &consent.AllowDelete, "allow-delete", "consent to deleting or replacing protected objects")
	addConsent(command, &consent.TakeOwnership, "take-ownership", "consent to taking over what someone else owns")
	addConsent(command, &consent.StealClaims, "steal-claims", "consent to overwriting what another branch has claimed")
	if options.Destroy {
		return f
	}
	addConsent(command, &consent.OverwriteDrift, "overwrite-drift", "consent to undoing hand edits")
	addConsent(command, &consent.Prune, "prune", "uninstall releases that this state installed and no longer declares")
	f.options.Context = 3
	flags.Var((*natural)(&f.options.Context), "context", "unchanged lines to show around a change")
	flags.BoolVar(&f.full, "full", false, "fold and cut nothing")
	flags.BoolVar(&f.options.ShowSecrets, "show-secrets", false, "print secrets in the diff")
	flags.BoolVar(&f.options.SkipCRDs, "skip-crds", false, "leave the charts' crds/ out")
	flags.BoolVar(&f.options.SkipSchema, "skip-schema-validation", false, "do not check values against the charts' schemas")
	all := flags.Bool("suppress-diff", false, "name the objects that change, without their lines")
	installs := flags.Bool("skip-diff-on-install", false, "do so for releases that are not installed yet")
	secrets := flags.Bool("suppress-secrets", false, "do so for Secrets")
	kinds := flags.StringArray("suppress", nil, "do so for this kind; repeat for more")
	f.options.Hide = func(step *model.Step, ref model.Ref) bool {
		return *all || *installs && step.Action == model.ActionInstall || *secrets && ref.Is("", "Secret") || slices.Contains(*kinds, ref.Kind)
	}
	accept(command, "validate", "the plan is always checked against the cluster")
	accept(command, "include-crds", "the plan covers crds/ unless the state or --skip-crds says otherwise")
	return f
}

// printDocument prints the formats that are one document, for a plan or for its results.
func (f *planFlags) printDocument(plan *model.Plan, results bool) error {
	if f.output.value == formatJSON {
		return report.JSON(f.env.rawStdout, plan, f.env.redactor.Text)
	}
	markdown := f.env.markdown(f.full)
	if f.options.ShowSecrets {
		markdown.Mask = func(text string) string { return text }
	}
	markdown.Print(f.env.results(f.options.ShowSecrets), plan, results)
	return nil
}

// summarize writes the job summary, which is kept for longer and shown more widely than a log.
func (f *planFlags) summarize(plan *model.Plan, results bool) {
	if !f.options.ShowSecrets {
		f.env.summarize(func(out io.Writer) { f.env.markdown(false).Print(out, plan, results) })
	}
}

func (f *planFlags) outcome(run *app.Run) error {
	if err := run.Err(); err != nil || !f.detailedExitcode || !run.Plan.Differs() {
		return err
	}
	return errChanges
}
