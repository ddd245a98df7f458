package cli

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// invocation finds Keelson's arguments in a line of shell, up to a pipe or a redirection.
var invocation = regexp.MustCompile(`(?:^|[ (])keelson ([^|>)]*)`)

var shellWord = regexp.MustCompile(`(?:'[^']*'|"[^"]*"|\S)+`)

// parseExample goes as far as cobra does before it runs a command, and returns the command's path.
func parseExample(arguments string) (string, error) {
	words := shellWord.FindAllString(arguments, -1)
	for i, word := range words {
		words[i] = strings.NewReplacer(`'`, "", `"`, "").Replace(word)
	}
	command, rest, err := newRoot(newEnvironment(nil, io.Discard, io.Discard)).Find(words)
	if err == nil {
		err = command.ParseFlags(rest)
	}
	if err == nil {
		err = command.ValidateArgs(command.Flags().Args())
	}
	if err == nil {
		err = command.ValidateFlagGroups()
	}
	return command.CommandPath(), err
}

// allCommands returns the root, and then every command beneath it.
func allCommands() []*cobra.Command {
	commands := []*cobra.Command{newRoot(newEnvironment(nil, io.Discard, io.Discard))}
	for i := 0; i < len(commands); i++ {
		commands = append(commands, commands[i].Commands()...)
	}
	return slices.DeleteFunc(commands, func(command *cobra.Command) bool { return command.Hidden }) // those only refuse
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	for _, command := range allCommands() {
		run(t, append(strings.Fields(command.CommandPath())[1:], "--help"), exitDone, "Examples:\n"+command.Example)
		shown := false
		for line := range strings.Lines(command.Example) {
			match := invocation.FindStringSubmatch(line)
			if match == nil {
				t.Errorf("%q does not run keelson", line)
				continue
			}
			path, err := parseExample(match[1])
			if err != nil {
				t.Errorf("%q: %v", line, err)
			}
			shown = shown || strings.HasPrefix(path+" ", command.CommandPath()+" ")
		}
		if !shown {
			t.Errorf("%s has no example of its own", command.CommandPath())
		}
	}
}
