package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

const importedPassword = "an-imported-password"

// installWithHelm puts the release app on both clusters, with values, and bare on alpha, without.
// Their chart is from the repository main, which Helm alone knows.
func (s *story) installWithHelm(password string) *chartServer {
	s.t.Helper()
	s.chart("app", secret("{{ .Release.Name }}", "all: {{ toJson .Values | quote }}"))
	s.tool("helm3", "package", "charts/app", "--version", "1.10.0", "--destination", "repo")
	s.tool("helm3", "repo", "index", "repo")
	server := s.serveFolder("repo", password)
	add := []string{"repo", "add", "main", server.URL}
	if password != "" {
		add = append(add, "--username", "ci", "--password", password)
	}
	s.tool("helm3", add...)
	s.write("given.yaml",
		"password: "+importedPassword+"\ntag: '1.10'\nanswer: 'yes'\nsizes: [1, 2.5, 3000000]\nscript: |\n  {{ not a template }}\n")
	s.helm("helm3", "install", "app", "main/app", "--create-namespace", "-f", "given.yaml")
	s.helm("helm3", "install", "bare", "main/app")
	s.tool("helm3", "install", "app", "main/app", "--create-namespace", "-f", "given.yaml",
		"--set", "site=beta", "--kube-context", "beta", "-n", "$NS")
	s.check(os.Remove(filepath.Join(s.dir, "given.yaml")))
	server.asked()
	return server
}

func importing(more ...string) []string {
	return append([]string{"init", "--from-cluster", "--context", "alpha", "--namespace", "$NS", "--name", "$NS"}, more...)
}

// holdsNowhere checks every file of the story's folder.
func (s *story) holdsNowhere(text string) {
	s.t.Helper()
	s.check(filepath.WalkDir(s.dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.Contains(s.read(strings.TrimPrefix(path, s.dir)), text) {
			s.t.Errorf("%s holds %q", path, text)
		}
		return err
	}))
}

func TestTheStateThatInitWritesApplies(t *testing.T) {
	s := newStory(t)
	s.ok("init", "--name", "$NS", "--context", "alpha").lacks("cannot be applied")
	s.write("charts/hello/templates/version.yaml", configMap("version", "major: "+helmMajor))
	s.equal(s.ok("validate").stderr, "")
	s.ok("apply")
	s.alpha().in("hello").is("ConfigMap/hello", "data greeting", "Hello from alpha")
	s.alpha().in("hello").is("ConfigMap/version", "data major", "v4")
	s.clean()
}

func TestInitFromClusterEncryptsValuesAndChangesNothing(t *testing.T) {
	s := newStory(t)
	server := s.installWithHelm("")
	s.helm("helm3", "install", "gone", "main/app")
	s.helm("helm3", "uninstall", "gone", "--keep-history")
	server.asked()
	s.ok(importing("--context", "beta", "--age", s.key.Recipient().String())...).lacks(importedPassword, "cannot be applied")
	s.equal(server.asked(), "")
	s.holdsNowhere(importedPassword)
	_, declared, _ := strings.Cut(s.read("keelson.yaml"), "repositories:")
	s.equal(declared, `
  - {name: main, url: "`+server.URL+`"}

releases:
  - name: app
    namespace: $NS
    chart: main/app
    version: 1.10.0
    clusters: [alpha, beta]
    helmVersion: 3
    secrets: ["values/{{ .Cluster.Name }}/$NS/app.sops.yaml"]
  - name: bare
    namespace: $NS
    chart: main/app
    version: 1.10.0
    clusters: [alpha]
    helmVersion: 3
`)
	s.tool("sops", "decrypt", "values/beta/$NS/app.sops.yaml").has(importedPassword, "site: beta")
	s.tool("helm3", "repo", "remove", "main")
	s.ok("validate")
	s.clean()
	s.ok("apply")
	s.equal(s.alpha().revisions("app"), "deployed")
	s.clean()
}

