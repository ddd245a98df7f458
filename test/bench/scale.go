package main

import (
	"fmt"
	"path/filepath"
	"strings"
)

const (
	largestFleet     = 200
	releasesPerFleet = 20
)

// scale measures Keelson on generated states, whose clusters share the servers of one sandbox.
type scale struct {
	*bench
	sandbox *sandbox
}

func (s *scale) run() {
	s.chains()
	s.fleets()
	s.offline()
}

// local returns a run of Keelson that needs no cluster.
func (b *bench) local(dir, args string) job {
	return job{dir: dir, home: "scale", commands: [][]string{commandLine(b.keelson, args)}}
}

func (s *scale) online(dir, args string) job {
	if !s.sandbox.running() {
		s.sandbox = s.startSandbox("scale", largestFleet)
	}
	j := s.local(dir, args)
	j.sandbox = s.sandbox
	j.via = direct
	return j
}

// writeState returns the folder of a new state. It has no name, or each cluster would take
// the releases of the others on its server for orphans.
func (s *scale) writeState(folder, repository string, clusters int, releases []string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "repositories: [{name: up, url: %s}]\nhelmDefaults: {wait: false}\nclusters:\n", repository)
	for i := range clusters {
		fmt.Fprintf(&text, "  c%d: {}\n", i)
	}
	text.WriteString("releases:\n")
	for _, r := range releases {
		fmt.Fprintf(&text, "  - {%s, version: %s}\n", r, generatedVersion)
	}
	dir := s.path("scale", folder)
	s.write(filepath.Join(dir, "keelson.yaml"), text.String())
	return dir
}

// fleets has each fleet contain the one before, so that only its new clusters are installed.
func (s *scale) fleets() {
	var releases []string
	for i := range releasesPerFleet {
		releases = append(releases, fmt.Sprintf("name: tiny%d, namespace: '{{ .Cluster.Name }}', chart: up/tiny", i))
	}
	for _, size := range []int{largestFleet / 4, largestFleet / 2, largestFleet} {
		name := fmt.Sprintf("scale: diff of %d clusters with %d releases each", size, releasesPerFleet)
		if s.only.MatchString(name) {
			dir := s.writeState(fmt.Sprint("fleet", size), s.repository.URL, size, releases)
			s.note("Preparing %d clusters.", size)
			s.execute(s.online(dir, "apply"))
			s.alone(name, func() sample { return s.measureRead(s.online(dir, unchanged)) })
		}
	}
}

// chains plans first installs.
func (s *scale) chains() {
	for _, size := range []int{25, 50, 100} {
		s.alone(fmt.Sprintf("scale: plan of %d releases that each need all earlier ones", size), func() sample {
			var releases, earlier []string
			for i := range size {
				name := fmt.Sprint("link", i)
				needs := strings.Join(earlier, ", ")
				releases = append(releases, fmt.Sprintf("name: %s, namespace: chain, chart: up/tiny, needs: [%s]", name, needs))
				earlier = append(earlier, name)
			}
			return s.measureRead(s.online(s.writeState(fmt.Sprint("chain", size), s.repository.URL, 1, releases), "diff"))
		})
	}
}

// generatedReleases gives each cluster a namespace of its own. The charts' names follow the prefix.
func generatedReleases(prefix string) (releases []string) {
	for i := range generatedCharts {
		name := fmt.Sprint("app", i)
		releases = append(releases, fmt.Sprintf("name: %s, namespace: '{{ .Cluster.Name }}', chart: %q", name, prefix+name))
	}
	return releases
}

func (s *scale) offline() {
	for _, c := range []struct{ command, charts, prefix string }{
		{"list", "remote", "up/"}, {"validate", "remote", "up/"}, {"validate", "local", s.path("sources") + "/"},
	} {
		s.alone(fmt.Sprintf("scale: %s of 5,000 targets, %s charts", c.command, c.charts), func() sample {
			dir := s.writeState("huge", s.repository.URL, 5000/generatedCharts, generatedReleases(c.prefix))
			return s.measure(s.local(dir, c.command))
		})
	}
	template := func() job {
		return s.local(s.writeState("index", s.publishLargeIndex(), len(s.clusters), generatedReleases("up/")), "template")
	}
	s.alone("scale: template with a 25 MB index, empty cache", func() sample { return s.measure(template().with(emptyAtFirst)) })
	s.alone("scale: template with a 25 MB index, warm", func() sample { return s.measureRead(template()) })
}
