package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// keepRunning leaves Keelson's clusters and the chart repository up for runs by hand, until the benchmark is interrupted.
func (b *bench) keepRunning(c *comparison, s *scale) {
	if c.ours.sandbox.running() || !s.sandbox.running() {
		b.deploy(c.ours, c.current())
		for file, other := range map[string]edition{
			"previous.yaml": {previous: true, replicas: c.replicas}, "one-value.yaml": {replicas: max(1, c.replicas) + 1},
		} {
			_, state := b.states(other)
			b.write(filepath.Join(c.ours.dir, file), state)
		}
		b.git(c.ours, "add --all")
		b.git(c.ours, "commit --quiet --message Variants")
		b.note(`
The estate is deployed:
  . %s
  keelson diff
  KEELSON_CACHE_HOME=$(mktemp -d) keelson diff
  keelson apply -f one-value.yaml
  keelson apply -f previous.yaml --allow-delete && keelson apply`, b.writeVariables(c.ours.name, c.ours.dir, c.ours.sandbox))
	}
	if s.sandbox.running() {
		b.note("\nEach state of the scale rows has a folder:\n  . %s\n  keelson diff -f FOLDER/keelson.yaml",
			b.writeVariables("scale", b.path("scale"), s.sandbox))
	}
	b.note("\nWith KUBECONFIG=$COUNTED, requests are counted here. KUBECONFIG=$DELAYED also adds %s to each.\n"+
		"Stop with Ctrl-C, or: kill %d", latency, os.Getpid())
	for b.err == nil && b.ctx.Err() == nil {
		b.reportRequests()
	}
}

// writeVariables returns a file for a shell to source. It leaves HOME alone, so that the shell can still build Keelson.
func (b *bench) writeVariables(name, dir string, s *sandbox) string {
	quote := func(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
	file := b.path(name + ".env")
	b.write(file, fmt.Sprintf("export PATH=%s:\"$PATH\" KEELSON_CACHE_HOME=%s\nexport KUBECONFIG=%s\nCOUNTED=%s\nDELAYED=%s\ncd %s\n",
		quote(b.path("bin")), quote(b.path(name, "cache")),
		quote(s.kubeconfig(direct)), quote(s.kubeconfig(counted)), quote(s.kubeconfig(delayed)), quote(dir)))
	return file
}

// reportRequests waits until the proxies have been quiet for a moment, and tells what they counted meanwhile.
func (b *bench) reportRequests() {
	totals := func() (requests, writes int64) {
		for _, s := range b.sandboxes {
			requests += s.requests.Load()
			writes += s.writes.Load()
		}
		return requests, writes
	}
	firstRequests, firstWrites := totals()
	for last := firstRequests; ; {
		select {
		case <-b.ctx.Done():
			return
		case <-time.After(3 * time.Second):
		}
		requests, writes := totals()
		if requests == last && requests > firstRequests {
			b.note("%d requests, %d writes", requests-firstRequests, writes-firstWrites)
			return
		}
		last = requests
	}
}
