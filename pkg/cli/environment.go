package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/keelson/keelson/pkg/internal/app"
	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/redact"
	"github.com/keelson/keelson/pkg/internal/report"
	"github.com/keelson/keelson/pkg/internal/state"
)

// environment is what all commands share: the streams and the global flags.
type environment struct {
	stdin io.Reader
	// stdout and stderr hide secrets, and reports is stdout for what twins have masked. The raw streams
	// are only for text that is masked before it is encoded, or that --show-secrets asks for.
	stdout, stderr       *redact.Writer
	reports              *redact.Writer
	rawStdout, rawStderr io.Writer
	redactor             *redact.Redactor

	file, environment           string
	branch, changedSince        string
	selection                   state.Selection
	needs, transitiveNeeds      bool
	noColor, noExec, debug      bool
	concurrency                 natural
	quiet, forceColor, skipDeps bool
	noCache                     bool
	logLevel                    *choice
	overrides                   overrideFlags

	// started is set once the command line has been understood.
	started bool
	warned  sync.Map
}

func newEnvironment(stdin io.Reader, stdout, stderr io.Writer) *environment {
	redactor := redact.New()
	return &environment{
		stdin: stdin, redactor: redactor, reports: redactor.ReportWriter(stdout),
		stdout: redactor.Writer(stdout), stderr: redactor.Writer(stderr), rawStdout: stdout, rawStderr: stderr,
	}
}

func (e *environment) addFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVarP(&e.file, "file", "f", "", "state file, or its folder (default $KEELSON_FILE, else keelson.yaml or helmfile.yaml here)")
	flags.StringVarP(&e.environment, "env", "e", "", "environment, also spelt --environment (default $KEELSON_ENVIRONMENT)")
	flags.StringArrayVar(&e.selection.Clusters, "cluster", nil,
		"only this cluster, by name or by labels such as tier=test; repeat for more")
	flags.StringArrayVarP(&e.selection.Selectors, "selector", "l", nil,
		"only releases with these labels, such as name=loki or tier=db,name!=old; repeat for more")
	flags.StringVar(&e.changedSince, "changed-since", "",
		"only releases whose inputs differ from those at this git commit; REF... is the merge base with REF")
	flags.StringVar(&e.branch, "branch", "", "the branch that this run is for (default $KEELSON_BRANCH, else the CI system's, else git's)")
	flags.BoolVar(&e.needs, "include-needs", false, "also select what the selected releases need directly")
	flags.BoolVar(&e.transitiveNeeds, "include-transitive-needs", false, "also select what the selected releases need, directly or not")
	flags.BoolVar(&e.selection.NeedsInstalled, "enforce-needs-are-installed", false,
		"fail if a selected release needs one that has installed: false")
	flags.BoolVar(&e.noColor, "no-color", false, "print no colours (also $NO_COLOR)")
	flags.BoolVar(&e.noExec, "no-exec", false, "run no hook, postRenderer or exec of a template")
	flags.BoolVar(&e.debug, "debug", false, "log each request to stderr")
	flags.Var(&e.concurrency, "concurrency",
		"releases to load, render or roll out at once (default: a render for each core, and every write that is ready)")
	e.addHelmfileFlags(flags)
	e.overrides.add(flags)
	root.SetGlobalNormalizationFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		if name == "environment" {
			return "env"
		}
		return pflag.NormalizedName(name)
	})
}

// addNoCache is for the commands that can take the short way.
func (e *environment) addNoCache(command *cobra.Command) {
	command.Flags().BoolVar(&e.noCache, "no-cache", false, "render and compare every release in full, whatever its record proves")
}

// run turns a use of the app into a command's RunE.
func (e *environment) run(f func(command *cobra.Command, a *app.App, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		// An unset variable in `--env "$ENV"` must not widen a run to every environment.
		for _, name := range []string{"env", "file", "branch", "changed-since", "namespace", "kube-context", "kubeconfig", "chart"} {
			if flag := command.Flag(name); flag.Changed && flag.Value.String() == "" {
				return errors.New("--" + name + " is empty; give it a value, or leave the flag out")
			}
		}
		e.started = true
		a, err := e.app(command.Context())
		if err != nil {
			return err
		}
		a.ShowSecrets, _ = command.Flags().GetBool("show-secrets") // most commands lack the flag
		var cleanups []app.Cleanup
		a.Defer = func(cleanup app.Cleanup) { cleanups = append(cleanups, cleanup) }
		err = f(command, a, args)
		return cleanUp(command.Context(), cleanups, err)
	}
}

// cleanUp returns the command's error, together with those of the cleanups.
func cleanUp(ctx context.Context, cleanups []app.Cleanup, err error) error {
	cause := err
	if errors.Is(err, errChanges) {
		cause = nil
	}
	var problems errlist.List
	for _, cleanup := range cleanups {
		problems.Add(cleanup(ctx, cause))
	}
	if problems.Len() > 0 {
		return errlist.Join(cause, problems.Err())
	}
	return err
}

func (e *environment) app(ctx context.Context) (*app.App, error) {
	cache := os.Getenv("KEELSON_CACHE_HOME")
	if cache == "" {
		home, err := os.UserCacheDir()
		if err != nil {
			return nil, errors.New("there is no folder for the chart cache; set KEELSON_CACHE_HOME")
		}
		cache = filepath.Join(home, "keelson")
	}
	a := &app.App{
		File:         cmp.Or(e.file, os.Getenv("KEELSON_FILE"), os.Getenv("HELMFILE_FILE_PATH")),
		Environment:  cmp.Or(e.environment, os.Getenv("KEELSON_ENVIRONMENT"), os.Getenv("HELMFILE_ENVIRONMENT")),
		Branch:       cmp.Or(e.branch, os.Getenv("KEELSON_BRANCH")),
		BranchFlag:   e.branch != "",
		ChangedSince: e.changedSince,
		Selection:    e.selection,
		NoExec:       e.noExec,
		SkipDeps:     e.skipDeps,
		NoCache:      e.noCache,
		Concurrency:  int(e.concurrency),
		CacheDir:     cache,
		Mirror:       os.Getenv("KEELSON_CHART_MIRROR"),
		UserAgent:    "keelson/" + version(),
		Program:      buildOf(version()),
		Redactor:     e.redactor,
		Warn:         e.warn,
		Say:          func(line string) { fmt.Fprintln(e.stderr, report.Safe(line)) },
		Log:          e.captureLogs(),
	}
	if mirror, err := url.Parse(a.Mirror); err == nil {
		password, _ := mirror.User.Password()
		e.redactor.Add(password)
	}
	if e.transitiveNeeds {
		a.Selection.Needs = state.TransitiveNeeds
	} else if e.needs {
		a.Selection.Needs = state.DirectNeeds
	}
	err := e.overrides.apply(a)
	if err == nil && a.File == "-" {
		a.Text, err = readState(ctx, e.stdin)
	}
	return a, err
}
