package main

import (
	"errors"
	"fmt"
	"slices"
)

// entry is a row of the table. Each call of run gives one sample, and first prepares whatever that needs.
type entry struct {
	name string
	run  func() sample
}

// comparison measures the two tools, each on an estate of its own.
type comparison struct {
	*bench
	ours, theirs *estate
	// replicas is the value that both estates have reached in the rows so far.
	replicas int
}

// inTurns runs Helmfile's entry and Keelson's selected ones, round by round, and returns Helmfile's samples.
// An entry of Helmfile's with no run is left out.
func (b *bench) inTurns(theirs entry, ours ...entry) (theirRuns []sample) {
	ours = slices.DeleteFunc(ours, func(e entry) bool { return !b.only.MatchString(e.name) })
	ourRuns := make([][]sample, len(ours))
	for round := 1; round <= b.rounds && len(ours) > 0 && b.err == nil; round++ {
		if theirs.run != nil {
			theirRuns = append(theirRuns, theirs.run())
			if round == b.rounds {
				b.row("Helmfile: "+theirs.name, theirRuns, nil)
			}
		}
		for i, e := range ours {
			ourRuns[i] = append(ourRuns[i], e.run())
			if round == b.rounds {
				b.row("Keelson: "+e.name, ourRuns[i], theirRuns)
			}
		}
	}
	return theirRuns
}

// alone measures Keelson with nothing to compare it to.
func (b *bench) alone(name string, run func() sample) {
	b.inTurns(entry{}, entry{name, run})
}

// rival returns an entry of Helmfile's, unless that cannot run or is not wanted.
func (c *comparison) rival(name string, needsDiff bool, run func() sample) entry {
	if c.skipHelmfile || needsDiff && !c.canDiff {
		return entry{}
	}
	return entry{name, run}
}

// both compares the tools on the same work.
func (c *comparison) both(name string, needsDiff bool, run func(*estate) sample) {
	c.inTurns(c.rival(name, needsDiff, func() sample { return run(c.theirs) }), entry{name, func() sample { return run(c.ours) }})
}

// run has the rows in an order in which each leaves the clusters as the next needs them, but for the second upgrade.
func (c *comparison) run() {
	c.both("first install", false, c.install)
	c.upgrade("upgrade of every chart", counted)
	emptyCacheRuns := c.diffs()
	c.readsOfKeelson()
	c.changeOneValue()
	c.upgrade(fmt.Sprintf("upgrade of every chart, %d ms added", latency.Milliseconds()), delayed)
	c.adopted(emptyCacheRuns)
	c.theirs.sandbox.stop()
	c.watch()
	c.offline()
}

func (c *comparison) current() edition { return edition{replicas: c.replicas} }

// write measures an apply through a proxy, since it cannot be run again to be counted.
func (c *comparison) write(e *estate, wanted edition, helmfileArgs, keelsonArgs string, via route) sample {
	c.commit(e, wanted)
	fetch := c.command(e, "template", "template")
	fetch.commands = fetch.commands[:1]
	c.execute(fetch)
	s := c.measure(c.command(e, helmfileArgs, keelsonArgs).through(via))
	e.deployed = &wanted
	if s.writes == 0 {
		c.check(errors.New("an apply wrote nothing; the last release's chart must use the value replicas, " +
			"and previous/ must hold other versions of the charts"))
	}
	return s
}

func (c *comparison) install(e *estate) sample {
	c.empty(e)
	args := "sync"
	if c.canDiff {
		args = "apply --skip-diff-on-install"
	}
	return c.write(e, edition{previous: len(c.catalog.previous) > 0}, args, "apply", counted)
}

func (c *comparison) upgrade(name string, via route) {
	if len(c.catalog.previous) == 0 && c.only.MatchString(name) {
		c.note("%s has no charts in previous/, so %q is left out.", c.charts, name)
		return
	}
	run := func(e *estate, keelsonArgs string) sample {
		c.deploy(e, edition{previous: true, replicas: c.replicas})
		return c.write(e, c.current(), "apply", keelsonArgs, via)
	}
	// Helm never upgrades a chart's crds/, so only this is the same work as Helmfile's.
	withoutCRDs := entry{name + ", `--skip-crds`", func() sample {
		defer func() { c.ours.deployed = nil }()
		return run(c.ours, "apply --skip-crds")
	}}
	theirs := c.rival(name, true, func() sample { return run(c.theirs, "") })
	c.inTurns(theirs, withoutCRDs, entry{name, func() sample { return run(c.ours, "apply") }})
}

