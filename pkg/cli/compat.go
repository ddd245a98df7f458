package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/keelson/keelson/pkg/internal/app"
	"github.com/keelson/keelson/pkg/internal/errlist"
)

// foreignFlag is a flag of Helmfile's that Keelson does not have. It is hidden, and gives a warning or an error.
type foreignFlag struct {
	name, short string
	// commands are those that take it, with spaces between them. With none, it is global.
	commands   string
	takesValue bool
	// idle says why it has no effect. refused is the remedy for one that cannot safely be ignored.
	idle, refused string
	// harmless are the values with which a refused flag is only idle.
	harmless []string
}

func foreignGlobalFlags() []foreignFlag {
	const noHelm = "Helm is built in"
	return []foreignFlag{
		{name: "helm-binary", short: "b", idle: noHelm, takesValue: true},
		{name: "kustomize-binary", short: "k", idle: "Kustomize is built in", takesValue: true},
		{name: "enable-live-output", idle: noHelm},
		{name: "enforce-plugin-verification", idle: "no plugin is installed"},
		{name: "disable-force-update", idle: "Helm's list of repositories is never changed"},
		{name: "skip-refresh", idle: "an index is read only for a chart that is not pinned and cached"},
		{name: "skip-cleanup", idle: "no values file is written"},
		{name: "strip-args-values-on-exit-error", idle: noHelm},
		{name: "strip-trailing-cr", idle: "objects are compared, not their text"},
		{name: "sequential-helmfiles", idle: "they always run in order"},
		{name: "interactive", short: "i", idle: "only apply, sync, destroy and rollback ask"},
		{
			name: "args", takesValue: true, harmless: []string{""}, idle: "it is empty",
			refused: "no helm program is run; use the flag or the state's key for that setting, " +
				"such as template --validate for --dry-run=server",
		},
	}
}

func foreignPlanFlags() []foreignFlag {
	const plans, writes = "diff apply sync", "apply sync"
	return []foreignFlag{
		{name: "diff-args", commands: plans, takesValue: true, idle: "the diff is not helm-diff's"},
		{name: "suppress-output-line-regex", commands: plans, takesValue: true, idle: "the diff shows every change; see ignoreDifferences"},
		{name: "reset-values", commands: plans, idle: "a release's values always come from the state alone"},
		{
			name: "reuse-values", commands: plans, harmless: []string{"false"}, idle: "it is off",
			refused: "a release's values come from the state alone; copy what `helm get values` prints into the state",
		},
		{
			name: "sync-args", commands: writes, takesValue: true, harmless: []string{""}, idle: "it is empty",
			refused: "no helm program is run; use the flag or the state's key for that setting, such as atomic for --atomic",
		},
		{
			name: "cascade", commands: writes + " destroy", takesValue: true,
			harmless: []string{"", "background", "foreground"}, idle: "dependents are deleted in the background",
			refused: "an uninstall deletes dependents too; to keep them, use `helm uninstall --cascade orphan`",
		},
		{name: "description", commands: writes, takesValue: true, idle: "revisions get Helm's usual descriptions"},
		{name: "sync-release-labels", commands: writes, idle: "labels serve only selectors"},
		{name: "track-fail-on-error", commands: writes, idle: "a failed health gate always fails the release"},
		{name: "track-logs", commands: writes, idle: "the health gate stands in for kubedog"},
		{name: "track-timeout", commands: writes, takesValue: true, idle: "--timeout bounds the health gate"},
		{name: "deleteTimeout", commands: "destroy", takesValue: true, idle: "--timeout covers deletions too"},
	}
}

// foreignLaterFlags are those that Helmfile added between 1.5.2 and 1.7.4.
func foreignLaterFlags() []foreignFlag {
	const plans, writes = "diff apply sync", "apply sync"
	return []foreignFlag{
		{name: "repo-retries", takesValue: true, idle: "Helm's list of repositories is never changed"},
		{name: "server-side", commands: plans, takesValue: true, idle: "objects are applied client-side"},
		{name: "skip-diff-validation-on-install", commands: plans, idle: "the plan knows the kinds that a release brings with it"},
		{name: "track-failed-logs", commands: writes, idle: "the health gate stands in for kubedog"},
		{name: "helm-stuck-grace", commands: writes, takesValue: true, idle: "Helm is built in"},
		{
			name: "template-args", commands: plans, takesValue: true,
			harmless: []string{"", "--dry-run=server"}, idle: "the plan is always rendered with the cluster",
			refused: "no helm program is run; use the flag or the state's key for that setting",
		},
		{
			name: "template-args", commands: "template", takesValue: true, harmless: []string{""}, idle: "it is empty",
			refused: "no helm program is run; use the flag for that setting, such as --validate for --dry-run=server",
		},
	}
}

