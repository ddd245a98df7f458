package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"
)

// fields are an object's data; a nil map is an object that does not exist.
type fields = map[string]string

// simulation is a model of one release, against which random histories are checked.
type simulation struct {
	*kube
	random   *rand.Rand
	requests *recorder
	// state is the chart, applied the last revision, and live the cluster, by "Kind/name".
	state, applied, live map[string]fields
}

const protectedClaim = "PersistentVolumeClaim/data"

func TestRandomEditsAndApplies(t *testing.T) {
	t.Parallel()
	for seed := range uint64(3) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			k := newStory(t).alpha()
			k.create(crd("Widget", ""))
			m := &simulation{
				kube: k, random: rand.New(rand.NewPCG(seed, 1)), requests: k.record(),
				state: map[string]fields{}, applied: map[string]fields{}, live: map[string]fields{},
			}
			for _, name := range m.names() {
				m.state[name] = fields{"a": "v0", "b": "v0"}
			}
			m.story.state("app, wait: false")
			for range 14 {
				m.apply()
				for range 1 + m.random.IntN(3) {
					m.editState()
				}
				for range m.random.IntN(3) {
					m.editByHand()
				}
			}
		})
	}
}

func (m *simulation) names() []string {
	return []string{"ConfigMap/one", "ConfigMap/two", "Widget/small", protectedClaim}
}

func (m *simulation) pick(from ...string) string { return from[m.random.IntN(len(from))] }

// place is where an object keeps the fields.
func place(name string) string {
	return map[string]string{"ConfigMap": "data", "Widget": "spec", "PersistentVolumeClaim": "metadata labels"}[path.Dir(name)]
}

func (m *simulation) editState() {
	name, key := m.pick(m.names()...), m.pick("a", "b", "c")
	switch roll := m.random.IntN(10); {
	case m.state[name] == nil:
		m.state[name] = fields{key: "v0"}
	case roll == 0:
		delete(m.state, name)
	case roll <= 2:
		delete(m.state[name], key)
	default:
		m.state[name][key] = m.pick("v0", "v1", "v2")
	}
}

func (m *simulation) editByHand() {
	name, key, value := m.pick(m.names()...), m.pick("a", "b", "c"), m.pick("v1", "v2", "fix", "fix", "null")
	switch {
	case m.live[name] == nil || m.live[name][key] == value:
		return
	case name != protectedClaim && m.random.IntN(10) == 0:
		m.t.Logf("by hand: delete %s", name)
		m.delete(name)
		delete(m.live, name)
		return
	}
	m.t.Logf("by hand: %s %s=%s", name, key, value)
	patch := fmt.Sprintf("{%s: %s}", key, value)
	for _, step := range slices.Backward(strings.Fields(place(name))) {
		patch = fmt.Sprintf("{%s: %s}", step, patch)
	}
	m.edit(name, patch)
	m.live[name][key] = value
	if value == "null" {
		delete(m.live[name], key)
	}
}

func (m *simulation) writeChart() {
	var documents []string
	for name, data := range m.state {
		var pairs []string
		for key, value := range data {
			pairs = append(pairs, key+": "+value)
		}
		switch text := strings.Join(pairs, ", "); path.Dir(name) {
		case "ConfigMap":
			documents = append(documents, configMap(path.Base(name), text))
		case "Widget":
			documents = append(documents, widget(path.Base(name), text))
		default:
			documents = append(documents, strings.Replace(claim("data"), "metadata: {", "metadata: {labels: {"+text+"}, ", 1))
		}
	}
	m.chart("app", documents...)
}

