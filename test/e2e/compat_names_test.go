package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// These tests read the commands, flags, keys and JSON fields from the release, and look for each in the current binary.

// nameSet has one line for each thing that users may rely on.
type nameSet map[string]bool

// without returns the names that the other set lacks, sorted.
func (n nameSet) without(other nameSet) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(n)), func(name string) bool { return other[name] })
}

// requireKept checks that every released name is still there. The samples are released names,
// which show that the list was read properly.
func requireKept(t testing.TB, old, current nameSet, samples ...string) {
	t.Helper()
	for _, sample := range samples {
		if !old[sample] {
			t.Errorf("%q is not among the released names:\n%s", sample, strings.Join(old.without(nil), "\n"))
		}
	}
	if lost := old.without(current); len(lost) > 0 {
		t.Errorf("these were released, and are gone or have changed:\n%s", strings.Join(lost, "\n"))
	}
}

// releasedFlag is what testdata/list_flags.go prints for a flag.
type releasedFlag struct {
	Name, Shorthand, Type string
	NeedsValue            bool
}

// listReleasedFlags returns the flags of each command, inherited and hidden ones too.
func listReleasedFlags() (flags map[string][]releasedFlag, err error) {
	build, err := world.released()
	if err != nil {
		return nil, err
	}
	overlay := filepath.Join(world.work, "overlay.json")
	added := filepath.Join(world.root, "test/e2e/testdata/list_flags.go")
	if err := os.WriteFile(overlay, fmt.Appendf(nil, `{"Replace": {"pkg/cli/list_flags.go": %q}}`, added), 0o644); err != nil {
		return nil, err
	}
	listed, err := runGo(build.source, "run", "-overlay", overlay, "./cmd/keelson")
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal([]byte(listed), &flags)
	return flags, err
}

// uses returns arguments that give the flag in each of its spellings, and with each of its choices.
func (f releasedFlag) uses() (args []string) {
	spellings := []string{"--" + f.Name}
	if f.Shorthand != "" {
		spellings = append(spellings, "-"+f.Shorthand)
	}
	values := []string{"1"} // a number, a duration, a text and a boolean alike
	if strings.Contains(f.Type, "|") {
		values = strings.Split(f.Type, "|")
	}
	for _, spelling := range spellings {
		if !f.NeedsValue {
			args = append(args, spelling)
		}
		for _, value := range values {
			args = append(args, spelling+"="+value)
		}
	}
	return args
}

// helpLine matches a flag's shorthand, its name, and the type of a value that it cannot do without.
var helpLine = regexp.MustCompile(`(?m)^ +(?:-(\w), )?--([\w-]+)( [\w|]+ )?`)

func TestReleasedCommandsAndFlagsRemain(t *testing.T) {
	s := newStory(t)
	commands, err := world.releasedFlags()
	s.check(err)
	s.equal(slices.Contains(commands["claims list"], releasedFlag{"helm-binary", "b", "string", true}), true)
	s.equal(slices.Contains(commands["diff"], releasedFlag{"environment", "", "string", true}), true)
	for command, flags := range commands {
		args := append(strings.Fields(command), "--help")
		for _, flag := range flags {
			args = append(args, flag.uses()...)
		}
		// Flags are parsed before the help is printed, so an unknown flag or choice is a usage error.
		help := s.ok(args...).has("Usage:\n  keelson " + command)
		for _, line := range helpLine.FindAllStringSubmatch(help.stdout, -1) {
			shorthand, name, needsValue := line[1], line[2], line[3] != ""
			changed := func(f releasedFlag) bool {
				return f.Name == name && (f.NeedsValue != needsValue || f.Shorthand != "" && f.Shorthand != shorthand)
			}
			if slices.ContainsFunc(flags, changed) {
				t.Errorf("keelson %s: --%s has another shorthand, or takes its value in another way", command, name)
			}
		}
	}
}

// schemaNode is the part of a JSON Schema that says which keys and values there are.
type schemaNode struct {
	Ref                     string `json:"$ref"`
	Type                    []string
	Enum                    []any
	AnyOf                   []*schemaNode
	Items                   *schemaNode
	Properties, Definitions map[string]*schemaNode
	AdditionalProperties    json.RawMessage
}

// stateKeys lists each key's path with each type and choice that it takes, as in ".releases[].name string".
func (s *story) stateKeys() nameSet {
	s.t.Helper()
	var root schemaNode
	s.ok("schema").decode(&root)
	keys := nameSet{}
	var walk func(path string, node *schemaNode, enclosing []string)
	walk = func(path string, node *schemaNode, enclosing []string) {
		if node == nil || slices.Contains(enclosing, node.Ref) {
			return
		}
		keys[path] = true
		for _, accepted := range node.Type {
			keys[path+" "+accepted] = true
		}
		for _, accepted := range node.Enum {
			keys[fmt.Sprint(path, " ", accepted)] = true
		}
		if name, ok := strings.CutPrefix(node.Ref, "#/definitions/"); ok {
			walk(path, root.Definitions[name], append(slices.Clone(enclosing), node.Ref))
		}
		for _, alternative := range node.AnyOf {
			walk(path, alternative, enclosing)
		}
		for key, property := range node.Properties {
			walk(path+"."+key, property, enclosing)
		}
		walk(path+"[]", node.Items, enclosing)
		var others schemaNode
		if json.Unmarshal(node.AdditionalProperties, &others) == nil { // otherwise it is absent or false
			walk(path+".*", &others, enclosing)
		}
	}
	walk("", &root, nil)
	return keys
}

