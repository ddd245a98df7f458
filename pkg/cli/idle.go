package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// idleFlags are the global flags that mean nothing to a command.
func idleFlags(command string) []string {
	selection := []string{
		"cluster", "selector", "include-needs", "include-transitive-needs", "skip-needs", "enforce-needs-are-installed", "changed-since",
	}
	switch command {
	case "diff", "apply", "sync", "destroy", "test", "rollback", "unhold":
		return nil
	case "claims list", "claims release":
		return selection[2:]
	case "health export", "import":
		return append(selection[2:], "branch")
	case "health test", "health eval", "health list", "repos", "print-env":
		return append(selection, "branch")
	case "version", "completion", "show":
		return slices.Concat(selection, overrideNames(), []string{"branch", "file", "env", "no-exec"})
	default:
		return []string{"branch"}
	}
}

// checkFlags keeps a flag from being ignored without a word.
func (e *environment) checkFlags(command *cobra.Command, _ []string) error {
	e.applyHelmfileFlags(command.Flags())
	name := strings.TrimPrefix(command.CommandPath(), command.Root().Name()+" ")
	idle := idleFlags(name)
	for _, flag := range idle {
		if command.Flags().Changed(flag) {
			e.warn(fmt.Sprintf("--%s has no effect on %s", flag, name))
		}
	}
	if slices.Contains(idle, "changed-since") {
		e.changedSince = ""
	}
	return e.checkForeign(command)
}

// readsNoState refuses the global flags that choose a state or a part of one.
func (e *environment) readsNoState(command *cobra.Command, _ []string) error {
	for _, name := range idleFlags("version") {
		if flag := command.InheritedFlags().Lookup(name); flag != nil && flag.Changed && name != "no-exec" {
			return fmt.Errorf("%s reads no state, so it does not take --%s; leave it out", command.Name(), name)
		}
	}
	return e.checkForeign(command)
}
