// Package git runs the user's git, so that their credentials, proxies and SSH settings apply.
package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
)

// Run returns git's output without its last line end. Env adds to the process's environment.
func Run(ctx context.Context, dir string, env []string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(cmd.Environ(), env...)
	out, err := cmd.Output()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return "", errors.New("git is not on the PATH; install it")
	case err != nil && ctx.Err() != nil:
		return "", context.Cause(ctx)
	case err != nil:
		return "", fmt.Errorf("git: %s", strings.TrimSpace(strings.TrimPrefix(stderr.String(), "fatal: ")))
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}
