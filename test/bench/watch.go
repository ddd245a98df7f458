package main

import (
	"errors"
	"fmt"
	"os"
	"time"
)

const watchRounds = 20

// watch reports `status --watch` as it stands after its first round and after its last.
func (c *comparison) watch() {
	const name = "status --watch"
	if !c.only.MatchString(name) {
		return
	}
	c.deploy(c.ours, c.current())
	c.settle()
	if c.err != nil {
		return
	}
	j := c.ours.once(c.keelson, name).through(counted)
	before, started := c.totals(j), time.Now()
	cmd, failure := c.process(j, j.commands[0])
	if err := cmd.Start(); err != nil {
		c.check(failure(err))
		return
	}
	ended := make(chan struct{})
	go func() {
		_ = cmd.Wait() // it runs until it is interrupted
		close(ended)
	}()
	for round := 1; round <= watchRounds; round++ {
		if !awaitBurst(j.sandbox, cmd.Process.Pid, ended) {
			<-ended
			c.check(failure(errors.New("it has stopped")))
			return
		}
		if round == 1 || round == watchRounds {
			s := c.since(j, before)
			s.wall = time.Since(started)
			s.cpu = treeCPU(cmd.Process.Pid)
			s.memory = peakSoFar(cmd.Process.Pid)
			c.row(fmt.Sprintf("Keelson: `%s`, up to round %d", name, round), []sample{s}, nil)
		}
	}
	c.check(cmd.Process.Signal(os.Interrupt))
	<-ended
}

// awaitBurst returns true once a process has made requests and then come to rest, and false if it ends first.
// A watch prints nothing for a round with no change, but it pauses for longer than two of these windows.
func awaitBurst(s *sandbox, pid int, ended <-chan struct{}) bool {
	const window = 1200 * time.Millisecond
	first := s.requests.Load()
	for {
		requests, cpu := s.requests.Load(), treeCPU(pid)
		select {
		case <-ended:
			return false
		case <-time.After(window):
		}
		if requests > first && s.requests.Load() == requests && treeCPU(pid)-cpu < window/10 {
			return true
		}
	}
}
