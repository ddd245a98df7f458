package redact

import (
	"bytes"
	"io"
	"sync"
)

// Writer masks whole lines on their way out, so a secret that is split between two
// writes is still found. It is safe for concurrent use.
type Writer struct {
	filter func(string) string

	mu      sync.Mutex
	out     io.Writer
	pending []byte
}

// Writer returns a filter in front of out.
func (r *Redactor) Writer(out io.Writer) *Writer { return &Writer{filter: r.Text, out: out} }

// ReportWriter is Writer with the filter of Report.
func (r *Redactor) ReportWriter(out io.Writer) *Writer { return &Writer{filter: r.Report, out: out} }

func (w *Writer) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.pending = append(w.pending, p...)
	return len(p), w.emit(bytes.LastIndexByte(w.pending, '\n') + 1)
}

// Filter masks text as Write will. It is for a caller that breaks lines, which could part a secret.
func (w *Writer) Filter(text string) string { return w.filter(text) }

// Flush writes an unfinished last line, such as a prompt.
func (w *Writer) Flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.emit(len(w.pending))
}

func (w *Writer) emit(n int) error {
	if n == 0 {
		return nil
	}
	text := w.filter(string(w.pending[:n]))
	w.pending = append(w.pending[:0], w.pending[n:]...)
	_, err := io.WriteString(w.out, text)
	return err
}
