package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/keelson/keelson/test/sandbox/internal/workdir"
)

const lockPollInterval = 25 * time.Millisecond

// up returns once a sandbox is ready in dir, whoever started it.
func up(ctx context.Context, dir workdir.Dir, flags []string) error {
	for {
		holder, err := dir.Holder()
		if err != nil {
			return err
		}
		switch {
		case holder == 0:
			err := detach(ctx, flags)
			if err == nil {
				fmt.Printf("The sandbox is ready. To use it: . %s\n", dir.Env())
			}
			if !errors.Is(err, workdir.ErrBusy) {
				return err
			}
		case dir.Published():
			fmt.Printf("A sandbox is already running. To use it: . %s\n", dir.Env())
			return nil
		}
		// The holder is starting or stopping; either ends soon.
		select {
		case <-ctx.Done():
			return fmt.Errorf("interrupted while waiting for the sandbox in %s", dir)
		case <-time.After(lockPollInterval):
		}
	}
}

// detach starts a supervisor in a session of its own and waits until it is ready.
// All its streams are pipes to this process: had it inherited ours, a caller
// that reads our output to the end would wait for as long as the sandbox runs.
func detach(ctx context.Context, flags []string) error {
	self, err := os.Executable()
	if err != nil {
		return fmt.Errorf("find this program: %w", err)
	}
	cmd := exec.Command(self, append([]string{detachedCommand}, flags...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	stderr, errErr := cmd.StderrPipe()
	if err := errors.Join(inErr, outErr, errErr); err != nil {
		return fmt.Errorf("connect to the supervisor: %w", err)
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("start the supervisor: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = stdin.Close() })()

	// The supervisor closes this pipe when it is ready, or by exiting.
	_, _ = io.Copy(os.Stderr, stderr)
	if line, _ := bufio.NewReader(stdout).ReadString('\n'); line == readyLine {
		if _, err := stdin.Write([]byte{'\n'}); err == nil {
			return nil
		}
	}
	_ = cmd.Wait()
	switch {
	case cmd.ProcessState.ExitCode() == exitBusy:
		return workdir.ErrBusy
	case ctx.Err() != nil:
		return errors.New("interrupted; nothing is left running")
	default:
		return fmt.Errorf("not started (supervisor: %s)", cmd.ProcessState)
	}
}
