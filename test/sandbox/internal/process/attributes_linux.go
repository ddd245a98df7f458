package process

import "syscall"

// attributes ties a child's life to its parent's. The group of its own keeps a
// terminal's Ctrl-C from reaching it first, which would look like a crash.
func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
