package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// entry is one row of the table of results.
type entry struct {
	name string
	job  job
}

func (b *bench) once(dir, program, args string) job {
	return job{dir: dir, commands: [][]string{append([]string{program}, strings.Fields(args)...)}}
}

func (b *bench) perEnvironment(program, args string) job {
	j := job{dir: b.path("estate")}
	for _, cluster := range clusters() {
		j.commands = append(j.commands, slices.Concat([]string{program, "-f", "helmfile.yaml", "-e", cluster}, strings.Fields(args)))
	}
	return j
}

// compare runs Helmfile and each of Keelson's entries in turns, after a run of each that warms the caches.
func (b *bench) compare(theirs entry, available bool, ours ...entry) {
	ours = slices.DeleteFunc(ours, func(e entry) bool { return !b.only.MatchString(e.name) })
	if len(ours) == 0 {
		return
	}
	if !available {
		theirs.job = job{}
	}
	entries := append([]entry{theirs}, ours...)
	samples := make([][]sample, len(entries))
	for _, e := range ours {
		b.measure(e.job, false)
	}
	for range b.rounds {
		for i, e := range entries {
			samples[i] = append(samples[i], b.measure(e.job, false))
		}
	}
	if available {
		b.row(theirs.name, b.counted(theirs.job, samples[0]), "")
	}
	for i, e := range ours {
		ratio := ""
		if available {
			ratio = fmt.Sprintf("%.1f", medianRatio(samples[0], samples[i+1]))
		}
		b.row(e.name, b.counted(e.job, samples[i+1]), ratio)
	}
}

// compareInstalls gives each run empty clusters, and leaves Helmfile's releases in place.
func (b *bench) compareInstalls() {
	theirs, ours := b.perEnvironment(b.helmfile, "sync"), b.once(b.path("estate"), b.keelson, "apply")
	if b.canDiff {
		theirs = b.perEnvironment(b.helmfile, "apply --skip-diff-on-install")
	}
	fresh := func(j job, proxied bool) sample {
		b.emptyClusters()
		return b.measure(j, proxied)
	}
	const name = "Keelson: first install"
	if !b.only.MatchString(name) {
		fresh(theirs, false)
		return
	}
	ourCounts, theirCounts := fresh(ours, true), fresh(theirs, true)
	var ourRuns, theirRuns []sample
	for range b.rounds {
		ourRuns = append(ourRuns, fresh(ours, false))
		theirRuns = append(theirRuns, fresh(theirs, false))
	}
	row := func(name string, runs []sample, counts sample, ratio string) {
		s := median(runs)
		s.requests = counts.requests
		s.writes = counts.writes
		b.row(name, s, ratio)
	}
	row("Helmfile: first install", theirRuns, theirCounts, "")
	row(name, ourRuns, ourCounts, fmt.Sprintf("%.1f", medianRatio(theirRuns, ourRuns)))
}

func (b *bench) compareTools() {
	estate := b.path("estate")
	b.header()
	b.compareInstalls()
	// This fails unless the estate that Helmfile installed has no change, and adopts it.
	diff := b.once(estate, b.keelson, "diff --detailed-exitcode")
	b.measure(diff, false)
	b.measure(b.once(estate, b.keelson, "apply"), false)
	b.compare(entry{"Helmfile: diff", b.perEnvironment(b.helmfile, "diff --detailed-exitcode")}, b.canDiff,
		entry{"Keelson: diff, once per environment", b.perEnvironment(b.keelson, "diff --detailed-exitcode")},
		entry{"Keelson: diff, one run", diff},
		entry{"Keelson: diff, one run, no CRD cached", job{diff.dir, diff.commands, b.path("cache", "stash")}})
	b.compare(entry{"Helmfile: apply, no change", b.perEnvironment(b.helmfile, "apply")}, b.canDiff,
		entry{"Keelson: apply, no change", b.once(estate, b.keelson, "apply")})
	undo := b.changeOneValue()
	b.compare(entry{"Helmfile: diff of one value", b.perEnvironment(b.helmfile, "diff")}, b.canDiff,
		entry{"Keelson: diff of one value, `--changed-since`", b.once(estate, b.keelson, "diff --changed-since HEAD")})
	undo()
	b.compare(entry{"Helmfile: template", b.perEnvironment(b.helmfile, "template")}, true,
		entry{"Keelson: template", b.once(estate, b.keelson, "template")})
	b.compare(entry{"Helmfile: list, one environment", b.once(estate, b.helmfile, "-f helmfile.yaml -e demo list --skip-charts")}, true,
		entry{"Keelson: list, reference estate", b.once(b.root, b.keelson, "list")},
		entry{"Keelson: validate, reference estate", b.once(b.root, b.keelson, "validate")})

	b.header()
	for _, delay := range []time.Duration{0, 50 * time.Millisecond} {
		if name := fmt.Sprintf("diff through a proxy that adds %s", delay); b.only.MatchString(name) {
			b.sandbox.delay.Store(int64(delay))
			b.row(name, median(b.repeat(diff, true)), "")
		}
	}
	b.sandbox.delay.Store(0)
}

func (b *bench) measureScale() {
	for _, size := range []int{5, 50} {
		name := fmt.Sprintf("scale: diff of %d generated targets", size*generatedCharts)
		if b.only.MatchString(name) {
			dir := b.writeFleet(fmt.Sprint("fleet", size), size, false)
			b.row(strings.Replace(name, "diff", "install", 1), b.measure(b.once(dir, b.keelson, "apply"), true), "")
			diff := b.once(dir, b.keelson, "diff --detailed-exitcode")
			b.row(name, b.counted(diff, b.repeat(diff, false)), "")
		}
	}
	for _, c := range []struct {
		command, charts string
	}{{"list", "remote"}, {"validate", "remote"}, {"validate", "local"}} {
		if name := fmt.Sprintf("scale: %s of 5,000 targets, %s charts", c.command, c.charts); b.only.MatchString(name) {
			b.row(name, median(b.repeat(b.once(b.writeFleet("huge", 500, c.charts == "local"), b.keelson, c.command), false)), "")
		}
	}
	if name := "scale: template with a 25 MB index, cold cache"; b.only.MatchString(name) {
		template := b.once(b.writeLargeIndex(), b.keelson, "template")
		b.row(name, b.measure(job{template.dir, template.commands, b.path("cache")}, false), "")
		b.row("scale: the same, warm cache", b.measure(template, false), "")
	}
}
