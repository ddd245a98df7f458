package main

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// job is one or more commands, run in turn in a folder.
type job struct {
	dir      string
	commands [][]string
	// evict, if set, is a folder of the cache that is removed first.
	evict string
}

// sample is what a job cost. Memory is the peak of its largest process.
type sample struct {
	wall, cpu                            time.Duration
	memory                               int64
	requests, writes, downloads, indexes int64
}

func (b *bench) measure(j job, proxied bool) (s sample) {
	counters := func() [4]int64 {
		return [4]int64{b.sandbox.requests.Load(), b.sandbox.writes.Load(), b.repository.downloads.Load(), b.repository.indexes.Load()}
	}
	if j.evict != "" {
		b.check(os.RemoveAll(j.evict))
	}
	kubeconfig, before := b.sandbox.direct, counters()
	if proxied {
		kubeconfig = b.sandbox.proxied
	}
	for _, args := range j.commands {
		if b.err != nil {
			return s
		}
		cmd := exec.CommandContext(b.ctx, args[0], args[1:]...)
		var stderr strings.Builder
		cmd.Dir = j.dir
		cmd.Env = append(slices.Clone(b.env), "KUBECONFIG="+kubeconfig)
		cmd.Stderr = &stderr
		started := time.Now()
		if err := cmd.Run(); err != nil {
			b.check(fmt.Errorf("%s: %w\n%s", strings.Join(args, " "), err, &stderr))
			return s
		}
		s.wall += time.Since(started)
		s.cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		s.memory = max(s.memory, peakMemory(cmd.ProcessState))
	}
	after := counters()
	s.requests = after[0] - before[0]
	s.writes = after[1] - before[1]
	s.downloads = after[2] - before[2]
	s.indexes = after[3] - before[3]
	return s
}

// counted returns the run of median time, with the requests of one more run through the proxy,
// whose own work must not be timed.
func (b *bench) counted(j job, samples []sample) sample {
	s, through := median(samples), b.measure(j, true)
	s.requests = through.requests
	s.writes = through.writes
	return s
}

func (b *bench) repeat(j job, proxied bool) (samples []sample) {
	for range b.rounds {
		samples = append(samples, b.measure(j, proxied))
	}
	return samples
}

func median(samples []sample) sample {
	sorted := slices.SortedFunc(slices.Values(samples), func(a, b sample) int { return int(a.wall - b.wall) })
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

func (b *bench) header() {
	if b.err == nil {
		fmt.Println("\n| Work | Time | Times faster | CPU | Memory | API requests | Writes | Charts and indexes fetched |\n" +
			"|---|---|---|---|---|---|---|---|")
	}
}

func (b *bench) row(name string, s sample, ratio string) {
	if b.err == nil {
		fmt.Printf("| %s | %.2f s | %s | %.1f s | %d MB | %d | %d | %d and %d |\n",
			name, s.wall.Seconds(), ratio, s.cpu.Seconds(), s.memory/1e6, s.requests, s.writes, s.downloads, s.indexes)
	}
}
