package e2e

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
)

// output is a buffer that can be read while a process writes to it.
type output struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.buffer.String()
}

// process is a program that is still running.
type process struct {
	s              *story
	cmd            *exec.Cmd
	stdout, stderr output
	ended          chan struct{}
	err            error
}

func (s *story) startProgram(program string, args ...string) *process {
	s.t.Helper()
	p := &process{s: s, cmd: exec.CommandContext(s.t.Context(), program), ended: make(chan struct{})}
	for _, arg := range args {
		p.cmd.Args = append(p.cmd.Args, s.expand(arg))
	}
	p.cmd.Dir = s.dir
	p.cmd.Env = s.env
	p.cmd.Stdout = &p.stdout
	p.cmd.Stderr = &p.stderr
	s.check(p.cmd.Start())
	go func() {
		p.err = p.cmd.Wait()
		close(p.ended)
	}()
	return p
}

// start runs Keelson in the background.
func (s *story) start(args ...string) *process {
	s.t.Helper()
	return s.startProgram(s.binary, args...)
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// awaitText waits until the process has printed the text.
func (p *process) awaitText(text string) *process {
	p.s.t.Helper()
	printed := func() bool { return strings.Contains(p.stdout.String()+p.stderr.String(), p.s.expand(text)) }
	p.s.eventually(func() bool { return p.hasEnded() || printed() }, "keelson to print "+text)
	if !printed() {
		p.s.t.Fatalf("ended without printing %q:\n%s", text, p.wait())
	}
	return p
}

func (p *process) signal(signal os.Signal) *process {
	p.s.t.Helper()
	p.s.check(p.cmd.Process.Signal(signal))
	return p
}

func (p *process) wait() *result {
	p.s.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(2 * patience):
		p.s.t.Fatalf("%v does not end:\n%s%s", p.cmd.Args, &p.stdout, &p.stderr)
	}
	if _, exited := errors.AsType[*exec.ExitError](p.err); !exited {
		p.s.check(p.err)
	}
	r := &result{s: p.s, args: p.cmd.Args, code: p.cmd.ProcessState.ExitCode(), stdout: p.stdout.String(), stderr: p.stderr.String()}
	return r.lacks("DATA RACE", "panic:")
}
