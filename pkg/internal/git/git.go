// Package git runs the user's git, so that their credentials, proxies and SSH settings apply.
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// Run returns git's output without its last line end. Env adds to the process's environment.
func Run(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	var stderr bytes.Buffer
	cmd.Dir = dir
	cmd.Stderr = &stderr
	// Git gives its hooks a GIT_DIR, with which any folder would pass for the root of the work tree.
	cmd.Env = append(slices.DeleteFunc(cmd.Environ(), func(entry string) bool {
		return os.Getenv("GIT_WORK_TREE") == "" && (strings.HasPrefix(entry, "GIT_DIR=") || strings.HasPrefix(entry, "GIT_INDEX_FILE="))
	}), env...)
	// A transport helper can outlive a git that was killed, and keep its output open.
	cmd.WaitDelay = 5 * time.Second
	out, err := cmd.Output()
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return strings.TrimSuffix(string(out), "\n"), nil
	case errors.Is(err, exec.ErrNotFound):
		return "", errors.New("git is not on the PATH; install it")
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	default:
		return "", fmt.Errorf("git: %s", cmp.Or(strings.TrimSpace(strings.TrimPrefix(stderr.String(), "fatal: ")), err.Error()))
	}
}