// expect returns the cluster after an apply, by the rules of docs/reference/diff.md, or false if it must be refused.
func (m *simulation) expect(overwrite, allowDelete bool) (map[string]fields, bool) {
	next, allowed := map[string]fields{}, true
	for _, name := range m.names() {
		want, was, is := m.state[name], m.applied[name], m.live[name]
		switch {
		case want == nil && is != nil:
			edited := !maps.Equal(is, was)
			allowed = allowed && (allowDelete || name != protectedClaim && (overwrite || !edited))
		case want == nil:
		case is == nil && was != nil && !overwrite:
			allowed = allowed && maps.Equal(want, was)
		case is == nil:
			next[name] = maps.Clone(want)
		default:
			merged, conflict := mergeFields(want, was, is, overwrite)
			next[name] = merged
			allowed = allowed && (overwrite || !conflict)
		}
	}
	return next, allowed
}

// mergeFields returns an object's fields after an update, and whether that overwrites a hand edit.
func mergeFields(want, was, is fields, overwrite bool) (merged fields, conflict bool) {
	merged = maps.Clone(is)
	for _, key := range []string{"a", "b", "c"} {
		changed := want[key] != was[key]
		if changed || overwrite {
			conflict = conflict || is[key] != was[key] && is[key] != want[key]
			merged[key] = want[key]
		}
	}
	maps.DeleteFunc(merged, func(_, value string) bool { return value == "" })
	return merged, conflict
}

func (m *simulation) apply() {
	m.writeChart()
	overwrite, allowDelete := m.random.IntN(4) == 0, m.random.IntN(4) == 0
	flags := []string{"--output", "json", fmt.Sprint("--overwrite-drift=", overwrite), fmt.Sprint("--allow-delete=", allowDelete)}
	next, allowed := m.expect(overwrite, allowDelete)
	m.t.Logf("apply %v\n state %v\n applied %v\n live %v", flags[2:], m.state, m.applied, m.live)

	shown := m.ok(append([]string{"diff"}, flags...)...).target("app")
	m.equal(m.requests.writes(), []string(nil))
	m.equal(len(shown.Refusals) == 0, allowed)
	if !allowed {
		m.fails(append([]string{"apply"}, flags...)...)
		m.equal(m.requests.writes(), []string(nil))
		m.checkCluster()
		return
	}
	m.ok(append([]string{"apply"}, flags...)...)
	m.equal(m.written(),
		slices.DeleteFunc(append([]string{}, shown.changes()...), func(change string) bool { return strings.HasPrefix(change, "drift") }))
	if m.live[protectedClaim] != nil && next[protectedClaim] == nil {
		m.eventually(func() bool { return m.get(protectedClaim) == nil }, "the claim to go")
	}
	m.live = next
	m.applied = map[string]fields{}
	for name, data := range m.state {
		m.applied[name] = maps.Clone(data)
	}
	m.checkCluster()
	m.equal(m.ok("diff", "--output", "json").target("app").Action, "none")
}

// written spells the writes that reached the API server as the plan spells its changes.
func (m *simulation) written() []string {
	changes := []string{}
	kinds := map[string]string{"configmaps": "ConfigMap", "widgets": "Widget", "persistentvolumeclaims": "PersistentVolumeClaim"}
	for _, request := range m.requests.take() {
		_, rest, _ := strings.Cut(request.URL.Path, "/namespaces/"+m.ns+"/")
		resource, name, _ := strings.Cut(rest, "/")
		if !isWrite(request) || resource == "secrets" || resource == "leases" {
			continue
		}
		verb := map[string]string{"POST": "create", "PATCH": "update", "DELETE": "delete"}[request.Method]
		changes = append(changes, fmt.Sprintf("%s %s/%s", verb, kinds[resource], name+request.Header.Get("X-Name")))
	}
	slices.Sort(changes)
	return slices.Compact(changes) // a patch is repeated if a controller wrote in between
}

func (m *simulation) checkCluster() {
	for _, name := range m.names() {
		if m.live[name] == nil {
			m.hasNo(name)
			continue
		}
		for _, key := range []string{"a", "b", "c"} {
			m.is(name, place(name)+" "+key, m.live[name][key])
		}
	}
}
