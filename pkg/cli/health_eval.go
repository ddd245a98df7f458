package cli

import (
	"cmp"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/health"
	"github.com/keelson/keelson/pkg/internal/app"
	"github.com/keelson/keelson/pkg/internal/report"
)

// evalVerdict is the JSON for one object. Both fields are empty if it is not gated.
type evalVerdict struct {
	Status  health.Status `json:"status"`
	Message string        `json:"message"`
}

// evalEntry is the JSON for one of several objects.
type evalEntry struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Namespace  string `json:"namespace"`
	Name       string `json:"name"`
	evalVerdict
}

func newHealthEval(env *environment) *cobra.Command {
	command := &cobra.Command{
		Use:   "eval FILE|-",
		Short: "Print the health of the objects in a file",
		Long: "Eval judges each object of a YAML or JSON file, or of standard input, and exits 0 whatever the verdict.\n" +
			"Without --bundle it uses the state's bundles, or else the shipped ones.",
		Example: "  keelson health eval bucket.yaml --bundle crossplane --output json\n" +
			"  kubectl get deployments -o yaml | keelson health eval -",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("eval takes one file, or - for standard input")
			}
			return nil
		},
	}
	var choice bundleChoice
	choice.addOpenLibs(command)
	command.Flags().StringArrayVar(&choice.names, "bundle", nil, "a shipped bundle's name, or a folder; repeat for more")
	_ = command.RegisterFlagCompletionFunc("bundle", completeBundles) // the flag exists
	output := addOutput(command, formatText, formatJSON)
	command.RunE = env.run(func(command *cobra.Command, a *app.App, args []string) error {
		ctx := command.Context()
		loaded, err := choice.load(ctx, a)
		if err != nil {
			return err
		}
		checker, err := health.NewChecker(loaded...)
		if err != nil {
			return err
		}
		input, err := readEvalInput(ctx, args[0], env.stdin)
		if err != nil {
			return err
		}
		entries, rows := []evalEntry{}, [][]string{}
		for _, u := range input.objects {
			result := checker.Check(ctx, u.Object)
			if ctx.Err() != nil {
				return ctx.Err()
			}
			verdict := evalVerdict{result.Status, result.Message}
			entries = append(entries, evalEntry{u.GetAPIVersion(), u.GetKind(), u.GetNamespace(), u.GetName(), verdict})
			status := cmp.Or(string(result.Status), "not gated")
			message := strings.Join(strings.Fields(result.Message), " ")
			rows = append(rows, []string{u.GetKind(), u.GetNamespace(), u.GetName(), status, string(result.By), message})
		}
		switch {
		case output.value == formatText:
			env.table(rows, "KIND", "NAMESPACE", "NAME", "HEALTH", "BY", "MESSAGE")
			return nil
		case len(entries) == 1 && !input.hasList:
			return report.Encode(env.rawStdout, entries[0].evalVerdict)
		default:
			return report.Encode(env.rawStdout, entries)
		}
	})
	return command
}
