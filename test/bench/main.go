// Command bench measures Keelson beside Helmfile, in turns on one sandbox. See docs/performance.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
)

// bench is one run of the benchmark. Its first error ends all further work.
type bench struct {
	ctx        context.Context
	root, work string
	rounds     int
	only       *regexp.Regexp
	keelson    string
	helmfile   string
	// env is the environment of every measured program, but for KUBECONFIG.
	env        []string
	canDiff    bool
	repository *repository
	sandbox    *sandbox
	err        error
}

func main() {
	charts := flag.String("charts", "",
		"a folder of chart archives, with values/ and releases.yaml if they need them (default: generated charts)")
	rounds := flag.Int("rounds", 3, "runs of each tool for each row")
	only := flag.String("only", "", "a regular expression for the rows to measure")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	b := &bench{ctx: ctx, rounds: max(1, *rounds)}
	b.only, b.err = regexp.Compile(*only)
	b.run(*charts)
	stop()
	if b.err != nil {
		fmt.Fprintln(os.Stderr, "bench:", b.err)
		os.Exit(1)
	}
}

func (b *bench) check(err error) {
	if b.err == nil {
		b.err = err
	}
}

func (b *bench) run(charts string) {
	var err error
	b.root, err = os.Getwd()
	b.check(err)
	b.work, err = os.MkdirTemp("", "keelson-bench-")
	if err != nil {
		b.check(err)
		return
	}
	defer func() { b.check(os.RemoveAll(b.work)) }()
	b.setUp()
	b.repository = serveCharts(b.path("charts"))
	defer b.repository.Close()
	b.writeEstate(charts)
	defer func() { b.sandbox.stop() }()
	b.compareTools()
	b.measureScale()
}

func (b *bench) path(parts ...string) string {
	return filepath.Join(append([]string{b.work}, parts...)...)
}

func (b *bench) write(path, text string) {
	b.check(errors.Join(os.MkdirAll(filepath.Dir(path), 0o750), os.WriteFile(path, []byte(text), 0o600)))
}

// output runs a program that is not measured.
func (b *bench) output(dir string, env []string, args ...string) string {
	if b.err != nil {
		return ""
	}
	cmd := exec.CommandContext(b.ctx, args[0], args[1:]...)
	var stderr strings.Builder
	cmd.Dir = dir
	cmd.Env = env
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		b.check(fmt.Errorf("%s: %w\n%s", strings.Join(args, " "), err, &stderr))
	}
	return strings.TrimSpace(string(out))
}

func (b *bench) setUp() {
	b.keelson = b.path("keelson")
	b.output(b.root, nil, "go", "build", "-o", b.keelson, "./cmd/keelson")
	b.output(b.root, nil, "go", "build", "-C", "test/sandbox", "-o", b.path("sandbox"), ".")
	b.helmfile = b.output(b.root, nil, "scripts/tool", "helmfile")
	helm := b.output(b.root, nil, "scripts/tool", "helm4")
	b.check(os.Symlink(helm, b.path("helm")))
	b.env = []string{
		"PATH=" + b.work + string(os.PathListSeparator) + os.Getenv("PATH"), "HOME=" + b.path("home"),
		"KEELSON_CACHE_HOME=" + b.path("cache"),
		"HELMFILE_UPGRADE_NOTICE_DISABLED=true",
		"HELM_PLUGINS=" + b.output(b.root, nil, helm, "env", "HELM_PLUGINS"),
	}
	b.canDiff = strings.Contains(b.output(b.root, b.env, helm, "plugin", "list"), "\ndiff")
	if !b.canDiff && b.err == nil {
		fmt.Print("The helm-diff plugin is not installed, so Helmfile's diff and apply are not measured, and it installs with sync.\n\n")
	}
}
