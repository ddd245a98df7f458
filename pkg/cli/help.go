package cli

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// helpEntry matches a line of help that names a command or a flag, and then says what it does.
var helpEntry = regexp.MustCompile(`^( +-.*?  +|  [a-z-]+ +)(\S.*)$`)

// flagColumn is where the text about a flag starts on a terminal. A longer name gets a line of its own.
const flagColumn = 30

// fitHelp wraps the help on a terminal. There a command's help also leaves out the global flags that few runs need.
func (e *environment) fitHelp(root *cobra.Command) {
	whole := root.HelpFunc()
	root.SetHelpFunc(func(command *cobra.Command, args []string) {
		text := e.text(false)
		if text.Width == 0 {
			whole(command, args)
			return
		}
		if command.HasParent() {
			hideRareFlags(command)
		}
		about := command.Long
		if about == "" {
			about = command.Short
		}
		for paragraph := range strings.SplitSeq(about, "\n\n") {
			if !strings.Contains("\n"+paragraph, "\n ") { // an indented line is an example
				paragraph = strings.ReplaceAll(paragraph, "\n", " ")
			}
			for line := range strings.SplitSeq(paragraph+"\n", "\n") {
				text.Paragraph(e.stdout, "", line)
			}
		}
		for line := range strings.Lines(command.UsageString()) {
			e.printHelpLine(strings.TrimSuffix(line, "\n"))
		}
		if command.HasParent() {
			fmt.Fprintln(e.stdout, "\n`keelson --help` lists all global flags.")
		}
	})
}

func hideRareFlags(command *cobra.Command) {
	idle := idleFlags(strings.TrimPrefix(command.CommandPath(), command.Root().Name()+" "))
	command.InheritedFlags().VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = !slices.Contains([]string{"file", "env", "cluster", "selector"}, flag.Name) || slices.Contains(idle, flag.Name)
	})
}

func (e *environment) printHelpLine(line string) {
	entry := helpEntry.FindStringSubmatch(line)
	if entry == nil || strings.HasPrefix(line, "  keelson ") {
		fmt.Fprintln(e.stdout, line)
		return
	}
	label := entry[1]
	if name := strings.TrimRight(label, " "); strings.HasPrefix(strings.TrimSpace(name), "-") {
		if len(name)+2 > flagColumn {
			fmt.Fprintln(e.stdout, name)
			name = ""
		}
		label = fmt.Sprintf("%-*s", flagColumn, name)
	}
	e.text(false).Paragraph(e.stdout, label, entry[2])
}
