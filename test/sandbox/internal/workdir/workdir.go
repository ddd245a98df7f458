// Package workdir lays out a sandbox's directory and decides who owns it.
package workdir

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Dir is the absolute path of a sandbox's directory.
type Dir string

// At returns the directory at path, which need not exist.
func At(path string) (Dir, error) {
	abs, err := filepath.Abs(path)
	return Dir(abs), err
}

// Kubeconfig is the file with a context for every cluster.
func (d Dir) Kubeconfig() string { return d.join("kubeconfig") }

// Env is the file for a shell to source. It exists only while the sandbox is ready.
func (d Dir) Env() string { return d.join("env") }

// Log is the log file of the named component. Logs last until the next start.
func (d Dir) Log(name string) string { return filepath.Join(d.logs(), name+".log") }

// State is a path among the keys and data that are dropped when the sandbox stops.
func (d Dir) State(parts ...string) string {
	return filepath.Join(d.join("state"), filepath.Join(parts...))
}

func (d Dir) logs() string            { return d.join("logs") }
func (d Dir) lockFile() string        { return d.join("sandbox.lock") }
func (d Dir) join(name string) string { return filepath.Join(string(d), name) }

// Variable is one line of the env file.
type Variable struct{ Name, Value string }

// Publish writes the env file in one step, because its presence means "ready".
func (d Dir) Publish(variables []Variable) error {
	var text strings.Builder
	for _, v := range variables {
		fmt.Fprintf(&text, "export %s='%s'\n", v.Name, strings.ReplaceAll(v.Value, "'", `'\''`))
	}
	draft := d.State("env")
	if err := os.WriteFile(draft, []byte(text.String()), 0o600); err != nil {
		return err
	}
	return os.Rename(draft, d.Env())
}

// Unpublish withdraws the env file, so that a stopping sandbox is not taken for a ready one.
func (d Dir) Unpublish() error { return os.RemoveAll(d.Env()) }

// Published reports whether the env file exists.
func (d Dir) Published() bool { return exists(d.Env()) }

// Sweep removes what a killed sandbox left behind, except its logs.
func (d Dir) Sweep() error {
	if !exists(d.lockFile()) {
		return nil
	}
	lock, err := d.lock()
	if errors.Is(err, ErrBusy) {
		return nil // A new sandbox has started, and swept for itself.
	}
	if err != nil {
		return err
	}
	return lock.Release()
}

func (d Dir) removeState() error {
	return errors.Join(d.Unpublish(), os.RemoveAll(d.Kubeconfig()), os.RemoveAll(d.State()))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
