package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/app"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// planFlags are those of every command that makes a plan.
type planFlags struct {
	*planPrinter
	options app.PlanOptions
}

func addPlanFlags(command *cobra.Command, env *environment, options app.PlanOptions) *planFlags {
	f := &planFlags{planPrinter: addPlanPrinter(command, env), options: options}
	flags, consent := command.Flags(), &f.options.Consent
	flags.Var((*timeout)(&f.options.Timeout), "timeout", "limit for each hook and health gate, in place of the state's")
	addConsent(command, &consent.AllowDelete, "allow-delete", "consent to deleting or replacing protected objects")
	addConsent(command, &consent.TakeOwnership, "take-ownership", "consent to taking over what someone else owns")
	addConsent(command, &consent.StealClaims, "steal-claims", "consent to overwriting what another branch has claimed")
	flags.BoolVar(&f.options.NoHooks, "no-hooks", false, "do not run the charts' hooks")
	if options.Destroy {
		return f
	}
	addConsent(command, &consent.OverwriteDrift, "overwrite-drift", "consent to undoing hand edits")
	f.addFull(command)
	f.options.Display.Context = 3
	flags.Var((*natural)(&f.options.Display.Context), "context", "unchanged lines to show around a change")
	flags.BoolVar(&f.showSecrets, "show-secrets", false, "print secrets in the diff")
	all := flags.Bool("suppress-diff", false, "name the objects that change, without their lines")
	installs := new(false)
	secrets := flags.Bool("suppress-secrets", false, "name the Secrets that change, without their lines")
	kinds := flags.StringArray("suppress", nil, "name the objects of this kind that change, without their lines; repeat for more")
	f.options.Display.Hide = func(step *plan.Step, ref model.Ref) bool {
		return *all || *installs && step.Action == plan.Install || *secrets && ref.Is("", "Secret") || slices.Contains(*kinds, ref.Kind)
	}
	if options.Rollback != nil {
		return f
	}
	env.addNoCache(command)
	addConsent(command, &consent.Prune, "prune", "uninstall releases that this state installed and no longer declares")
	addConsent(command, &consent.AllowOlderCommit, "allow-older-commit", "consent to undoing what a later commit has written")
	flags.BoolVar(&f.options.RequirePromotion, "require-promotion", false,
		"read the environments and waves that come first and are not selected, and make only the changes that they vouch for")
	flags.BoolVar(&f.options.SkipSoak, "skip-soak", false, "in an emergency, do not let a wave soak before the next")
	flags.BoolVar(&f.options.SkipCRDs, "skip-crds", false, "leave the charts' crds/ out")
	flags.BoolVar(&f.options.SkipSchema, "skip-schema-validation", false, "do not check values against the charts' schemas")
	flags.BoolVar(&f.options.Display.Tests, "include-tests", false, "show the charts' test hooks too")
	flags.BoolVar(installs, "skip-diff-on-install", false, "as --suppress-diff, for releases that are not installed yet")
	accept(command, "validate", "the plan is always checked against the cluster")
	accept(command, "include-crds", "the plan covers crds/ unless the state or --skip-crds says otherwise")
	return f
}

// planOptions returns the options, with what the format of the output needs.
func (f *planFlags) planOptions() app.PlanOptions {
	options := f.options
	asJSON := f.output.value == formatJSON
	if asJSON && f.showSecrets {
		f.env.warn("--show-secrets has no effect on JSON, which is always masked")
	}
	options.Display.ShowSecrets = f.showSecrets && !asJSON
	options.Display.Values = asJSON
	options.Display.Advice = true
	return options
}
