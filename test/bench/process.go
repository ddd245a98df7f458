package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"strconv"
	"strings"
	"time"
)

// These read Linux's /proc. Elsewhere they give zero, which the table shows as an empty cell.
// https://man7.org/linux/man-pages/man5/proc_pid_stat.5.html

const clockTick = 10 * time.Millisecond

// treeCPU returns the CPU time so far of a running process and its children.
func treeCPU(pid int) (total time.Duration) {
	files, _ := filepath.Glob("/proc/[0-9]*/stat") // the pattern is valid
	id := strconv.Itoa(pid)
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			continue // the process has ended
		}
		// The program's name ends with the last bracket, and may have spaces.
		fields := strings.Fields(string(text[strings.LastIndexByte(string(text), ')')+1:]))
		const parent, user, system = 1, 11, 12
		if len(fields) <= system || fields[parent] != id && filepath.Base(filepath.Dir(file)) != id {
			continue
		}
		for _, field := range []int{user, system} {
			ticks, _ := strconv.Atoi(fields[field]) // the kernel writes a number
			total += time.Duration(ticks) * clockTick
		}
	}
	return total
}

// peakSoFar returns the most bytes that a running process has held.
func peakSoFar(pid int) int64 {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(text), "VmHWM:")
	var kibibytes int64
	_, _ = fmt.Sscan(rest, &kibibytes)
	return kibibytes << 10
}

// resetOwnPeak keeps the benchmark's past memory out of a row: Linux starts a child's peak at its parent's.
func resetOwnPeak() {
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0o600)
}