func TestInitFromClusterWithoutAKeyCannotBeAppliedUntilTheValuesAreThere(t *testing.T) {
	s := newStory(t)
	s.installWithHelm("a-repository-password")
	const command = "helm get values app --namespace $NS --kube-context alpha --revision 1 --output yaml"
	s.ok(importing()...).has("cannot be applied until", "--age RECIPIENT", "values/alpha/$NS/app.sops.yaml: "+command).
		lacks(importedPassword)
	s.holdsNowhere(importedPassword)
	s.holdsNowhere("a-repository-password")
	s.fails("apply").has("values/alpha/$NS/app.sops.yaml does not exist")
	s.equal(s.alpha().revisions("app"), "deployed")
	s.encrypt(s.expand("values/alpha/$NS/app.sops.yaml"), s.tool("helm3", strings.Fields(command)[1:]...).stdout)
	s.clean()

	s.write("ruled/.sops.yaml", "creation_rules: [{path_regex: 'sops.yaml$', age: "+s.key.Recipient().String()+"}]\n")
	s.ok(importing("ruled")...).lacks("cannot be applied")
	s.holdsNowhere(importedPassword)
	s.clean("-f", "ruled")

	s.ok(importing("plain", "--show-secrets")...).has("may hold passwords").lacks(importedPassword)
	info, err := os.Stat(filepath.Join(s.dir, "plain/values/alpha", s.ns, "app.yaml"))
	s.check(err)
	s.equal(info.Mode().Perm(), os.FileMode(0o600))
	s.clean("-f", "plain")
}

func TestInitFromClusterNeverGuessesARepository(t *testing.T) {
	s := newStory(t)
	server := s.installWithHelm("")
	age := "--age=" + s.key.Recipient().String()
	s.tool("helm3", "repo", "add", "same", server.URL)
	s.ok(importing("mirrored", age)...).lacks("FILL-IN")

	s.packageChart("other", "1.10.0")
	s.tool("helm3", "repo", "add", "other", s.serveFolder("other", "").URL)
	s.ok(importing("ambiguous", age)...).has("FILL-IN/app", "main and other have different charts")
	s.fails("apply", "-f", "ambiguous").has("FILL-IN")
	s.replace("ambiguous/keelson.yaml", "FILL-IN", "main")
	s.clean("-f", "ambiguous")

	s.tool("helm3", "repo", "remove", "main", "same", "other")
	s.ok(importing("unknown", age)...).has("Say where the chart app 1.10.0 comes from", "no repository in `helm repo list`")
	s.fails("apply", "-f", "unknown").has("FILL-IN")
}

func TestInitFromClusterTakesTheDeployedRevisionAndSaysWhatIsOdd(t *testing.T) {
	s := newStory(t)
	s.fails(importing()...).has("no Helm release was found")
	s.fails(importing("--context", "btea")...).has(`did you mean "beta"?`)
	s.run(importing("--context", "alpha")...).exits(3).has("lead to one cluster")

	s.app(configMap("{{ .Release.Name }}", "{{ .Values.key | default \"a\" }}: b"))
	s.ok("apply")
	s.helm("helm3", "install", "broken", "./charts/app", "--set", "key=good")
	s.startProgram(tool(t, "helm3"), "upgrade", "broken", "./charts/app", "--set", "key=not/valid",
		"--kube-context", "alpha", "-n", "$NS").wait().exits(1)
	s.ok(importing("new", "--name", "another", "--show-secrets")...).
		has("revision 2 is failed; the state has the chart and values of revision 1", `alpha/$NS/app belongs to the state "$NS"`)
	s.equal(s.read(s.expand("new/values/alpha/$NS/broken.yaml")), "key: good\n")

	s.helm("helm3", "install", "clash", "./charts/app", "--set", "sops.enabled=true")
	s.ok(importing("clash", "--age", s.key.Recipient().String())...).has("alpha/$NS/clash were not written", `top-level key "sops"`)
}

