// Command sandbox runs real Kubernetes control planes and a chart repository on
// loopback, for Keelson's demo and end-to-end tests. See docs/sandbox.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/keelson/keelson/test/sandbox/internal/supervisor"
	"github.com/keelson/keelson/test/sandbox/internal/workdir"
)

const usage = `usage:
  sandbox up    --dir DIR [--clusters A,B] [--charts DIR] [--age-key FILE]   start, and leave running
  sandbox serve --dir DIR [--clusters A,B] [--charts DIR] [--age-key FILE]   run until stdin closes
  sandbox down  --dir DIR                                                    stop`

const defaultClusters = "infra-test,development,demo,production,devops"

const (
	exitFailed = 1
	exitUsage  = 3
	// exitBusy tells `up` that another supervisor won the race for the directory.
	exitBusy = 4
)

func main() {
	os.Exit(run(os.Args[1:]))
}

func run(args []string) int {
	command, options, err := parse(args)
	if errors.Is(err, flag.ErrHelp) {
		fmt.Println(usage)
		return 0
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "sandbox: %v\n%s\n", err, usage)
		return exitUsage
	}

	// SIGPIPE would otherwise end the process, with no clean-up, when whoever
	// reads its output has gone.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()

	switch command {
	case "up":
		err = up(ctx, options.Dir, args[1:])
	case "down":
		err = down(ctx, options.Dir)
	case "serve":
		err = serve(ctx, options)
	case detachedCommand:
		err = serveDetached(ctx, options)
	}
	switch {
	case err == nil:
		return 0
	case command == detachedCommand && errors.Is(err, workdir.ErrBusy):
		return exitBusy
	default:
		fmt.Fprintf(os.Stderr, "sandbox: %v\n", err)
		return exitFailed
	}
}

func parse(args []string) (command string, options supervisor.Options, err error) {
	if len(args) == 0 {
		return "", options, errors.New("no command given")
	}
	command = args[0]
	flags := flag.NewFlagSet(command, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	dir := flags.String("dir", "", "")
	clusters := defaultClusters
	switch command {
	case "up", "serve", detachedCommand:
		flags.StringVar(&clusters, "clusters", clusters, "")
		flags.StringVar(&options.Charts, "charts", "", "")
		flags.StringVar(&options.AgeKey, "age-key", "", "")
	case "down":
	case "help", "-h", "--help":
		return "", options, flag.ErrHelp
	default:
		return "", options, fmt.Errorf("unknown command %q", command)
	}
	if err := flags.Parse(args[1:]); err != nil {
		return "", options, err
	}
	if flags.NArg() > 0 {
		return "", options, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	if *dir == "" {
		return "", options, errors.New("--dir is required")
	}
	options.Dir, err = workdir.At(*dir)
	if err != nil {
		return "", options, err
	}
	options.Clusters = strings.Split(clusters, ",")
	return command, options, options.Validate()
}
