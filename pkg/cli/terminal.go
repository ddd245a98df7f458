package cli

import (
	"cmp"
	"os"

	"golang.org/x/term"
)

// terminalOf returns the stream's file descriptor, if that is a terminal.
func terminalOf(stream any) (fd int, ok bool) {
	if checked, ok := stream.(*checkedWriter); ok {
		stream = checked.out
	}
	file, ok := stream.(*os.File)
	if !ok {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}

func isTerminal(stream any) bool {
	_, ok := terminalOf(stream)
	return ok
}

// sizeOf returns a terminal's size, or the usual one if it has none.
func sizeOf(stream any) (width, height int) {
	if fd, ok := terminalOf(stream); ok {
		width, height, _ = term.GetSize(fd) // 0 where it is not known
	}
	return cmp.Or(max(width, 0), 80), cmp.Or(max(height, 0), 24)
}

// widthOf returns 0 for a stream that is a log, as the terminal of a CI job is.
func widthOf(stream any) int {
	if !isTerminal(stream) || os.Getenv("CI") != "" || os.Getenv("TERM") == "dumb" {
		return 0
	}
	width, _ := sizeOf(stream)
	return width
}