func TestInitGivesATeamItsStart(t *testing.T) {
	team := newTeam(t)
	team.git("rm", "-r", "keelson.yaml", "charts")
	team.ok("init", "--name", "$NS", "--context", "alpha", "--context", "beta", "--age", team.key.Recipient().String(), "--ci", "github").
		has("applies every branch to alpha with no approval").lacks("warning")
	team.equal(team.ok("validate").stderr, "")
	team.file("keelson.yaml").has("after: [alpha]", "rollout:")
	team.file(".github/workflows/rollback.yaml").has("default: beta}").lacks("Copy to", "Gitea")

	// sops finds the recipient by itself.
	team.write("values/hello.sops.yaml", "greeting: a-secret-greeting\n")
	team.tool("sops", "encrypt", "--in-place", "values/hello.sops.yaml")
	team.replace("keelson.yaml", "namespace: hello\n", "namespace: $NS\n    secrets: [values/hello.sops.yaml]\n")
	team.equal(team.ok("validate").stderr, "")
	team.push()

	written := filepath.Join(team.dir, ".github/workflows/platform.yaml")
	team.cameFrom("[]")
	team.actions(written, "test", "main").exits(0)
	team.alpha().is("ConfigMap/hello", "data greeting", "a-secret-greeting")
	team.on("beta").hasNo("ConfigMap/hello")
	team.actions(written, "review hand-over", "main").exits(0)
	team.actions(written, "receive promote", "main").exits(0)
	team.on("beta").has("ConfigMap/hello")

	team.branch("greeting")
	team.write("charts/hello/templates/more.yaml", configMap("more", "a: b"))
	team.push()
	team.actions(written, "apply", "greeting").exits(0)
	team.alpha().has("ConfigMap/more")
	team.on("beta").hasNo("ConfigMap/more")
}

func TestInitWritesEachPipelineForTheRepositoryThatItIsIn(t *testing.T) {
	s := newStory(t)
	for system, file := range map[string]string{
		"github": ".github/workflows/platform.yaml", "gitlab": ".gitlab-ci.yml", "gitea": ".gitea/workflows/platform.yaml",
	} {
		s.git("init", "--initial-branch=master", system)
		s.ok("init", system, "--context", "default", "--context", "1.10", "--context", "production", "--ci", system).lacks("warning")
		s.equal(s.ok("validate", "-f", system).has("3 releases on 3 clusters").stderr, "")
		s.ok("list", "-f", system).has("default_1", "production")
		s.file(system + "/keelson.yaml").has("defaultBranch: master")
		s.file(system+"/"+file).has("apply --env default_1").lacks("--env infra-test", "'main'", "Copy to")
		s.check(yaml.Unmarshal([]byte(s.read(system+"/"+file)), new(map[string]any)))
	}
	s.file("gitea/.gitea/workflows/rollback.yaml").lacks("environment: production")
	s.ok("init", "github/below", "--context", "alpha", "--ci", "github").has("only at the top of its repository")
	s.equal(s.ok("validate", "-f", "github/below").stderr, "")

	s.write("keyed/.sops.yaml", "# mine\n")
	s.fails("init", "keyed", "--age", s.key.Recipient().String()).has(".sops.yaml exists")
}

func TestInitFromClusterAcknowledgesAReleaseThatIsTriedNowhereFirst(t *testing.T) {
	s := newStory(t)
	s.installWithHelm("")
	age := "--age=" + s.key.Recipient().String()
	s.ok(importing("ordered", "--context", "beta", age, "--ci", "gitlab")...).has("Wrote ordered/.sops.yaml")
	s.file("ordered/keelson.yaml").has("\n    after: [alpha]")
	s.equal(s.ok("validate", "-f", "ordered").stderr, "")

	s.write("reversed/.sops.yaml", s.read("ordered/.sops.yaml"))
	s.ok("init", "reversed", "--from-cluster", "--context", "beta", "--context", "alpha", "-n", "$NS", age).
		has("No earlier environment has alpha/$NS/bare", ".sops.yaml is there already")
	s.file("reversed/keelson.yaml").has("\n    after: [beta]", "acknowledge: {skipsEnvironments: true}")
	s.equal(s.ok("validate", "-f", "reversed").stderr, "")
	s.clean("-f", "reversed")
}
