//go:build !linux

package process

import "syscall"

// attributes keeps a terminal's Ctrl-C from reaching a child first, which would
// look like a crash. There is no parent-death signal here.
func attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true}
}
