// Package cli is Keelson's command line.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/keelson/keelson/pkg/internal/app"
	"github.com/keelson/keelson/pkg/internal/state"
	"github.com/keelson/keelson/pkg/internal/suggest"
)

// Exit codes, which are Helmfile's.
const (
	exitDone    = 0
	exitError   = 1
	exitChanges = 2
	exitUsage   = 3
)

// errChanges ends a command that found changes, with --detailed-exitcode.
var errChanges = errors.New("there are changes")

// Run runs one command, given without the program's name, and returns its exit code.
// Cancelling the context stops it cleanly. Run redirects the process's standard logger and
// klog, since libraries would otherwise print past the filter that hides secrets.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	results := &checkedWriter{out: stdout}
	env := newEnvironment(stdin, results, stderr)
	defer env.flush()
	root := newRoot(env)
	root.SetArgs(append([]string{}, args...)) // cobra reads os.Args in place of nil
	command, err := root.ExecuteContextC(ctx)
	_ = env.stdout.Flush() // results has the error
	if lost := results.failure.Load(); lost != nil && (err == nil || errors.Is(err, errChanges)) {
		env.started, err = true, fmt.Errorf("the output is incomplete: %w", *lost)
	}
	if err == nil {
		return exitDone
	}
	if errors.Is(err, errChanges) {
		return exitChanges
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		err = context.Cause(ctx)
	}
	if env.overrides.allows(err) {
		env.warn(err.Error())
		return exitDone
	}
	env.messages().Message(env.stderr, "error", err.Error())
	_, usage := errors.AsType[*app.UsageError](err)
	_, noMatch := errors.AsType[*state.NoMatchError](err)
	switch {
	case !env.started:
		fmt.Fprintf(env.stderr, "Run '%s --help' for usage.\n", command.CommandPath())
		return exitUsage
	case usage || noMatch:
		return exitUsage
	default:
		return exitError
	}
}

// checkedWriter remembers a failed write, so that a full disk does not pass for a short result.
type checkedWriter struct {
	out     io.Writer
	failure atomic.Pointer[error]
}

func (w *checkedWriter) Write(p []byte) (int, error) {
	n, err := w.out.Write(p)
	if err != nil {
		w.failure.CompareAndSwap(nil, &err)
	}
	return n, err
}

func newRoot(env *environment) *cobra.Command {
	root := &cobra.Command{
		Use:   "keelson",
		Short: "Install the platform layer of many Kubernetes clusters from one state file",
		Long: "Keelson installs Helm releases on many Kubernetes clusters from one state file.\n" +
			"Its diff is computed against the live cluster, and apply writes what the diff showed.",
		Example:           "  keelson diff --env infra-test\n  keelson apply --env infra-test",
		Version:           version(),
		PersistentPreRunE: env.checkFlags,
		SilenceUsage:      true,
		SilenceErrors:     true,
	}
	root.SetIn(env.stdin)
	root.SetOut(env.stdout)
	root.SetErr(env.stderr)
	root.SetFlagErrorFunc(suggestFlag)
	env.addFlags(root)
	root.AddGroup(&cobra.Group{ID: "clusters", Title: "Work on clusters:"}, &cobra.Group{ID: "state", Title: "Work on the state:"})
	for _, command := range []*cobra.Command{
		newDiff(env), newShow(env), newApply(env), newSync(env), newDestroy(env),
		newRollback(env), newHold(env), newUnhold(env), newHistory(env), newStatus(env), newDoctor(env), newClaims(env), newTest(env),
	} {
		command.GroupID = "clusters"
		root.AddCommand(command)
	}
	for _, command := range []*cobra.Command{
		newList(env), newTemplate(env), newValidate(env), newExplain(env), newGraph(env), newLint(env),
		newDeps(env), newOutdated(env), newFetch(env), newRepos(env), newBuild(env), newWriteValues(env),
		newHealth(env), newShowDAG(env), newPrintEnv(env),
	} {
		command.GroupID = "state"
		root.AddCommand(command)
	}
	root.AddCommand(newInit(env), newImport(env), newSchema(env), newVersion(env), newCompletion(env))
	env.overrides.addValues(root)
	env.addCompletions(root)
	env.addForeign(root)
	env.fitHelp(root)
	return root
}

func suggestFlag(command *cobra.Command, err error) error {
	name, unknown := strings.CutPrefix(err.Error(), "unknown flag: ")
	if !unknown {
		return err
	}
	var known []string
	command.Flags().VisitAll(func(flag *pflag.Flag) { known = append(known, "--"+flag.Name) })
	if hint := suggest.Hint(name, known); strings.HasPrefix(hint, "did you mean") {
		return fmt.Errorf("%w; %s", err, hint)
	}
	return err
}

// noArgs also catches `--allow-delete PATTERN`, which would otherwise consent for every target.
func noArgs(command *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return nil
	case strings.ContainsAny(args[0], "/*"):
		return fmt.Errorf("%s takes no argument, but got %q; a consent flag is narrowed with =, as in --allow-delete='%s'",
			command.Name(), args[0], args[0])
	default:
		return fmt.Errorf("%s takes no argument, but got %q; select a release with -l name=%s, or an environment with --env",
			command.Name(), args[0], args[0])
	}
}

// noSubcommand refuses a misspelt subcommand, for which cobra would print help and exit 0.
func noSubcommand(command *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, sub := range command.Commands() {
		names = append(names, sub.Name())
	}
	return fmt.Errorf("unknown command %q for %q; %s", args[0], command.CommandPath(), suggest.Hint(args[0], names))
}
