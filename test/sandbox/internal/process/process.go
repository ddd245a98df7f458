// Package process runs child programs that do not outlive their parent.
package process

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

const tailLines = 15

// Child is a running program whose output goes to a log file.
type Child struct {
	cmd  *exec.Cmd
	log  string
	done chan struct{}
}

// Start runs program, replacing the file log with its output.
func Start(log, program string, args ...string) (*Child, error) {
	output, err := os.OpenFile(log, os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = output.Close() }()
	child := &Child{cmd: exec.Command(program, args...), log: log, done: make(chan struct{})}
	child.cmd.Stdout = output
	child.cmd.Stderr = output
	child.cmd.SysProcAttr = attributes()

	started := make(chan error)
	go func() {
		// Linux sends the parent-death signal when the thread that forked ends,
		// not the process (https://go.dev/issue/27505), so keep that thread.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(child.done)
		err := child.cmd.Start()
		started <- err
		if err == nil {
			_ = child.cmd.Wait()
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return child, nil
}

// Done is closed when the program has exited.
func (c *Child) Done() <-chan struct{} { return c.done }

// Kill ends the program and waits for it. Nothing it holds is worth keeping, and
// an API server that is asked politely waits a minute for its watches.
func (c *Child) Kill() {
	_ = c.cmd.Process.Kill()
	<-c.done
}

// Succeeded waits for the program to exit, and reports whether its status was 0.
func (c *Child) Succeeded() bool {
	<-c.done
	return c.cmd.ProcessState.Success()
}

// ExitError waits for the program to exit, and says how it did and what it last logged.
func (c *Child) ExitError() error {
	<-c.done
	return fmt.Errorf("%s ended (%s)\n%s", filepath.Base(c.cmd.Path), c.cmd.ProcessState, Tail(c.log))
}

// Tail returns the last lines of a log under a heading, for an error message.
func Tail(log string) string {
	data, err := os.ReadFile(log)
	if err != nil {
		return fmt.Sprintf("no log: %v", err)
	}
	lines := strings.Split(strings.TrimSpace(string(data)), "\n")
	// The cause of a panic is at the top of its stack trace, not the bottom.
	if i := slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, "panic: ") }); i >= 0 {
		lines = lines[:min(len(lines), i+tailLines/2)]
	}
	return fmt.Sprintf("from %s:\n  %s", log, strings.Join(lines[max(0, len(lines)-tailLines):], "\n  "))
}
