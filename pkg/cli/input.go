package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/keelson/keelson/pkg/internal/textfile"
)

// readPipe gives way to a signal, which a blocked read would not.
func readPipe(ctx context.Context, stdin io.Reader) ([]byte, error) {
	var text []byte
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = io.ReadAll(io.LimitReader(stdin, textfile.MaxSize+1))
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case err := <-done:
		if err != nil {
			return nil, err
		}
	}
	if len(text) > textfile.MaxSize {
		return nil, fmt.Errorf("larger than the limit of %d MiB", textfile.MaxSize>>20)
	}
	return text, nil
}

// confirm returns the refusal as an error unless the answer is yes.
func (e *environment) confirm(ctx context.Context, question, refusal string) error {
	fmt.Fprintf(e.stderr, "\n%s [y/N] ", question)
	e.flush()
	answers := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(e.stdin).ReadString('\n') // no answer is a no
		answers <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case <-ctx.Done():
		fmt.Fprintln(e.stderr)
		return context.Cause(ctx)
	case answer := <-answers:
		if !isTerminal(e.stdin) { // nothing has echoed the end of the line
			fmt.Fprintln(e.stderr)
		}
		if answer != "y" && answer != "yes" {
			return errors.New(refusal)
		}
		return nil
	}
}

// readState reads the state that `-f -` stands for.
func readState(ctx context.Context, stdin io.Reader) ([]byte, error) {
	text, err := readPipe(ctx, stdin)
	switch {
	case err != nil:
		return nil, fmt.Errorf("read the state from standard input: %w", err)
	case len(text) == 0:
		return nil, errors.New("-f - needs a state on standard input, which is empty")
	default:
		return text, nil
	}
}
