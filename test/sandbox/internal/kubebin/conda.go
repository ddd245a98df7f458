package kubebin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/keelson/keelson/test/sandbox/internal/process"
)

// fromConda installs conda-forge's build at prefix and moves the programs to
// bin. They are statically linked, so the rest of the environment can go.
func fromConda(ctx context.Context, version, prefix, bin string) error {
	client, err := condaClient()
	if err != nil {
		return err
	}
	child, err := process.Start(prefix+".log", client, "create", "--quiet", "--yes", "--prefix", prefix,
		"--override-channels", "--channel", "conda-forge", "kubernetes-server="+version)
	if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		child.Kill()
		return ctx.Err()
	case <-child.Done():
	}
	if !child.Succeeded() {
		return child.ExitError()
	}
	for _, name := range names() {
		if err := os.Rename(filepath.Join(prefix, "bin", name), filepath.Join(bin, name)); err != nil {
			return fmt.Errorf("the package lacks %s: %w", name, err)
		}
	}
	return nil
}

func condaClient() (string, error) {
	for _, name := range []string{"micromamba", "mamba", "conda"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("none of micromamba, mamba and conda is on PATH")
}
