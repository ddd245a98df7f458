package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/keelson/keelson/pkg/internal/app"
)

// candidates are the words that a flag or an argument can be.
type candidates func(names app.Names, typed string) []string

// addCompletions teaches the shell the state's names. It is called once every command is there.
func (e *environment) addCompletions(root *cobra.Command) {
	register := func(command *cobra.Command, flag string, complete cobra.CompletionFunc) {
		_ = command.RegisterFlagCompletionFunc(flag, complete) // the flag exists, and has no other
	}
	register(root, "env", e.complete(environmentNames, func(a *app.App) {
		a.Environment, a.Selection.Clusters, a.Selection.Selectors = "", nil, nil
	}))
	register(root, "cluster", e.complete(clusterNames, func(a *app.App) { a.Selection.Clusters, a.Selection.Selectors = nil, nil }))
	register(root, "selector", commaSeparated(e.complete(releaseLabels, func(a *app.App) { a.Selection.Selectors = nil })))
	selected := func(*app.App) {}
	for _, command := range root.Commands() {
		command.Flags().VisitAll(func(flag *pflag.Flag) {
			if _, isConsent := flag.Value.(consent); flag.Name == "prune" {
				register(command, flag.Name, commaSeparated(e.complete(namespacePatterns, selected)))
			} else if isConsent {
				register(command, flag.Name, commaSeparated(e.complete(targetIDs, selected)))
			}
		})
		switch {
		case command.Name() == "explain":
			command.ValidArgsFunction = firstArgument(e.complete(targetNames, selected))
		case command.Use == command.Name() && !command.HasSubCommands():
			command.ValidArgsFunction = cobra.NoFileCompletions
		}
	}
}

// complete offers the words that start as typed. widen drops the flags that must not narrow them.
func (e *environment) complete(words candidates, widen func(*app.App)) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		e.stdin = strings.NewReader("") // the terminal's input is the shell's
		a, err := e.app(command.Context())
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		widen(a)
		names, _ := a.Names(command.Context()) // a prompt is no place for an error, and the command will report it
		offered := slices.DeleteFunc(words(names, typed), func(word string) bool {
			return word == "" || !strings.HasPrefix(word, typed) || strings.ContainsFunc(word, unsafeOnPrompt)
		})
		slices.Sort(offered)
		directive := cobra.ShellCompDirectiveNoFileComp
		if slices.ContainsFunc(offered, func(word string) bool { return strings.HasSuffix(word, "=") }) {
			directive |= cobra.ShellCompDirectiveNoSpace
		}
		return slices.Compact(offered), directive
	}
}

// commaSeparated completes the last item of a list.
func commaSeparated(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		start := strings.LastIndex(typed, ",") + 1
		words, directive := complete(command, args, typed[start:])
		for i := range words {
			words[i] = typed[:start] + words[i]
		}
		return words, directive
	}
}

func firstArgument(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(command, args, typed)
	}
}

// unsafeOnPrompt keeps a state that is not trusted from putting escape codes or shell syntax there.
func unsafeOnPrompt(r rune) bool { return r <= ' ' || strings.ContainsRune("$`\x7f", r) }

func environmentNames(names app.Names, _ string) []string { return names.Environments }

func clusterNames(names app.Names, typed string) (words []string) {
	for _, cluster := range names.Clusters {
		words = append(words, cluster.Name)
		if typed != "" {
			words = append(words, labelTerms(cluster.Labels, typed)...)
		}
	}
	return words
}

func releaseLabels(names app.Names, typed string) (words []string) {
	for _, target := range names.Targets {
		words = append(words, labelTerms(target.Labels, typed)...)
	}
	return words
}

// labelTerms offers the keys, and their values once a key has been typed.
func labelTerms(labels map[string]string, typed string) (terms []string) {
	for key, value := range labels {
		switch {
		case value == "":
		case strings.Contains(typed, "!"):
			terms = append(terms, key+"!="+value)
		case strings.Contains(typed, "="):
			terms = append(terms, key+"="+value)
		default:
			terms = append(terms, key+"=")
		}
	}
	return terms
}

func targetIDs(names app.Names, _ string) (words []string) {
	for _, target := range names.Targets {
		words = append(words, target.ID.String())
	}
	return words
}

// targetNames offers the longer spellings only once something is typed, to keep the first list short.
func targetNames(names app.Names, typed string) (words []string) {
	for _, target := range names.Targets {
		words = append(words, target.ID.Name)
		if typed != "" {
			words = append(words, target.ID.Namespace+"/"+target.ID.Name, target.ID.String())
		}
	}
	return words
}

// namespacePatterns are for releases that the state no longer declares, which only a cluster can name.
func namespacePatterns(names app.Names, _ string) (words []string) {
	for _, target := range names.Targets {
		id := target.ID
		id.Name = "*"
		words = append(words, id.String())
	}
	return words
}