func foreignFlags() []foreignFlag {
	return slices.Concat(foreignGlobalFlags(), foreignPlanFlags(), foreignLaterFlags(), []foreignFlag{
		{name: "skip-charts", commands: "destroy", idle: "this command never reads a chart"},
		{name: "keep-temp-dir", commands: "list", idle: "no temporary folder is made"},
		{name: "skip-repos", commands: "deps", idle: "Helm's list of repositories is never changed"},
		{
			name: "write-output", commands: "fetch", harmless: []string{"false"}, idle: "it is off",
			refused: "the state need not change to work offline; pin or lock the versions, fetch, and keep the folder KEELSON_CACHE_HOME",
		},
		{
			name: "force", commands: "init", harmless: []string{"false"}, idle: "it is off",
			refused: "there is no Helm or plugin to install, and this init starts a new state; leave the step out",
		},
	})
}

// foreignValue keeps all that a foreignFlag was given.
type foreignValue struct {
	foreignFlag
	given []string
}

func (v *foreignValue) String() string { return strings.Join(v.given, ",") }

func (v *foreignValue) Type() string {
	if v.takesValue {
		return "string"
	}
	return "bool"
}

func (v *foreignValue) Set(value string) error {
	v.given = append(v.given, value)
	return nil
}

func (f foreignFlag) addTo(flags *pflag.FlagSet) {
	flag := flags.VarPF(&foreignValue{foreignFlag: f}, f.name, f.short, f.idle)
	flag.Hidden = true
	if !f.takesValue {
		flag.NoOptDefVal = "true"
	}
}

// addForeign adds the flags and commands of Helmfile's that Keelson does not have, so that none is unknown.
func (e *environment) addForeign(root *cobra.Command) {
	for _, flag := range foreignFlags() {
		if flag.commands == "" {
			flag.addTo(root.PersistentFlags())
		}
		for _, command := range root.Commands() {
			if slices.Contains(strings.Fields(flag.commands), command.Name()) {
				flag.addTo(command.Flags())
			}
		}
	}
	for name, remedy := range map[string]string{
		"cache": "the cache is the folder KEELSON_CACHE_HOME, or else keelson in your user's cache folder; " +
			"delete that folder to clean it",
		"create":   "start a state with `keelson init`",
		"unittest": "it takes a plugin of Helm's; run `keelson write-values`, and give those files to `helm unittest --values`",
	} {
		root.AddCommand(&cobra.Command{Use: name, Hidden: true, DisableFlagParsing: true, RunE: func(*cobra.Command, []string) error {
			e.started = true
			return &app.UsageError{Message: fmt.Sprintf("Helmfile's %s is not supported: %s", name, remedy)}
		}})
	}
}

// checkForeign warns of the foreign flags that have no effect, and refuses the others.
func (e *environment) checkForeign(command *cobra.Command) error {
	var problems errlist.List
	command.Flags().Visit(func(flag *pflag.Flag) {
		value, isForeign := flag.Value.(*foreignValue)
		if !isForeign {
			return
		}
		harmful := func(given string) bool { return !slices.Contains(value.harmless, given) }
		if value.refused != "" && slices.ContainsFunc(value.given, harmful) {
			problems.Add(fmt.Errorf("--%s is not supported, since %s", flag.Name, value.refused))
		} else {
			e.warn(fmt.Sprintf("--%s has no effect, since %s", flag.Name, value.idle))
		}
	})
	return problems.Err()
}

// accept adds a flag of Helmfile's that asks for what the command does anyway, so it needs no warning.
func accept(command *cobra.Command, name, why string) {
	command.Flags().Bool(name, false, "not needed: "+why)
}

// addHelmfileFlags adds the global flags that Keelson has for the sake of Helmfile's pipelines.
func (e *environment) addHelmfileFlags(flags *pflag.FlagSet) {
	flags.BoolVarP(&e.quiet, "quiet", "q", false, "print no progress")
	flags.BoolVar(&e.forceColor, "color", false, "print colours even where the output is no terminal")
	flags.BoolVar(&e.skipDeps, "skip-deps", false, "use local charts' charts/ folders as they are")
	e.logLevel = &choice{"info", []string{"info", "debug", "warn", "error"}}
	flags.Var(e.logLevel, "log-level", "debug is --debug; warn and error are --quiet")
}

// applyHelmfileFlags settles how much is printed, from the flags and the variables that stand for them.
func (e *environment) applyHelmfileFlags(flags *pflag.FlagSet) {
	level := e.logLevel.value
	if !flags.Changed("log-level") {
		level = os.Getenv("HELMFILE_LOG_LEVEL")
	}
	isSet := func(flag, variable string) bool { return !flags.Changed(flag) && isOn(variable) }
	e.debug = e.debug || isSet("debug", "HELMFILE_DEBUG") || level == "debug"
	e.quiet = e.quiet || isSet("quiet", "HELMFILE_QUIET") || level == "warn" || level == "error"
	e.noColor = e.noColor || !e.forceColor && isSet("no-color", "HELMFILE_NO_COLOR")
}
