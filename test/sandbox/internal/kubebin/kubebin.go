// Package kubebin finds the Kubernetes server programs, installing them if need be.
package kubebin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
)

const defaultVersion = "1.34.3"

// Programs holds the paths of a control plane's programs.
type Programs struct {
	APIServer, ControllerManager, Scheduler string
}

// Finder says where to look for the programs.
type Finder struct {
	// Dir, if set, is the only place to look.
	Dir string
	// Version is X.Y or X.Y.Z. Setting it passes over PATH, whose programs may be any version.
	Version string
	// Cache holds a folder for each installed version.
	Cache string
	// ReleaseURL is the root of the official downloads.
	ReleaseURL string
	// OS and Arch are the platform to download for.
	OS, Arch string
	// Progress is told of an install, which can take a minute.
	Progress io.Writer
}

// FromEnvironment returns the Finder that the KEELSON_ variables describe.
func FromEnvironment(progress io.Writer) (Finder, error) {
	cache := os.Getenv("KEELSON_DEV_CACHE")
	if cache == "" {
		// Not os.UserCacheDir, which differs from scripts/tool's choice on macOS.
		base := os.Getenv("XDG_CACHE_HOME")
		if base == "" {
			home, err := os.UserHomeDir()
			if err != nil {
				return Finder{}, fmt.Errorf("find the cache: %w; set KEELSON_DEV_CACHE", err)
			}
			base = filepath.Join(home, ".cache")
		}
		cache = filepath.Join(base, "keelson-dev")
	}
	cache, err := filepath.Abs(cache)
	return Finder{
		Dir:        os.Getenv("KEELSON_KUBE_BIN"),
		Version:    strings.TrimPrefix(os.Getenv("KEELSON_KUBE_VERSION"), "v"),
		Cache:      filepath.Join(cache, "kubernetes"),
		ReleaseURL: "https://dl.k8s.io/release",
		OS:         runtime.GOOS,
		Arch:       runtime.GOARCH,
		Progress:   progress,
	}, err
}

// Find tries Dir, PATH, the cache, conda-forge and the official download, in that order.
func (f Finder) Find(ctx context.Context) (Programs, error) {
	if f.Dir != "" {
		dir, err := filepath.Abs(f.Dir)
		if err != nil {
			return Programs{}, err
		}
		programs, err := lookIn(dir)
		if err != nil {
			return Programs{}, fmt.Errorf("KEELSON_KUBE_BIN must be a directory with %s: %w", strings.Join(names(), ", "), err)
		}
		return programs, nil
	}
	if f.Version == "" {
		if programs, err := lookIn(""); err == nil {
			return programs, nil
		}
	}
	version := cmp.Or(f.Version, defaultVersion)
	if !regexp.MustCompile(`^\d+\.\d+(\.\d+)?$`).MatchString(version) {
		return Programs{}, fmt.Errorf("KEELSON_KUBE_VERSION is %q; give a version such as %s", version, defaultVersion)
	}
	dir := filepath.Join(f.Cache, version)
	if programs, err := lookIn(dir); err == nil {
		return programs, nil
	}
	if err := f.install(ctx, version, dir); err != nil {
		return Programs{}, fmt.Errorf("install Kubernetes %s: %w\nset KEELSON_KUBE_BIN to a directory with %s",
			version, err, strings.Join(names(), ", "))
	}
	return lookIn(dir)
}

// install fills a private folder and renames it to dir. Two installs at once
// need no lock that way, and an interrupted one leaves no half of a version.
func (f Finder) install(ctx context.Context, version, dir string) error {
	if err := os.MkdirAll(f.Cache, 0o755); err != nil {
		return err
	}
	work, err := os.MkdirTemp(f.Cache, "install.")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(work) }()
	bin := filepath.Join(work, "bin")
	if err := os.Mkdir(bin, 0o755); err != nil {
		return err
	}
	fmt.Fprintf(f.Progress, "Installing Kubernetes %s into %s\n", version, dir)
	if condaErr := fromConda(ctx, version, filepath.Join(work, "env"), bin); condaErr != nil {
		if err := f.download(ctx, version, bin); err != nil {
			return errors.Join(fmt.Errorf("conda-forge: %w", condaErr), fmt.Errorf("official download: %w", err))
		}
	}
	if err := os.Rename(bin, dir); err != nil {
		if _, lookErr := lookIn(dir); lookErr != nil {
			return fmt.Errorf("%w; delete %s and try again", err, dir)
		}
	}
	return nil
}

func names() []string {
	return []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"}
}

// lookIn finds all the programs in dir, or on PATH if dir is empty.
func lookIn(dir string) (Programs, error) {
	var paths []string
	for _, name := range names() {
		path, err := exec.LookPath(filepath.Join(dir, name))
		if err != nil {
			return Programs{}, err
		}
		paths = append(paths, path)
	}
	return Programs{APIServer: paths[0], ControllerManager: paths[1], Scheduler: paths[2]}, nil
}
