package cli

import (
	"encoding/json"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// The compatibility test adds this file to the released source, since --help leaves out hidden
// flags. The program then prints its commands and their flags as JSON, and does nothing else.
func init() {
	type listedFlag struct {
		Name, Shorthand, Type string
		NeedsValue            bool
	}
	manual, err := os.ReadFile("docs/commands.md")
	if err != nil {
		panic(err)
	}
	listed := map[string][]listedFlag{}
	commands := []*cobra.Command{newRoot(newEnvironment(nil, io.Discard, io.Discard))}
	for i := 0; i < len(commands); i++ {
		command := commands[i]
		commands = append(commands, command.Commands()...)
		path := strings.TrimSpace(strings.TrimPrefix(command.CommandPath(), "keelson"))
		command.InitDefaultVersionFlag()
		command.Flags().AddFlagSet(command.LocalFlags())
		command.Flags().AddFlagSet(command.InheritedFlags())
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			listed[path] = append(listed[path], listedFlag{flag.Name, flag.Shorthand, flag.Value.Type(), flag.NoOptDefVal == ""})
		})
		// A flag's other spellings cannot be listed, so each flag that the manual names is looked up.
		for _, match := range regexp.MustCompile(`--([a-z-]+)`).FindAllStringSubmatch(string(manual), -1) {
			if flag := command.Flags().Lookup(match[1]); flag != nil && flag.Name != match[1] {
				listed[path] = append(listed[path], listedFlag{match[1], "", flag.Value.Type(), flag.NoOptDefVal == ""})
			}
		}
	}
	if err := json.NewEncoder(os.Stdout).Encode(listed); err != nil {
		panic(err)
	}
	os.Exit(0)
}