func TestReleasedStateKeysRemain(t *testing.T) {
	s := newStory(t)
	requireKept(t, s.released().stateKeys(), s.stateKeys(), ".releases[].name string", ".environments.*.after[]", ".helmDefaults.crds skip")
}

// addJSON adds the path and type of each value in a document, as in "diff: .targets[].name string".
func (n nameSet) addJSON(path string, value any) {
	switch value := value.(type) {
	case nil:
		n[path] = true
		return
	case map[string]any:
		for key, item := range value {
			n.addJSON(path+"."+key, item)
		}
	case []any:
		for _, item := range value {
			n.addJSON(path+"[]", item)
		}
	}
	n[path] = true
	n[fmt.Sprintf("%s %T", path, value)] = true
}

// eventfulFleet leaves a drift, a refusal, a hook, a claim, an orphan, differing versions and a broken
// release, so that the commands have a use for every field of their JSON.
func eventfulFleet(t *testing.T) *story {
	team := newTeam(t, "claimed", "web")
	k := team.alpha()
	team.chart("db", claim("data"), configMap("db", "v: one"), job("setup", "setup:one"), hook(job("migrate", "migrate"), "pre-upgrade"))
	team.write("keelson.yaml", team.read("keelson.yaml")+"  - {name: db, namespace: $NS, chart: ./charts/db, values: [{a: 1}, {a: 2}]}\n")
	team.add("orphan")
	team.push()
	team.ok("apply")

	team.replace("keelson.yaml", teamRelease("orphan"), "")
	team.replace("charts/app/Chart.yaml", "1.0.0", "1.1.0")
	team.ok("apply", "--env", "infra-test", "-l", "name=web")
	team.replace("charts/db/templates/all.yaml", "one", "two")
	team.push()
	k.edit("ConfigMap/db", "data: {v: by-hand}")
	k.edit("Secret/sh.helm.release.v1.orphan.v1", "metadata: {labels: {status: failed}}")
	holder := team.clone()
	holder.branch("feature")
	holder.set("claimed", "feature")
	holder.ok("apply")
	team.write("object.yaml", deployment("web", 1, "image: web"))
	team.write("objects.yaml", deployment("web", 1, "image: web")+"\n---\n"+claim("data"))
	return team.story
}

func TestReleasedJSONFieldsRemain(t *testing.T) {
	s := eventfulFleet(t)
	old, current := nameSet{}, nameSet{}
	var tried []string
	compare := func(command string, args ...string) {
		t.Helper()
		args = slices.Concat(strings.Fields(command), []string{"--output", "json"}, args)
		var before, after any
		oldRun := s.released().run(args...)
		oldRun.decode(&before)
		s.run(args...).exits(oldRun.code).decode(&after)
		old.addJSON(command+": ", before)
		current.addJSON(command+": ", after)
		tried = append(tried, command)
	}
	for _, command := range []string{"diff", "status", "list", "claims list", "health list", "version"} {
		compare(command)
	}
	for _, command := range []string{"apply", "sync", "destroy"} {
		compare(command, "--env", "infra-test", "-l", "name=db", "--yes") // each is refused, so both binaries see the same cluster
	}
	compare("list", "--output", "matrix")
	compare("explain", "alpha/$NS/db")
	compare("health eval", "object.yaml")
	compare("health eval", "objects.yaml")
	compare("doctor", "--rules")
	s.alpha().useRole("reader", `[{apiGroups: [""], resources: [secrets], verbs: [get, list]}]`)
	compare("doctor", "--cluster", "alpha")
	requireKept(t, old, current, "diff: .targets[].objects[].drift[].manager string", "list: [].installed bool")

	// The comparison is only complete if it saw every command that prints JSON, and every field.
	commands, err := world.releasedFlags()
	s.check(err)
	for command, flags := range commands {
		printsJSON := slices.ContainsFunc(flags, func(f releasedFlag) bool { return strings.Contains(f.Type, "json") })
		if printsJSON && !slices.Contains(tried, command) {
			t.Errorf("the JSON of %s was not compared", command)
		}
	}
	seen := strings.Join(old.without(nil), "\n")
	for _, field := range s.releasedJSONTags() {
		if !strings.Contains(seen, "."+field+" ") {
			t.Errorf("no command printed the field %s", field)
		}
	}
}

// releasedJSONTags returns the names in the JSON tags of the released packages that make output.
func (s *story) releasedJSONTags() (names []string) {
	s.t.Helper()
	tag := regexp.MustCompile(`json:"(\w+)`)
	for _, dir := range []string{"pkg/cli", "pkg/internal/app", "pkg/internal/report"} {
		paths, err := filepath.Glob(filepath.Join(released(s.t).source, dir, "*.go"))
		s.check(err)
		for _, path := range paths {
			text, err := os.ReadFile(path)
			s.check(err)
			for _, match := range tag.FindAllSubmatch(text, -1) {
				names = append(names, string(match[1]))
			}
		}
	}
	return names
}