// changeOneValue raises the value in each round, so that none needs a way back.
func (c *comparison) changeOneValue() {
	c.both("apply of one value", true, func(e *estate) sample {
		c.deploy(e, c.current())
		next := edition{replicas: max(1, c.replicas) + 1}
		s := c.write(e, next, "apply", "apply", counted)
		if e == c.ours { // its turn is the last of a round
			c.replicas = next.replicas
		}
		return s
	})
}

// unchanged fails unless there is no change.
const unchanged = "diff --detailed-exitcode"

// read returns a run of Keelson on its deployed estate.
func (c *comparison) read(build func() job) func() sample {
	return func() sample {
		c.deploy(c.ours, c.current())
		return c.measureRead(build())
	}
}

func (c *comparison) diffs() (emptyCacheRuns []sample) {
	compare := func(name string, theirs, ours cache) []sample {
		return c.inTurns(
			c.rival(name, true, func() sample {
				c.deploy(c.theirs, c.current())
				return c.measure(c.perEnvironment(c.theirs, c.helmfile, unchanged).with(theirs))
			}),
			entry{name + ", one run", c.read(func() job { return c.ours.once(c.keelson, unchanged).with(ours) })},
			entry{name + ", a run per environment", c.read(func() job {
				return c.perEnvironment(c.ours, c.keelson, unchanged).with(ours)
			})},
		)
	}
	compare("diff, warm", warm, warm)
	// Helmfile's environments share what the first has fetched, so that its time is fair to both of Keelson's rows.
	return compare("diff, empty cache", emptyAtFirst, emptyForEachCommand)
}

func (c *comparison) readsOfKeelson() {
	c.alone("diff with no change, 50 ms added", c.read(func() job { return c.ours.once(c.keelson, unchanged).through(delayed) }))
	c.alone("apply with no change", c.read(func() job { return c.ours.once(c.keelson, "apply") }))
	c.alone("diff of one value, `--changed-since`", func() sample {
		c.deploy(c.ours, c.current())
		c.commit(c.ours, edition{replicas: max(1, c.replicas) + 1})
		return c.measureRead(c.ours.once(c.keelson, "diff --changed-since HEAD~1"))
	})
}

// adopted measures Keelson on the releases that Helmfile has deployed, after one apply. Helmfile cannot use them afterwards.
func (c *comparison) adopted(theirRuns []sample) {
	const name = "diff, empty cache, adopted from Helmfile"
	if c.skipHelmfile || !c.only.MatchString(name) {
		return
	}
	c.deploy(c.theirs, c.current())
	c.execute(c.theirs.once(c.keelson, "-f keelson.yaml apply"))
	var runs []sample
	for range c.rounds {
		runs = append(runs, c.measureRead(c.theirs.once(c.keelson, "-f keelson.yaml "+unchanged).with(emptyAtFirst)))
	}
	c.row("Keelson: "+name, runs, theirRuns)
}

// offline has the rows that need no cluster.
func (c *comparison) offline() {
	c.both("template", false, func(e *estate) sample {
		c.commit(e, c.current())
		j := c.command(e, "template", "template")
		j.sandbox = nil
		fetch := j
		fetch.commands = j.commands[:1]
		c.execute(fetch)
		return c.measure(j)
	})
	reference := func(args string) func() sample {
		return func() sample { return c.measureRead(c.local(c.root, args)) }
	}
	c.inTurns(
		c.rival("list, one environment", false, func() sample {
			c.commit(c.theirs, c.current())
			j := c.perEnvironment(c.theirs, c.helmfile, "list --skip-charts")
			return c.measure(job{dir: j.dir, home: j.home, commands: j.commands[:1]})
		}),
		entry{"list, reference estate", reference("list")},
		entry{"validate, reference estate", reference("validate")},
	)
}
