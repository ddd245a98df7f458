package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
)

// summarize adds Markdown to the job's summary, where the CI system has one. A run does not
// fail for want of it.
func (e *environment) summarize(write func(io.Writer)) {
	path := os.Getenv("GITHUB_STEP_SUMMARY")
	if path == "" {
		return
	}
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err == nil {
		out := e.redactor.Writer(file)
		write(out)
		fmt.Fprintln(out)
		err = errors.Join(out.Flush(), file.Close())
	}
	if err != nil {
		e.warn("cannot write the job summary: " + err.Error())
	}
}
