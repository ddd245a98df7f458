package workdir

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// ErrBusy means that another process holds the directory.
var ErrBusy = errors.New("a sandbox is already running")

// Lock is a process's hold on a directory.
//
// It is a POSIX record lock rather than a pid file, because the kernel drops it
// when its holder dies and names the holder while it lives, so a reused pid is
// never mistaken for a sandbox. The price: closing any descriptor of the file
// drops the lock, so the holder must not call Holder.
type Lock struct {
	dir  Dir
	file *os.File
}

// Claim locks the directory and clears it of an earlier sandbox's files.
func (d Dir) Claim() (*Lock, error) {
	// Only a directory with our lock file in it is ours to delete from.
	for _, path := range []string{d.Env(), d.Kubeconfig(), d.State(), d.logs()} {
		if exists(path) && !exists(d.lockFile()) {
			return nil, fmt.Errorf("%s exists and no sandbox made it; move it, or choose another --dir", path)
		}
	}
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return nil, err
	}
	lock, err := d.lock()
	if err != nil {
		return nil, err
	}
	err = errors.Join(d.removeState(), os.RemoveAll(d.logs()), os.Mkdir(d.State(), 0o700), os.Mkdir(d.logs(), 0o700))
	if err != nil {
		return nil, errors.Join(err, lock.Release())
	}
	return lock, nil
}

func (d Dir) lock() (*Lock, error) {
	file, err := os.OpenFile(d.lockFile(), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.FcntlFlock(file.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK}); err != nil {
		_ = file.Close()
		if errors.Is(err, syscall.EAGAIN) || errors.Is(err, syscall.EACCES) {
			return nil, fmt.Errorf("%w in %s; stop it with `sandbox down`, or choose another --dir", ErrBusy, d)
		}
		return nil, fmt.Errorf("lock %s: %w", file.Name(), err)
	}
	return &Lock{dir: d, file: file}, nil
}

// Holder returns the id of the process that holds the directory, or 0.
func (d Dir) Holder() (int, error) {
	file, err := os.Open(d.lockFile())
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	lock := syscall.Flock_t{Type: syscall.F_WRLCK}
	if err := syscall.FcntlFlock(file.Fd(), syscall.F_GETLK, &lock); err != nil {
		return 0, fmt.Errorf("read the lock on %s: %w", file.Name(), err)
	}
	if lock.Type == syscall.F_UNLCK {
		return 0, nil
	}
	if lock.Pid <= 0 {
		return 0, fmt.Errorf("the sandbox in %s runs in another container or on another host; stop it there", d)
	}
	return int(lock.Pid), nil
}

// Lost reports whether the lock file has been deleted or replaced, after which
// nobody can find the holder, and the directory may be another sandbox's.
func (l *Lock) Lost() bool {
	named, err := os.Stat(l.file.Name())
	if err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	held, err := l.file.Stat()
	return err == nil && !os.SameFile(held, named)
}

// Release removes everything but the logs and gives the directory up. The lock
// file stays: deleting it would let two processes lock two different files.
func (l *Lock) Release() error {
	if l.Lost() {
		return l.file.Close()
	}
	return errors.Join(l.dir.removeState(), l.file.Close())
}
