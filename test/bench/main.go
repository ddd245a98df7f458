// Command bench measures Keelson beside Helmfile, in turns. See docs/performance.md.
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
	"syscall"
	"time"
)

type options struct {
	charts, keep string
	rounds       int
	only         *regexp.Regexp
	clusters     []string
	skipHelmfile bool
}

// bench is one run of the benchmark. Its first error ends all further work.
type bench struct {
	options
	ctx                        context.Context
	root, work                 string
	keelson, helmfile, plugins string
	canDiff                    bool
	catalog                    catalog
	repository                 *repository
	sandboxes                  []*sandbox
	rows                       int
	err                        error
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	b := &bench{ctx: ctx}
	b.options, b.err = parseFlags()
	if b.err == nil {
		b.run()
	}
	stop()
	if b.err != nil {
		fmt.Fprintln(os.Stderr, "bench:", b.err)
		os.Exit(1)
	}
}

func parseFlags() (o options, err error) {
	names := []string{"infra-test", "development", "demo", "production", "devops"}
	flag.StringVar(&o.charts, "charts", "",
		"a folder of chart archives, with previous/, values/ and releases.yaml if they need them (default: generated charts)")
	flag.StringVar(&o.keep, "keep", "", "a new folder to work in; the clusters then keep running for use by hand")
	flag.IntVar(&o.rounds, "rounds", 3, "runs of each tool for each row")
	flag.BoolVar(&o.skipHelmfile, "skip-helmfile", false, "measure only Keelson")
	only := flag.String("only", "", "a regular expression for the rows to measure")
	clusters := flag.Int("clusters", len(names), "how many clusters the estate has")
	flag.Parse()
	if o.rounds < 1 {
		return o, errors.New("ROUNDS must be 1 or more")
	}
	if *clusters < 1 || *clusters > len(names) {
		return o, fmt.Errorf("CLUSTERS must be from 1 to %d", len(names))
	}
	o.clusters = names[:*clusters]
	o.only, err = regexp.Compile(*only)
	return o, err
}

func (b *bench) check(err error) {
	if b.err == nil {
		b.err = err
	}
}

func (b *bench) sleep(d time.Duration) {
	select {
	case <-b.ctx.Done():
		b.check(context.Cause(b.ctx))
	case <-time.After(d):
	}
}

func (b *bench) run() {
	b.work, b.err = workFolder(b.keep)
	if b.err != nil {
		return
	}
	defer b.cleanUp()
	b.setUp()
	b.repository = serveCharts(b.path("charts"))
	defer b.repository.Close()
	b.publishCharts()
	c := &comparison{bench: b, ours: b.newEstate("keelson", false), theirs: b.newEstate("helmfile", true)}
	c.run()
	if b.keep == "" {
		c.ours.sandbox.stop()
	}
	s := &scale{bench: b, sandbox: &sandbox{}}
	s.run()
	if b.keep != "" {
		b.keepRunning(c, s)
	} else if b.rows == 0 {
		b.check(fmt.Errorf("no row that can be measured matches %q; docs/performance.md has their names", b.only))
	}
}

func workFolder(keep string) (string, error) {
	if keep == "" {
		return os.MkdirTemp("", "keelson-bench-")
	}
	if err := os.Mkdir(keep, 0o750); err != nil {
		return "", fmt.Errorf("KEEP must name a new folder: %w", err)
	}
	return filepath.Abs(keep)
}

func (b *bench) cleanUp() {
	for _, s := range b.sandboxes {
		s.stop()
	}
	if b.keep == "" {
		b.check(os.RemoveAll(b.work))
	}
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

// environment returns the variables of a program whose home and caches are in the named folder.
func (b *bench) environment(home string) []string {
	return []string{
		"PATH=" + b.path("bin") + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + b.path(home, "home"), "KEELSON_CACHE_HOME=" + b.path(home, "cache"),
		"HELMFILE_UPGRADE_NOTICE_DISABLED=true", "HELM_PLUGINS=" + b.plugins,
	}
}

func (b *bench) setUp() {
	var err error
	b.root, err = os.Getwd()
	b.check(err)
	b.keelson = b.path("bin", "keelson")
	b.output(b.root, nil, "go", "build", "-o", b.keelson, "./cmd/keelson")
	b.output(b.root, nil, "go", "build", "-C", "test/sandbox", "-o", b.path("bin", "sandbox"), ".")
	b.helmfile = b.output(b.root, nil, "scripts/tool", "helmfile")
	helm := b.output(b.root, nil, "scripts/tool", "helm4")
	b.check(os.Symlink(helm, b.path("bin", "helm")))
	b.plugins = b.output(b.root, nil, helm, "env", "HELM_PLUGINS")
	b.canDiff = strings.Contains(b.output(b.root, b.environment("setup"), helm, "plugin", "list"), "\ndiff")
	if !b.canDiff && !b.skipHelmfile {
		b.note("The helm-diff plugin is not installed, so Helmfile's diff and apply are not measured, and it installs with sync.")
	}
}
