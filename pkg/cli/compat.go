package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// needless is a flag of Helmfile's that has nothing to act on here.
type needless struct {
	name, short, why string
	takesValue       bool
}

func needlessFlags() []needless {
	const noHelm = "Helm is built in"
	return []needless{
		{name: "helm-binary", short: "b", why: noHelm, takesValue: true},
		{name: "kustomize-binary", short: "k", why: "Kustomize is built in", takesValue: true},
		{name: "enable-live-output", why: noHelm},
		{name: "disable-force-update", why: "Helm's list of repositories is never changed"},
		{name: "skip-refresh", why: "an index is read only for a chart that is not pinned and cached"},
		{name: "skip-cleanup", why: "no values file is written"},
		{name: "strip-args-values-on-exit-error", why: noHelm},
		{name: "strip-trailing-cr", why: "objects are compared, not their text"},
		{name: "sequential-helmfiles", why: "they always run in order"},
	}
}

// addHelmfileFlags adds the global flags that Helmfile's pipelines pass. Those with no effect are hidden.
func (e *environment) addHelmfileFlags(flags *pflag.FlagSet) {
	flags.BoolVarP(&e.quiet, "quiet", "q", false, "print no progress")
	flags.BoolVar(&e.forceColor, "color", false, "print colours even where the output is no terminal")
	flags.BoolVar(&e.skipDeps, "skip-deps", false, "use local charts' charts/ folders as they are")
	e.logLevel = &choice{"info", []string{"info", "debug", "warn", "error"}}
	flags.Var(e.logLevel, "log-level", "debug is --debug; warn and error are --quiet")
	flags.String("args", "", "")
	flags.Lookup("args").Hidden = true
	for _, flag := range needlessFlags() {
		if flag.takesValue {
			flags.StringP(flag.name, flag.short, "", flag.why)
		} else {
			flags.BoolP(flag.name, flag.short, false, flag.why)
		}
		flags.Lookup(flag.name).Hidden = true
	}
}

func (e *environment) applyHelmfileFlags(command *cobra.Command) error {
	e.debug = e.debug || e.logLevel.value == "debug"
	e.quiet = e.quiet || e.logLevel.value == "warn" || e.logLevel.value == "error"
	for _, flag := range needlessFlags() {
		if command.Flags().Changed(flag.name) {
			e.warn(fmt.Sprintf("--%s has no effect, since %s", flag.name, flag.why))
		}
	}
	if command.Flag("args").Value.String() != "" {
		return errors.New("--args is not supported, since no helm program is run; use the flag or the state's key for that setting")
	}
	return nil
}

// accept adds a flag that asks for what the command does anyway.
func accept(command *cobra.Command, name, usage string) {
	command.Flags().Bool(name, false, usage)
	command.Flags().Lookup(name).Hidden = true
}
