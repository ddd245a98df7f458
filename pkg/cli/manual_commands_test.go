package cli

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func nameOf(command *cobra.Command) string {
	return strings.TrimSpace(strings.TrimPrefix(command.CommandPath(), "keelson"))
}

func TestTheReferenceHasEveryCommand(t *testing.T) {
	var code, documented []string
	for _, command := range allCommands() {
		if !command.HasSubCommands() {
			code = append(code, nameOf(command))
		}
	}
	words := regexp.MustCompile(`^[a-z -]*[a-z]`)
	for _, r := range rows(t, "commands.md", "Command") {
		for _, span := range spans(r.cells[0]) {
			documented = append(documented, words.FindString(span))
		}
	}
	agree(t, "the commands of docs/reference/commands.md", code, documented)
}

var flagName = regexp.MustCompile(`(?:^|[ \[])(--?[a-z][a-zA-Z-]*)`)

// commandsOf returns the commands that a row of flags is for. Those of "keelson" are global.
func commandsOf(r row) []string {
	if r.header[1] != "Commands" || r.cells[1] == "all" {
		return []string{"keelson"}
	}
	return spans(r.cells[1])
}

func TestTheReferenceHasEveryFlagOfEveryCommand(t *testing.T) {
	var documented []string
	described := map[string]string{}
	for _, r := range slices.Concat(rows(t, "commands.md", "Flag"), rows(t, "helmfile.md", "Flag")) {
		for _, flag := range flagName.FindAllStringSubmatch(strings.Join(spans(r.cells[0]), " "), -1) {
			for _, command := range commandsOf(r) {
				documented = append(documented, command+" "+flag[1])
				described[command+" "+flag[1]] = strings.Join(r.cells[1:], " ")
			}
		}
	}
	code := []string{"keelson --environment"} // another spelling, and no flag of its own
	for _, command := range allCommands() {
		prefix := nameOf(command) + " "
		if !command.HasParent() {
			prefix = "keelson "
		}
		command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			code = append(code, prefix+"--"+flag.Name)
			if flag.Shorthand != "" {
				code = append(code, prefix+"-"+flag.Shorthand)
			}
			if c, ok := flag.Value.(*choice); ok {
				named := slices.DeleteFunc(spans(described[prefix+"--"+flag.Name]), func(span string) bool {
					return span[0] == '-' ||
						slices.ContainsFunc(allCommands(), func(other *cobra.Command) bool { return nameOf(other) == span })
				})
				agree(t, "the values of "+prefix+"--"+flag.Name, c.allowed, named)
			}
		})
	}
	agree(t, "the flags of docs/reference/commands.md and docs/reference/helmfile.md", code, documented)
}

func TestTheManualsProseNamesOnlyCommandsAndFlagsThatExist(t *testing.T) {
	commands := allCommands()
	for path, text := range manual(t) {
		for line := range strings.Lines(text) {
			// These rows name flags of Helm, which Helmfile's keys args and templateArgs can hold.
			if strings.HasPrefix(line, "|") && regexp.MustCompile("`(args|templateArgs)`").MatchString(line) {
				continue
			}
			for _, span := range spans(line) {
				checkSpan(t, commands, path, span)
			}
		}
	}
}

// checkSpan checks a text in backticks, if it starts with keelson, with one of its commands, or with a flag.
func checkSpan(t *testing.T, commands []*cobra.Command, path, span string) {
	t.Helper()
	root := commands[0]
	rest, namesKeelson := strings.CutPrefix(span, "keelson ")
	command, left, err := root.Find(strings.Fields(rest))
	if namesKeelson && command.HasSubCommands() && len(left) > 0 && regexp.MustCompile(`^[a-z]`).MatchString(left[0]) {
		t.Errorf("%s: `%s` names no command", path, span)
	}
	candidates := []*cobra.Command{command}
	if strings.HasPrefix(span, "--") {
		candidates = commands
	} else if err != nil || command == root {
		return
	}
	for _, flag := range flagName.FindAllStringSubmatch(span, -1) {
		name, long := strings.CutPrefix(flag[1], "--")
		hasFlag := func(c *cobra.Command) bool { return name == "help" || c.Flag(name) != nil }
		if long && !slices.ContainsFunc(candidates, hasFlag) {
			t.Errorf("%s: `%s` has the flag --%s, which does not exist; put another program's name before its flags", path, span, name)
		}
	}
}
