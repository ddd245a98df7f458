package main

import (
	"context"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/keelson/keelson/test/sandbox/internal/supervisor"
)

// detachedCommand is how `up` starts the supervisor. It is not for people.
const detachedCommand = "serve-detached"

const readyLine = "ready\n"

// serve runs a sandbox for as long as stdin is open, so that it cannot outlive
// the test that started it.
func serve(ctx context.Context, options supervisor.Options) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		cancel()
	}()
	return supervisor.Run(ctx, options, os.Stderr, func() error {
		_, err := io.WriteString(os.Stdout, readyLine)
		return err
	})
}

// serveDetached is like serve until `up` acknowledges the ready line with one
// byte. So an `up` that is interrupted, even by SIGKILL, leaves nothing behind.
func serveDetached(ctx context.Context, options supervisor.Options) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() {
		if _, err := os.Stdin.Read(make([]byte, 1)); err != nil {
			cancel()
		}
	}()
	return supervisor.Run(ctx, options, os.Stderr, func() error {
		if err := redirectStderr(options.Dir.Log("supervisor")); err != nil {
			return err
		}
		_, err := io.WriteString(os.Stdout, readyLine)
		return err
	})
}

// redirectStderr replaces the descriptor itself, so that a panic is logged too.
func redirectStderr(path string) error {
	log, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	if err := unix.Dup2(int(log.Fd()), unix.Stderr); err != nil {
		return fmt.Errorf("send errors to %s: %w", path, err)
	}
	return nil
}
