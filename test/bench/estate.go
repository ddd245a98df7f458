package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// edition is one form of the estate's state.
type edition struct {
	// previous pins the charts to the versions before the upgrade.
	previous bool
	// replicas, unless it is zero, is set as a value of the last release.
	replicas int
}

// estate is one tool's copy of the releases: its own repository of states, caches and clusters.
type estate struct {
	name, dir string
	// byHelmfile tells which tool deploys it.
	byHelmfile bool
	sandbox    *sandbox
	// written is what the states say, and deployed is what the clusters run. Each is nil while there is nothing.
	written, deployed *edition
}

func (b *bench) newEstate(name string, byHelmfile bool) *estate {
	e := &estate{name: name, dir: b.path(name, "estate"), byHelmfile: byHelmfile, sandbox: &sandbox{}}
	b.check(os.MkdirAll(e.dir, 0o750))
	if b.charts != "" && b.err == nil {
		b.check(os.CopyFS(e.dir, os.DirFS(b.charts)))
	}
	b.write(filepath.Join(e.dir, ".gitignore"), "*.tgz\n")
	b.git(e, "init --quiet --initial-branch main")
	return e
}

func (b *bench) git(e *estate, args string) {
	b.output(e.dir, b.environment("setup"), strings.Fields("git -c user.name=bench -c user.email=bench@example.org "+args)...)
}

// states returns the same releases as a Helmfile state with an environment for each cluster, and as a state with clusters.
func (b *bench) states(wanted edition) (helmfile, keelson string) {
	var releases []release
	for i, r := range b.catalog.releases {
		r = maps.Clone(r)
		if version, has := b.catalog.previous[fmt.Sprint(r["chart"])]; has && wanted.previous {
			r["version"] = version
		}
		if wanted.replicas > 0 && i == len(b.catalog.releases)-1 {
			set, _ := r["set"].([]any)
			r["set"] = append(slices.Clone(set), map[string]any{"name": "replicas", "value": wanted.replicas})
		}
		releases = append(releases, r)
	}
	text, err := yaml.Marshal(map[string]any{"releases": releases})
	b.check(err)
	shared := "repositories: [{name: up, url: " + b.repository.URL + "}]\n" + string(text)
	var environments, named string
	for _, cluster := range b.clusters {
		environments += fmt.Sprintf("  %[1]s: {kubeContext: %[1]s}\n", cluster)
		named += "  " + cluster + ": {}\n"
	}
	return "environments:\n" + environments + "---\n" + shared, "clusters:\n" + named + "helmDefaults: {wait: false}\n" + shared
}

// commit makes the states say what is wanted.
func (b *bench) commit(e *estate, wanted edition) {
	if e.written != nil && *e.written == wanted {
		return
	}
	helmfile, keelson := b.states(wanted)
	b.write(filepath.Join(e.dir, "helmfile.yaml"), helmfile)
	b.write(filepath.Join(e.dir, "keelson.yaml"), keelson)
	b.git(e, "add --all")
	b.git(e, "commit --quiet --allow-empty --message Change")
	e.written = &wanted
}

// empty gives the estate new clusters.
func (b *bench) empty(e *estate) {
	e.sandbox.stop()
	e.sandbox = b.startSandbox(e.name, 0)
	e.deployed = nil
}

// deploy brings the estate to the starting point of a row, unless the row before has left it there. It is not measured.
func (b *bench) deploy(e *estate, wanted edition) {
	b.commit(e, wanted)
	if e.deployed != nil && *e.deployed == wanted {
		return
	}
	if !e.sandbox.running() {
		b.empty(e)
	}
	b.note("Preparing the clusters of %s.", e.name)
	// The way back to the previous versions may delete what the new ones added.
	b.execute(b.command(e, "sync", "apply --allow-delete"))
	e.deployed = &wanted
}

// command returns the job of the estate's own tool: Helmfile once for each environment, or one run of Keelson.
func (b *bench) command(e *estate, helmfileArgs, keelsonArgs string) job {
	if e.byHelmfile {
		return b.perEnvironment(e, b.helmfile, helmfileArgs)
	}
	return e.once(b.keelson, keelsonArgs)
}

func (e *estate) once(program, args string) job {
	return job{dir: e.dir, home: e.name, sandbox: e.sandbox, via: direct, commands: [][]string{commandLine(program, args)}}
}

func (b *bench) perEnvironment(e *estate, program, args string) job {
	j := e.once(program, args)
	j.commands = nil
	for _, cluster := range b.clusters {
		j.commands = append(j.commands, commandLine(program, "-f helmfile.yaml -e "+cluster+" "+args))
	}
	return j
}

func commandLine(program, args string) []string {
	return append([]string{program}, strings.Fields(args)...)
}
