package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// result is how a program ended. Its checks end the test when they fail.
type result struct {
	s              *story
	args           []string
	code           int
	stdout, stderr string
}

func (r *result) String() string {
	return fmt.Sprintf("$ %s %s\n--- exit %d, stdout:\n%s--- stderr:\n%s", filepath.Base(r.args[0]),
		strings.Join(r.args[1:], " "), r.code, r.stdout, r.stderr)
}

func (r *result) exits(code int) *result {
	r.s.t.Helper()
	if r.code != code {
		r.s.t.Fatalf("want exit code %d:\n%s", code, r)
	}
	return r
}

// has checks stdout and stderr together.
func (r *result) has(texts ...string) *result {
	r.s.t.Helper()
	for _, text := range texts {
		if !strings.Contains(r.stdout+r.stderr, r.s.expand(text)) {
			r.s.t.Fatalf("want %q in:\n%s", r.s.expand(text), r)
		}
	}
	return r
}

func (r *result) lacks(texts ...string) *result {
	r.s.t.Helper()
	for _, text := range texts {
		if strings.Contains(r.stdout+r.stderr, r.s.expand(text)) {
			r.s.t.Fatalf("want no %q in:\n%s", r.s.expand(text), r)
		}
	}
	return r
}

func (r *result) decode(into any) {
	r.s.t.Helper()
	if err := json.Unmarshal([]byte(r.stdout), into); err != nil {
		r.s.t.Fatalf("stdout is not one JSON document: %v\n%s", err, r)
	}
}

// target is an entry of the JSON that diff and apply print.
type target struct {
	Environment, Cluster, Namespace, Name string
	Action, Reason, Result, Error         string
	Provisional                           bool
	Revision                              int
	Refusals                              []struct{ Object, Reason, Remedy, Flag string }
	Health                                struct {
		Status, Message string
		NotGated        []string
	}
	Objects []struct{ APIVersion, Kind, Namespace, Name, Change, Hook string }
}

// changes spells the objects as "create ConfigMap/name", sorted.
func (t target) changes() []string {
	var changes []string
	for _, o := range t.Objects {
		changes = append(changes, fmt.Sprintf("%s %s/%s", o.Change, o.Kind, o.Name))
	}
	slices.Sort(changes)
	return changes
}

func (r *result) targets() []target {
	r.s.t.Helper()
	var document struct {
		Version int
		Targets []target
	}
	r.decode(&document)
	r.s.equal(document.Version, 1)
	return document.Targets
}

// target finds a release by name, or by cluster/name.
func (r *result) target(name string) target {
	r.s.t.Helper()
	for _, t := range r.targets() {
		if t.Name == name || t.Cluster+"/"+t.Name == name {
			return t
		}
	}
	r.s.t.Fatalf("no target %s in:\n%s", name, r)
	return target{}
}

// inOrder checks that the texts come in this order in the progress lines.
func (r *result) inOrder(texts ...string) {
	r.s.t.Helper()
	rest := r.stderr
	for _, text := range texts {
		var found bool
		_, rest, found = strings.Cut(rest, r.s.expand(text))
		if !found {
			r.s.t.Fatalf("want %q in this order in:\n%s", texts, r)
		}
	}
}

// squeezed leaves stdout with one space between columns, and none around its lines.
func (r *result) squeezed() *result {
	var lines []string
	for line := range strings.Lines(r.stdout) {
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	r.stdout = strings.Join(lines, "\n")
	return r
}
