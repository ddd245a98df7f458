package cli

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"

	"k8s.io/klog/v2"

	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/report"
)

func (e *environment) flush() {
	_, _, _ = e.stdout.Flush(), e.reports.Flush(), e.stderr.Flush() // there is nowhere left to report it
}

// captureLogs takes over the loggers that Helm and client-go use. Their lines name no
// release and can hold values, so they show only with --debug, and masked.
func (e *environment) captureLogs() *slog.Logger {
	logger := func(level slog.Level) *slog.Logger {
		if !e.debug {
			return slog.New(slog.DiscardHandler)
		}
		return slog.New(slog.NewTextHandler(e.stderr, &slog.HandlerOptions{Level: level}))
	}
	// Below this level, client-go logs the bodies of requests.
	libraries := logger(slog.LevelInfo)
	slog.SetDefault(libraries)
	klog.SetSlogLogger(libraries)
	return logger(slog.LevelDebug)
}

func (e *environment) warn(text string) {
	if _, repeated := e.warned.LoadOrStore(text, true); !repeated {
		e.messages().Message(e.stderr, "warning", text)
	}
}

// countWarnings returns how many have been given so far.
func (e *environment) countWarnings() (n int) {
	for range e.warned.Range {
		n++
	}
	return n
}

func (e *environment) color(stream io.Writer) bool {
	return !e.noColor && (e.forceColor || os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb" && isTerminal(stream))
}

func (e *environment) progress() report.Progress {
	switch {
	case e.quiet:
		return report.NewLog(io.Discard, false)
	case widthOf(e.rawStderr) > 0 && !e.debug:
		size := func() (width, height int) { return sizeOf(e.rawStderr) }
		return report.NewLive(e.rawStderr, size, e.color(e.rawStderr), e.redactor.Text)
	default:
		return report.NewLog(e.stderr, e.color(e.rawStderr))
	}
}

// results is where a command's results go, once they are masked.
func (e *environment) results(showSecrets bool) io.Writer {
	if showSecrets {
		return e.rawStdout
	}
	return e.reports
}

// filtered prepares a run for a report. Its objects are masked already, but its messages have no twins.
func (e *environment) filtered(run plan.Run, showSecrets bool) plan.Run {
	if showSecrets {
		return run
	}
	return run.MapMessages(e.redactor.Text)
}

// summarize adds Markdown to the job's summary, where the CI system has one. A run does not
// fail for want of it.
func (e *environment) summarize(write func(io.Writer)) {
	path := os.Getenv("GITHUB_STEP_SUMMARY")
	if path == "" {
		return
	}
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err == nil {
		out := e.redactor.ReportWriter(file)
		write(out)
		fmt.Fprintln(out)
		err = errors.Join(out.Flush(), file.Close())
	}
	if err != nil {
		e.warn("cannot write the job summary: " + err.Error())
	}
}

// text prints results for people.
func (e *environment) text(full bool) report.Text {
	return report.Text{Color: e.color(e.rawStdout), Full: full, Width: widthOf(e.rawStdout)}
}

// messages prints to stderr.
func (e *environment) messages() report.Text {
	return report.Text{Color: e.color(e.rawStderr), Width: widthOf(e.rawStderr)}
}

func (e *environment) markdown(full bool) report.Markdown {
	return report.Markdown{Full: full, Mask: e.redactor.Report}
}

func (e *environment) table(rows [][]string, header ...string) {
	e.text(false).Table(e.stdout, header, rows)
}
