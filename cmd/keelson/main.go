// Command keelson installs the platform layer of many Kubernetes clusters from one state file.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/keelson/keelson/pkg/cli"
)

// interruption is the cause of a run's end by a signal.
type interruption struct{ signal syscall.Signal }

func (interruption) Error() string { return "interrupted" }

func (i interruption) exitCode() int { return 128 + int(i.signal) }

func main() {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM)
	go func() {
		cancel(interruption{(<-signals).(syscall.Signal)})
		fmt.Fprintln(os.Stderr, "\nStopping cleanly; a second signal stops at once.")
		os.Exit(interruption{(<-signals).(syscall.Signal)}.exitCode())
	}()
	code := cli.Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
	if stop, ok := errors.AsType[interruption](context.Cause(ctx)); ok {
		code = stop.exitCode()
	}
	os.Exit(code)
}
