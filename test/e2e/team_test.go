package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// team is a git repository with a state for two clusters: alpha is infra-test, which every
// branch shares, and beta is production. Its own folder is the first person's clone.
type team struct {
	*story
	origin string
}

const teamState = `
name: $NS
clusters: {alpha: {}, beta: {}}
environments:
  production: {clusters: [beta], after: [infra-test]}
  infra-test: {clusters: [alpha], branches: ["*"]}
releases:
`

func teamRelease(name string) string {
	return "  - {name: " + name + ", namespace: $NS, chart: ./charts/app, values: [values/" + name + ".yaml]}\n"
}

// newTeam declares the releases, each a ConfigMap of its name whose v is "one", and pushes main.
func newTeam(t *testing.T, releases ...string) *team {
	t.Helper()
	s := newStory(t)
	s.unsetVariables("KEELSON_BRANCH=")
	s.setPath(filepath.Dir(world.keelson))
	s.setenv("GIT_CONFIG_NOSYSTEM", "1")
	team := &team{s, filepath.Join(t.TempDir(), "origin.git")}
	s.git("init", "--bare", "--initial-branch=main", team.origin)
	s.git("init", "--initial-branch=main")
	s.git("remote", "add", "origin", team.origin)
	s.introduce("Developer One")
	s.chart("app", configMap("{{ .Release.Name }}", "v: {{ .Values.v }}"))
	s.write("keelson.yaml", teamState)
	for _, name := range releases {
		s.add(name)
	}
	s.push()
	return team
}

func (s *story) git(args ...string) string {
	s.t.Helper()
	return strings.TrimSpace(s.startProgram("git", args...).wait().exits(0).stdout)
}

func (s *story) introduce(name string) {
	s.t.Helper()
	s.git("config", "user.name", name)
	s.git("config", "user.email", "developer@example.org")
}

func (s *story) add(release string) {
	s.t.Helper()
	s.write("keelson.yaml", s.read("keelson.yaml")+teamRelease(release))
	s.set(release, "one")
}

func (s *story) set(release, v string) { s.write("values/"+release+".yaml", "v: "+v+"\n") }

// push commits everything, and pushes the current branch whatever the remote has.
func (s *story) push() {
	s.t.Helper()
	s.git("add", "--all")
	s.git("commit", "--allow-empty", "--message", "Change the platform")
	s.git("push", "--force", "origin", "HEAD")
}

// branch starts a branch, or starts it again, from the newest main.
func (s *story) branch(name string) {
	s.t.Helper()
	s.git("fetch", "origin")
	s.git("checkout", "--no-track", "-B", name, "origin/main")
}

// clone gives someone else a folder of their own.
func (t *team) clone(flags ...string) *story {
	t.t.Helper()
	other := *t.story
	other.dir = t.t.TempDir()
	other.env = slices.Clone(t.env)
	other.git(slices.Concat([]string{"clone"}, flags, []string{"file://" + t.origin, "."})...)
	other.introduce("Developer Two")
	return &other
}

// runs checks each release's v on a cluster, given as "web=one db=two"; "web=" is absent.
func (t *team) runs(cluster, want string) {
	t.t.Helper()
	k := t.on(cluster)
	for pair := range strings.FieldsSeq(want) {
		if name, v, _ := strings.Cut(pair, "="); v == "" {
			k.hasNo("ConfigMap/" + name)
		} else {
			k.is("ConfigMap/"+name, "data v", v)
		}
	}
}

// claimed checks all claims, given as "web=feature/a db=feature/b".
func (t *team) claimed(want string) {
	t.t.Helper()
	var claims []struct{ Name, Branch string }
	t.ok("claims", "list", "--output", "json").decode(&claims)
	var got []string
	for _, claim := range claims {
		got = append(got, claim.Name+"="+claim.Branch)
	}
	t.equal(strings.Join(got, " "), want)
}
