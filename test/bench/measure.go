package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// cache says what a job finds in its home folder, where both tools keep their caches.
type cache int

const (
	warm cache = iota
	emptyAtFirst
	emptyForEachCommand
)

// job is one or more commands, run in turn in a folder.
type job struct {
	dir      string
	commands [][]string
	// home names the home folder that a warm job uses.
	home  string
	cache cache
	// sandbox is nil for a job that needs no cluster.
	sandbox *sandbox
	via     route
}

func (j job) with(c cache) job {
	j.cache = c
	return j
}

func (j job) through(via route) job {
	j.via = via
	return j
}

// sample is what a job cost. Memory is the peak of its largest process.
type sample struct {
	wall, cpu, controlPlanes time.Duration
	memory                   int64
	// counted tells whether the requests and writes are known.
	counted                              bool
	requests, writes, downloads, indexes int64
}

// totals returns the counters of the servers that a job uses.
func (b *bench) totals(j job) sample {
	s := sample{downloads: b.repository.downloads.Load(), indexes: b.repository.indexes.Load()}
	if j.sandbox != nil && j.sandbox.running() {
		s.controlPlanes = treeCPU(j.sandbox.pid)
		s.requests = j.sandbox.requests.Load()
		s.writes = j.sandbox.writes.Load()
	}
	return s
}

// since returns what the servers have done since those totals.
func (b *bench) since(j job, before sample) sample {
	s := b.totals(j)
	s.counted = j.sandbox == nil || j.via != direct
	s.controlPlanes -= before.controlPlanes
	s.requests -= before.requests
	s.writes -= before.writes
	s.downloads -= before.downloads
	s.indexes -= before.indexes
	return s
}

func (b *bench) process(j job, args []string) (cmd *exec.Cmd, failure func(error) error) {
	cmd = exec.CommandContext(b.ctx, args[0], args[1:]...)
	var stderr strings.Builder
	cmd.Dir = j.dir
	cmd.Env = b.environment(j.home)
	if j.sandbox != nil {
		cmd.Env = append(cmd.Env, "KUBECONFIG="+j.sandbox.kubeconfig(j.via))
	}
	cmd.Stderr = &stderr
	return cmd, func(err error) error { return fmt.Errorf("%s: %w\n%s", strings.Join(args, " "), err, &stderr) }
}

func (b *bench) execute(j job) sample {
	if j.cache != warm {
		j.home = "fresh"
	}
	var wall, cpu time.Duration
	var memory int64
	before := b.totals(j)
	for i, args := range j.commands {
		if j.cache == emptyForEachCommand || j.cache == emptyAtFirst && i == 0 {
			b.check(os.RemoveAll(b.path(j.home)))
		}
		if b.err != nil {
			return sample{}
		}
		cmd, failure := b.process(j, args)
		resetOwnPeak()
		started := time.Now()
		if err := cmd.Run(); err != nil {
			b.check(failure(err))
			return sample{}
		}
		wall += time.Since(started)
		cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		memory = max(memory, peakMemory(cmd.ProcessState))
	}
	s := b.since(j, before)
	s.wall = wall
	s.cpu = cpu
	s.memory = memory
	return s
}

func (b *bench) measure(j job) sample {
	b.settle()
	return b.execute(j)
}

// measureRead times one of Keelson's jobs that change nothing. Its requests are counted in
// one more run, so that the proxy's own work is not timed.
func (b *bench) measureRead(j job) sample {
	if j.cache == warm {
		b.execute(j)
	}
	s := b.measure(j)
	if !s.counted {
		counts := b.execute(j.through(counted))
		s.counted = true
		s.requests = counts.requests
		s.writes = counts.writes
	}
	return s
}

func median(samples []sample) sample {
	sorted := slices.SortedFunc(slices.Values(samples), func(a, b sample) int { return cmp.Compare(a.wall, b.wall) })
	return sorted[len(sorted)/2]
}

// medianRatio returns the median of the ratios between runs of the same round.
func medianRatio(theirs, ours []sample) float64 {
	ratios := make([]float64, len(ours))
	for i := range ours {
		ratios[i] = float64(theirs[i].wall) / float64(ours[i].wall)
	}
	slices.Sort(ratios)
	return ratios[len(ratios)/2]
}
