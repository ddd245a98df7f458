package main

import (
	"fmt"
	"os"
)

// row prints the run of median time, and the ratio to Helmfile's runs if there are any.
func (b *bench) row(name string, runs, theirs []sample) {
	if b.err != nil {
		return
	}
	if b.rows == 0 {
		fmt.Println("| Work | Time | Times faster | CPU | Control planes' CPU | Memory | API requests | Writes | " +
			"Charts and indexes fetched |\n|---|---|---|---|---|---|---|---|---|")
	}
	b.rows++
	s := median(runs)
	var ratio string
	if len(theirs) > 0 {
		ratio = fmt.Sprintf("%.1f", medianRatio(theirs, runs))
	}
	fmt.Printf("| %s | %.2f s | %s | %s | %s | %s | %s | %s | %d and %d |\n", name, s.wall.Seconds(), ratio,
		cell(s.cpu > 0, "%.1f s", s.cpu.Seconds()), cell(s.controlPlanes > 0, "%.1f s", s.controlPlanes.Seconds()),
		cell(s.memory > 0, "%d MB", s.memory/1e6), cell(s.counted, "%d", s.requests), cell(s.counted, "%d", s.writes),
		s.downloads, s.indexes)
}

func cell(known bool, format string, value any) string {
	if !known {
		return ""
	}
	return fmt.Sprintf(format, value)
}

// note tells of progress on standard error, so that standard output is only the table.
func (b *bench) note(format string, args ...any) {
	if b.err == nil {
		fmt.Fprintf(os.Stderr, format+"\n", args...)
	}
}
