package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// newCompletion stands in for cobra's own, which exits 0 for a shell that it does not know.
func newCompletion(env *environment) *cobra.Command {
	var bare bool
	command := &cobra.Command{
		Use:       "completion bash|zsh|fish|powershell",
		Short:     "Print a shell's completion script",
		Example:   "  source <(keelson completion bash)\n  keelson completion zsh > \"${fpath[1]}/_keelson\"",
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		Args: func(command *cobra.Command, args []string) error {
			if len(args) != 1 || !slices.Contains(command.ValidArgs, args[0]) {
				return errors.New("completion takes one shell; choose from " + strings.Join(command.ValidArgs, ", "))
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			env.started = true
			switch root := command.Root(); args[0] {
			case "bash":
				return root.GenBashCompletionV2(env.stdout, !bare)
			case "zsh":
				if bare {
					return root.GenZshCompletionNoDesc(env.stdout)
				}
				return root.GenZshCompletion(env.stdout)
			case "fish":
				return root.GenFishCompletion(env.stdout, !bare)
			default:
				if bare {
					return root.GenPowerShellCompletion(env.stdout)
				}
				return root.GenPowerShellCompletionWithDesc(env.stdout)
			}
		},
	}
	command.Flags().BoolVar(&bare, "no-descriptions", false, "complete names without their descriptions")
	return command
}
