package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/keelson/keelson/test/sandbox/internal/workdir"
)

// stopGrace is how long a supervisor has to obey each signal.
const stopGrace = 30 * time.Second

func down(ctx context.Context, dir workdir.Dir) error {
	holder, err := dir.Holder()
	if err != nil {
		return err
	}
	if holder == 0 {
		fmt.Printf("No sandbox is running in %s.\n", dir)
		return dir.Sweep()
	}
	if err := stopHolder(ctx, dir, holder); err != nil {
		return fmt.Errorf("stop the sandbox in %s (process %d): %w", dir, holder, err)
	}
	fmt.Printf("Stopped the sandbox in %s.\n", dir)
	return dir.Sweep()
}

// stopHolder signals pid only while the kernel names it as the holder of the
// directory's lock. The handle is taken before that check: on Linux it is a
// pidfd, which cannot come to mean another process.
func stopHolder(ctx context.Context, dir workdir.Dir, pid int) error {
	process, err := os.FindProcess(pid)
	if err != nil {
		return err
	}
	signals := []os.Signal{syscall.SIGTERM, syscall.SIGKILL}
	var deadline time.Time
	for {
		if holder, err := dir.Holder(); err != nil || holder != pid {
			return err
		}
		if time.Now().After(deadline) {
			if len(signals) == 0 {
				return errors.New("it outlived SIGKILL")
			}
			if err := process.Signal(signals[0]); err != nil && !errors.Is(err, os.ErrProcessDone) {
				return err
			}
			signals = signals[1:]
			deadline = time.Now().Add(stopGrace)
		}
		select {
		case <-ctx.Done():
			return errors.New("interrupted")
		case <-time.After(lockPollInterval):
		}
	}
}
