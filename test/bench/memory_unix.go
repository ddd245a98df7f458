//go:build unix

package main

import (
	"os"
	"runtime"
	"syscall"
)

// peakMemory returns bytes. macOS reports bytes, and other systems report KiB.
func peakMemory(state *os.ProcessState) int64 {
	peak := state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "darwin" {
		return peak
	}
	return peak << 10
}
