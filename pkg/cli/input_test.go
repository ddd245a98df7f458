package cli

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
)

// silentPipe is a standard input that nobody writes to, and that the user interrupts.
type silentPipe struct {
	interrupt func()
	closed    <-chan struct{}
}

func (p silentPipe) Read([]byte) (int, error) {
	p.interrupt()
	<-p.closed
	return 0, io.EOF
}

func TestASignalEndsAWaitForStandardInput(t *testing.T) {
	inEmptyFolder(t)
	for _, line := range []string{"list -f -", "health eval -"} {
		ctx, cancel := context.WithCancelCause(t.Context())
		stdin := silentPipe{func() { cancel(errors.New("interrupted")) }, t.Context().Done()}
		var stderr strings.Builder
		code := Run(ctx, strings.Fields(line), stdin, io.Discard, &stderr)
		if code != exitError || !strings.Contains(stderr.String(), "standard input: interrupted") {
			t.Errorf("%s exits %d: %s", line, code, &stderr)
		}
	}
}

func TestAnEmptyStandardInputIsNoState(t *testing.T) {
	inEmptyFolder(t)
	run(t, []string{"list", "-f", "-"}, exitError, "-f - needs a state on standard input")
}
