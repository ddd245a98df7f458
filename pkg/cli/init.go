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

func newInit(env *environment) *cobra.Command {
	var options app.InitOptions
	command := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Start a state, with a sample or with the releases that are on a cluster",
		Long: "Init writes a small working state. It replaces no file, and changes no cluster.\n\n" +
			"With --from-cluster the state declares the Helm releases that are already there. Their values are\n" +
			"encrypted to the age recipients of --age or .sops.yaml. With neither they are not written,\n" +
			"and those releases cannot be applied until they are.",
		Example: "  keelson init platform\n" +
			"  keelson init --from-cluster --context staging --context production --age \"$RECIPIENT\"\n" +
			"  keelson init --from-cluster --namespace monitoring --show-secrets",
		PersistentPreRunE: env.readsNoState,
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		Args: func(command *cobra.Command, args []string) error {
			if len(args) > 1 {
				return errors.New("init takes at most one folder; repeat --context, --namespace or --age for each value")
			}
			return checkInitFlags(command, options)
		},
	}
	flags := command.Flags()
	flags.StringVar(&options.Name, "name", "", "the state's name, which marks its releases (default: the folder's)")
	flags.StringArrayVar(&options.Contexts, "context", nil, "kubeconfig context of a cluster; repeat for more (default: the current one)")
	flags.BoolVar(&options.FromCluster, "from-cluster", false, "declare the Helm releases that are on the clusters")
	flags.StringSliceVarP(&options.Namespaces, "namespace", "n", nil, "only releases in this namespace; repeat for more")
	flags.StringSliceVar(&options.Age, "age", nil,
		"age public key to encrypt the values to; repeat for more (default: those of .sops.yaml)")
	flags.BoolVar(&options.ShowSecrets, "show-secrets", false, "write the values to plain files, passwords and all")
	command.RunE = env.run(func(command *cobra.Command, a *app.App, args []string) error {
		options.Dir = cmp.Or(strings.Join(args, ""), ".")
		result, err := a.Init(command.Context(), options)
		if err == nil {
			env.printInitialized(options, result)
		}
		return err
	})
	return command
}

func checkInitFlags(command *cobra.Command, options app.InitOptions) error {
	changed := command.Flags().Changed
	if changed("cluster") || changed("kube-context") {
		return errors.New("there is no state yet to choose a cluster from; name a kubeconfig context with --context")
	}
	if changed("kubeconfig") {
		return errors.New("the new state will use the usual kubeconfig, so init does too; set KUBECONFIG in place of --kubeconfig")
	}
	for _, flag := range []string{"namespace", "age", "show-secrets"} {
		if changed(flag) && !options.FromCluster {
			return fmt.Errorf("--%s applies only to releases that are read from a cluster; add --from-cluster", flag)
		}
	}
	// An unset variable must not widen the run, or change where the values go.
	for flag, given := range map[string][]string{"context": options.Contexts, "namespace": options.Namespaces, "age": options.Age} {
		if changed(flag) && (len(given) == 0 || slices.Contains(given, "")) {
			return fmt.Errorf("--%s is empty; give it a value, or leave the flag out", flag)
		}
	}
	if changed("age") && options.ShowSecrets {
		return errors.New("--age encrypts the values and --show-secrets writes them plain; choose one")
	}
	return nil
}

func (e *environment) printInitialized(options app.InitOptions, result app.Initialized) {
	for _, file := range result.Files {
		fmt.Fprintln(e.stdout, "Wrote", report.Safe(file))
	}
	for _, cluster := range result.Clusters {
		fmt.Fprintf(e.stdout, "Cluster %s is the context %q.\n", cluster.Name, cluster.Context)
	}
	if options.ShowSecrets {
		e.warn("the files under values/ are plain and may hold passwords; encrypt those before you commit")
	}
	if len(result.Remaining) > 0 {
		fmt.Fprintln(e.stdout, "\nThe state cannot be applied until you finish it:")
	}
	for _, step := range result.Remaining {
		fmt.Fprintln(e.stdout, "-", strings.ReplaceAll(step, "\n", "\n  "))
	}
	next := "keelson diff"
	if options.Dir != "." {
		next += " -f " + model.ShellWord(options.Dir)
	}
	if options.FromCluster {
		fmt.Fprintf(e.stdout, "\nNext: `%s` should show no change. Look into any that it shows before you apply.\n", next)
	} else {
		fmt.Fprintf(e.stdout, "\nNext: `%s` shows what apply would install.\n", next)
	}
}
