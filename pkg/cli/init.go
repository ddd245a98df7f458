package cli

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/keelson/keelson/pkg/internal/app"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/starter"
)

// released is a version that `go install` can fetch.
var released = regexp.MustCompile(`^v\d+\.\d+\.\d+$`)

func newInit(env *environment) *cobra.Command {
	var options app.InitOptions
	command := &cobra.Command{
		Use:   "init [DIR]",
		Short: "Start a state, with a sample or with the releases that are on a cluster",
		Long: "Init writes a small working state. It replaces no file, and changes no cluster.\n" +
			"Several contexts become environments, in the order given, so name the test cluster first.\n\n" +
			"With --from-cluster the state declares the Helm releases that are already there. Their values are\n" +
			"encrypted to the age recipients of --age or .sops.yaml. With neither they are not written,\n" +
			"and those releases cannot be applied until they are.",
		Example: "  keelson init platform\n" +
			"  keelson init --context test --context production --age \"$RECIPIENT\" --ci github\n" +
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
	ci := &choice{allowed: starter.CISystems()}
	flags.Var(ci, "ci", "also write the pipeline for this CI system")
	_ = command.RegisterFlagCompletionFunc("ci", cobra.FixedCompletions(ci.allowed, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	addImportFlags(command, &options.ImportOptions)
	command.RunE = env.run(func(command *cobra.Command, a *app.App, args []string) error {
		options.CI = ci.value
		if released.MatchString(version()) {
			options.Version = version()
		}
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
	for _, flag := range []string{"namespace", "show-secrets"} {
		if changed(flag) && !options.FromCluster {
			return fmt.Errorf("--%s applies only to releases that are read from a cluster; add --from-cluster", flag)
		}
	}
	if slices.Contains(options.Contexts, "") {
		return errors.New("--context is empty; give it a value, or leave the flag out")
	}
	return checkImportFlags(command, options.ImportOptions)
}

func (e *environment) printInitialized(options app.InitOptions, result app.Initialized) {
	e.printPaths("Wrote", result.Files)
	for _, cluster := range result.Clusters {
		fmt.Fprintf(e.stdout, "Cluster %s is the context %q.\n", cluster.Name, cluster.Context)
	}
	for _, note := range result.Notes {
		fmt.Fprintln(e.stdout, note)
	}
	e.printRemaining(options.ImportOptions, result.Remaining)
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
