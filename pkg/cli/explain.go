package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/app"
	"github.com/keelson/keelson/pkg/internal/redact"
	"github.com/keelson/keelson/pkg/internal/report"
)

// valueWidth is where a long value is cut in the table.
const valueWidth = 60

func newExplain(env *environment) *cobra.Command {
	var showSecrets bool
	command := &cobra.Command{
		Use:   "explain TARGET [KEY]",
		Short: "Show where each of a release's values comes from",
		Long: "Explain prints each value that the state gives a release, with its file and line, and what it overrides.\n" +
			"TARGET is name, namespace/name or cluster/namespace/name. With a KEY, the chart's defaults beneath it are shown too.",
		Example: "  keelson explain devops/gitea/gitea\n  keelson explain grafana persistence --env demo",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < 1 || len(args) > 2 {
				return errors.New("explain takes a release and at most one key, as in `keelson explain grafana persistence.size`")
			}
			return nil
		},
	}
	output := addOutput(command, formatText, formatJSON)
	command.Flags().BoolVar(&showSecrets, "show-secrets", false, "print secrets")
	command.RunE = env.run(func(command *cobra.Command, a *app.App, args []string) error {
		id, explained, err := a.Explain(command.Context(), args[0], strings.Join(args[1:], ""), showSecrets)
		switch {
		case err != nil:
			return err
		case output.value == formatJSON:
			return report.Encode(env.rawStdout, explained)
		case len(explained) == 0:
			fmt.Fprintf(env.stdout, "The state sets no values for %s; name a key to see the chart's defaults.\n", id)
			return nil
		}
		var rows [][]string
		for _, e := range explained {
			rows = append(rows, []string{e.Key, shorten(e.Value), from(e.Setting)})
			for _, overridden := range e.Overrides {
				rows = append(rows, []string{"  overrides", shorten(overridden.Value), from(overridden)})
			}
		}
		env.text(false).Table(env.results(showSecrets), []string{"KEY", "VALUE", "FROM"}, rows)
		return nil
	})
	return command
}

func from(setting app.Setting) string {
	if setting.Reference == "" {
		return setting.Source
	}
	return setting.Source + ", " + strings.Join(strings.Fields(setting.Reference), " ")
}

func shorten(value json.RawMessage) string {
	text := []rune(strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace(string(value)))
	switch {
	case string(text) == `"`+redact.Mask+`"`:
		return redact.Mask
	case len(text) > valueWidth:
		return string(text[:valueWidth-3]) + "..."
	default:
		return string(text)
	}
}
