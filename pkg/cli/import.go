package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/app"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/report"
)

func newImport(env *environment) *cobra.Command {
	var options app.ImportOptions
	command := &cobra.Command{
		Use:   "import",
		Short: "Add Helm releases that are on the clusters to the state",
		Long: "Import declares the Helm releases that the state does not have yet, in a new file that the state includes.\n" +
			"It selects them by the labels name, namespace and chart. It replaces no file, and changes no cluster.\n\n" +
			"Their values are encrypted to the age recipients of --age or .sops.yaml.",
		Example: "  keelson import -l name=ingress-nginx\n  keelson import --env production --namespace monitoring --age \"$RECIPIENT\"",
		Args: func(command *cobra.Command, args []string) error {
			return cmp.Or(noArgs(command, args), checkImportFlags(command, options))
		},
	}
	addImportFlags(command, &options)
	command.RunE = env.run(func(command *cobra.Command, a *app.App, _ []string) error {
		result, err := a.Import(command.Context(), options)
		if err != nil {
			return err
		}
		if len(result.Releases) == 0 {
			fmt.Fprintf(env.stdout, "There is nothing to import: the state has the %s already.\n",
				model.Count(result.Declared, "matching release"))
			return nil
		}
		var rows [][]string
		for _, release := range result.Releases {
			rows = append(rows, []string{release.ID.Cluster, release.ID.Release(), release.Chart, release.Version})
		}
		env.table(rows, "CLUSTER", "RELEASE", "CHART", "VERSION")
		fmt.Fprintln(env.stdout)
		env.printPaths("Wrote", result.Written)
		env.printPaths("Changed", result.Changed)
		env.printRemaining(options, result.Remaining)
		fmt.Fprintln(env.stdout, "\nNext: `keelson diff` should show no change to them. Look into any that it shows before you apply.")
		return nil
	})
	return command
}

func addImportFlags(command *cobra.Command, options *app.ImportOptions) {
	flags := command.Flags()
	flags.StringSliceVarP(&options.Namespaces, "namespace", "n", nil, "only releases in this namespace; repeat for more")
	flags.StringSliceVar(&options.Age, "age", nil, "age public key to encrypt values to; repeat for more (default: those of .sops.yaml)")
	flags.BoolVar(&options.ShowSecrets, "show-secrets", false, "write the values to plain files, passwords and all")
}

func checkImportFlags(command *cobra.Command, options app.ImportOptions) error {
	changed := command.Flags().Changed
	// An unset variable must not widen the run, or change where the values go.
	for flag, given := range map[string][]string{"namespace": options.Namespaces, "age": options.Age} {
		if changed(flag) && (len(given) == 0 || slices.Contains(given, "")) {
			return fmt.Errorf("--%s is empty; give it a value, or leave the flag out", flag)
		}
	}
	if changed("age") && options.ShowSecrets {
		return errors.New("--age encrypts the values and --show-secrets writes them plain; choose one")
	}
	return nil
}

func (e *environment) printPaths(verb string, paths []string) {
	for _, path := range paths {
		fmt.Fprintln(e.stdout, verb, report.Safe(path))
	}
}

func (e *environment) printRemaining(options app.ImportOptions, steps []string) {
	if options.ShowSecrets {
		e.warn("the files under values/ are plain and may hold passwords; encrypt those before you commit")
	}
	if len(steps) > 0 {
		fmt.Fprintln(e.stdout, "\nThe state cannot be applied until you finish it:")
	}
	for _, step := range steps {
		fmt.Fprintln(e.stdout, "-", strings.ReplaceAll(step, "\n", "\n  "))
	}
}
