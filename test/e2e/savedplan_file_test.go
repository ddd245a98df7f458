package e2e

import (
	"encoding/binary"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"
)

// savedPlan has what the JSON of a plan holds beyond its targets' summaries.
type savedPlan struct {
	Version                     int
	ID, Commit, State, Checksum string
	Created                     time.Time
	Clusters                    []struct{ Name, UID, Server string }
	Selection                   struct {
		Environment string
		Selectors   []string
	}
	Consent struct{ AllowDelete, Prune []string }
	Edges   []struct{ From, To, Kind string }
	Targets []struct{ Objects []savedObject }
}

type savedObject struct {
	Kind, Name, Change string
	Fields             []savedField
	After              map[string]any
}

type savedField struct {
	Path          string
	Before, After any
}

// file lets a story check a file as it checks output.
func (s *story) file(path string) *result {
	s.t.Helper()
	return &result{s: s, args: []string{"cat", path}, stdout: s.read(path)}
}

func (s *story) savedPlan() (saved savedPlan) {
	s.t.Helper()
	s.file(planFile).decode(&saved)
	return saved
}

// object finds "Kind/name", and returns the zero value if the plan does not have it.
func (p savedPlan) object(name string) savedObject {
	for _, target := range p.Targets {
		for _, object := range target.Objects {
			if object.Kind+"/"+object.Name == name {
				return object
			}
		}
	}
	return savedObject{}
}

// reviewer has the story's plan in a folder of their own, and no state, cluster, chart or key.
func (s *story) reviewer() *story {
	s.t.Helper()
	other := *s
	other.dir = s.t.TempDir()
	other.env = []string{"HOME=" + s.t.TempDir(), "GORACE=atexit_sleep_ms=0"}
	other.write(planFile, s.read(planFile))
	return &other
}

// busyPlan leaves a state whose plan has most of what a plan can show, on two clusters.
func (s *story) busyPlan() {
	s.t.Helper()
	const password = "password: {{ quote .Values.db.password }}"
	state := func(releases ...string) {
		s.state(releases...)
		s.replace("keelson.yaml", "  alpha: {}", "  alpha: {}\n  beta: {}")
	}
	s.chart("app", configMap("settings", "a: one, "+password), configMap("edited", "a: one"), configMap("leaves", "a: one"),
		configMap("removed", "a: one"), secret("login", password), claim("data"))
	s.chart("old", configMap("old", "a: one"))
	s.password(oldPassword)
	state("app, secrets: [secrets.yaml], wait: false", "old")
	s.ok("apply")

	s.alpha().edit("ConfigMap/edited", "data: {a: by-hand}")
	s.alpha().delete("ConfigMap/removed")
	s.password(newPassword)
	s.chart("app", configMap("settings", `a: "<b>größer</b> & ##[more]", `+password), configMap("edited", "a: one"),
		configMap("removed", "a: one"), secret("login", password), hook(job("migrate", "migrate:2"), "pre-upgrade"))
	s.chart("new", crd("Widget", ""), widget("small", "size: 1, share: 0.5, large: 9007199254740993"),
		configMap("long", `text: {{ until 300 | join "\n" | quote }}`))
	state("app, secrets: [secrets.yaml], wait: false", "new, needs: [app]")
}

func TestShowPrintsAPlanAsDiffDid(t *testing.T) {
	s := newStory(t)
	s.busyPlan()
	for _, flags := range [][]string{{}, {"--full"}, {"-o", "markdown"}, {"-o", "markdown", "--full"}, {"-o", "json"}} {
		printed := s.savePlan(flags...).has("migrate", "by-hand", "--allow-delete", "(hidden)")
		shown := s.reviewer().ok(append([]string{"show", planFile}, flags...)...)
		s.equal(shown.stdout, printed.stdout)
		s.equal(shown.stderr, "")
		s.file(planFile).lacks(spellings(oldPassword, newPassword)...)
	}

	// Saving changes nothing in what diff prints, whichever way the plan is saved.
	for _, flags := range [][]string{{}, {"--allow-delete", "--prune", "--overwrite-drift", "--context", "1"}} {
		plain := s.ok(append([]string{"diff"}, flags...)...).stdout
		s.equal(s.savePlan(flags...).stdout, plain)
		s.write(planFile, s.ok(append([]string{"diff", "-o", "json"}, flags...)...).stdout)
		s.equal(s.reviewer().run("show", planFile, "--detailed-exitcode").exits(2).stdout, plain)
	}
	s.applyPlan().exits(0).has("2 installed", "2 upgraded", "2 uninstalled")
	s.equal(s.savePlan().stdout, s.reviewer().ok("show", planFile, "--detailed-exitcode").has("No changes").stdout)
}

func TestShowPrintsAPlanThatFailed(t *testing.T) {
	s := newStory(t)
	s.chart("db", `{{ fail "no database" }}`)
	s.chart("app", configMap("settings", "a: one"))
	s.state("db", "app, needs: [db]")
	printed := s.fails("diff", "--out", planFile).has("no database")
	s.equal(s.reviewer().ok("show", planFile).stdout, printed.stdout)

	// The reviewer has seen nothing of db, so the plan does not cover it once it is mended.
	s.chart("db", configMap("db", "a: one"))
	s.planRefused(s.alpha().record(), 1).has(notCovered, "alpha/$NS/db: the plan showed it as refused or as an error")
}

func TestTheJSONOfAPlan(t *testing.T) {
	team := newTeam(t, "db", "web")
	k := team.alpha()
	version := func(documents ...string) {
		team.chart("app", configMap("{{ .Release.Name }}", "v: {{ .Values.v }}"),
			`{{ if eq .Release.Name "web" }}`, strings.Join(documents, "\n---\n"), "{{ end }}")
	}
	version(configMap("leaves", "a: one"), configMap("edited", "a: one"), secret("login", "password: "+oldPassword))
	team.ok("apply", "--env", "infra-test")
	k.edit("ConfigMap/edited", "data: {a: by-hand}")
	version(configMap("arrives", "a: one"), configMap("edited", "a: one"), secret("login", "password: "+newPassword))
	team.set("web", "two")
	team.replace("keelson.yaml", "name: web,", "name: web, needs: [db],")

	printed := team.savePlan("--env", "infra-test", "-l", "namespace=$NS", "--allow-delete=*/web", "-o", "json")
	team.equal(team.read(planFile), printed.stdout)
	saved := team.savedPlan()
	team.equal([]any{saved.Version, saved.State, saved.Commit}, []any{1, team.ns, team.git("rev-parse", "HEAD")})
	team.equal([]bool{saved.ID != "", !saved.Created.IsZero(), strings.HasPrefix(saved.Checksum, "sha256:")}, []bool{true, true, true})
	team.equal(saved.Clusters,
		[]struct{ Name, UID, Server string }{{"alpha", k.field("Namespace/kube-system", "metadata uid"), k.config.Host}})
	team.equal(append(saved.Selection.Selectors, saved.Selection.Environment), []string{"namespace=$NS", "infra-test"})
	team.equal([][]string{saved.Consent.AllowDelete, saved.Consent.Prune}, [][]string{{"*/web"}, {}})
	team.equal(slices.ContainsFunc(saved.Edges, func(edge struct{ From, To, Kind string }) bool {
		return strings.HasSuffix(edge.From, "/db") && strings.HasSuffix(edge.To, "/web") && edge.Kind != ""
	}), true)
	team.ok("show", planFile, "-o", "markdown").has("Plan " + saved.ID + ", made at commit " + saved.Commit[:8] + ".")

	for name, want := range map[string]struct {
		change string
		fields []savedField
		data   any
	}{
		"ConfigMap/web":     {"update", []savedField{{"data.v", "one", "two"}}, map[string]any{"v": "two"}},
		"Secret/login":      {"update", []savedField{{"data.password", "(hidden)", "(hidden)"}}, map[string]any{"password": "(hidden)"}},
		"ConfigMap/arrives": {"create", []savedField{}, map[string]any{"a": "one"}},
		"ConfigMap/leaves":  {"delete", []savedField{}, nil},
		"ConfigMap/edited":  {"drift", []savedField{}, nil},
	} {
		object := saved.object(name)
		team.equal([]any{name, object.Change, object.Fields, object.After["data"], object.After == nil},
			[]any{name, want.change, want.fields, want.data, want.data == nil})
	}

	// A suppressed object has no contents in the file, and is compared all the same.
	team.savePlan("--env", "infra-test", "--suppress", "ConfigMap")
	suppressed := savedObject{Kind: "ConfigMap", Name: "web", Change: "update", Fields: []savedField{}}
	team.equal(team.savedPlan().object("ConfigMap/web"), suppressed)
	team.equal(team.savedPlan().ID != saved.ID, true)
	team.set("web", "three")
	team.applyPlan().exits(1).has(notCovered, "ConfigMap $NS/web")
	team.set("web", "two")
	team.applyPlan().exits(0)
	team.runs("alpha", "web=two")
}

func TestAPlanIsReadHoweverItWasSavedAgain(t *testing.T) {
	s := newStory(t)
	requests := s.alpha().record()
	s.app(crd("Widget", ""), widget("small", `text: "<größer> & \U0001F6A2", share: 0.5, tiny: 0.00000001, large: 9007199254740993`))
	printed := s.savePlan().stdout
	text := s.read(planFile)
	var document any
	s.file(planFile).decode(&document)
	compact, err := json.Marshal(document)
	s.check(err)
	windows := "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")
	powerShell, err := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune(windows)))
	s.check(err)

	for _, saved := range []string{windows, string(powerShell), string(compact), s.tool("jq", "--tab", ".", planFile).stdout} {
		s.write(planFile, saved)
		s.equal(s.ok("show", planFile).stdout, printed)
		s.applyPlan().exits(0).has("1 installed")
		s.ok("destroy", "--yes", "--allow-delete")
		s.eventually(func() bool { return s.alpha().get("CustomResourceDefinition/widgets.$GROUP") == nil }, "the CRD to go")
	}
	s.write(planFile, strings.Replace(string(compact), "0.5", "0.6", 1))
	s.planRefused(requests, 1).has("is damaged")
}

func TestAFileThatIsNoUsablePlan(t *testing.T) {
	s := newStory(t)
	requests := s.alpha().record()
	s.app(configMap("settings", "a: one"))
	s.savePlan()
	text := s.read(planFile)
	const damaged = planFile + " is damaged"
	for _, c := range []struct{ text, want string }{
		{"", damaged},
		{text[:len(text)/2], damaged},
		{text + text, damaged},
		{"null", damaged},
		{`{"version": 1}`, damaged},
		{"<html>Sign in</html>", damaged},
		{"PK\x03\x04\x00\xff", damaged},
		{s.ok("status", "-o", "json").stdout, damaged},
		{strings.Replace(text, `"a": "one"`, `"a": "two"`, 1), damaged},
		{s.tool("jq", `.consent.prune = ["*"]`, planFile).stdout, damaged},
		{s.tool("jq", "del(.checksum)", planFile).stdout, damaged},
		{`{"version": 2, "targets": {}}`, "upgrade Keelson"},
	} {
		s.write(planFile, c.text)
		s.planRefused(requests, 1).has(c.want)
		s.equal(s.fails("show", planFile).has(planFile, c.want).stdout, "")
	}
	s.removeFile(planFile)
	s.planRefused(requests, 1).has("keelson diff --out")
	s.fails("show", planFile).has(planFile)
}

func TestMistakesInTheFlagsOfSavedPlans(t *testing.T) {
	s := newStory(t)
	requests := s.alpha().record()
	s.app(secret("login", "password: "+newPassword))
	s.run("diff", "--out", planFile, "--show-secrets").exits(3).has("--out", "--show-secrets")
	s.equal(pathExists(filepath.Join(s.dir, planFile)), false)
	s.ok("diff", "-o", "json", "--show-secrets").has("always masked").lacks(spellings(newPassword)...)

	// An unset variable in a pipeline must not turn a reviewed apply into a plain one.
	s.run("apply", "--plan", "").exits(3)
	s.run("diff", "--out", "").exits(3)
	s.run("show").exits(3)
	s.run("apply", "plans/"+planFile).exits(3).has("--plan")
	for _, meantForOutput := range []string{"-", "json", "markdown"} {
		s.run("diff", "--out", meantForOutput).exits(3).has("use --output")
	}
	s.equal(requests.writes(), []string(nil))

	s.check(os.Mkdir(filepath.Join(s.dir, "folder"), 0o755))
	s.fails("diff", "--out", "folder").has("save the plan", "folder")
}

func TestAPlanIsNotSavedOverItsInputs(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("settings", "a: one"))
	s.write("values.yaml", "a: one")
	s.encrypt("secrets.yaml", "password: "+newPassword)
	s.state("app, values: [values.yaml], secrets: [secrets.yaml]")
	s.check(os.Symlink("keelson.yaml", filepath.Join(s.dir, "link.json")))
	for _, input := range []string{"keelson.yaml", "./values.yaml", "secrets.yaml", "link.json"} {
		before := s.read(input)
		s.run("diff", "--out", input).exits(3).has("would overwrite " + input)
		s.equal(s.read(input), before)
	}
	s.savePlan()
	s.savePlan()
}

func TestAPlanIsBoundToItsStateAndItsClusters(t *testing.T) {
	s := newStory(t)
	s.app(configMap("settings", "a: one"))
	requests := s.alpha().record()
	s.savePlan()
	s.replace("keelson.yaml", "name: $NS\n", "name: other\n")
	s.planRefused(requests, 1).has(`is for the state "$NS"`, `"other"`)

	s.state("app")
	s.planRefused(s.on("beta").record(), 1).has("alpha is another cluster")

	// The same cluster at another address is the same cluster.
	s.setenv("KUBECONFIG", s.sandbox.kubeconfig)
	s.applyPlan().exits(0).has("1 installed")
}

func TestAPlanNamesTheContextThatItLacks(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("settings", "a: one"))
	s.write("helmfile.yaml", "releases: [{name: app, namespace: $NS, chart: ./charts/app}]")
	s.savePlan("--kube-context", "alpha")
	s.applyPlan("--kube-context", "beta").exits(1).has(notCovered, "the plan has no cluster or context of the name beta")
	s.equal(s.on("beta").revisions("app"), "")
	s.applyPlan("--kube-context", "alpha").exits(0).has("1 installed")
}

func TestOtherJSONIsShownButNotApplied(t *testing.T) {
	s := newStory(t)
	requests := s.alpha().record()
	s.app(configMap("settings", "a: one"))
	for _, c := range []struct {
		by            *story
		command, want string
	}{
		{s.released(), "diff", "1 to install"},
		{s, "apply", "1 installed"},
		{s.released(), "apply", "1 upgraded"},
	} {
		printed := c.by.ok(c.command, "-o", "json").stdout
		s.write(planFile, printed)
		reviewer := s.reviewer()
		reviewer.ok("show", planFile).has(c.want, "$NS/app")
		reviewer.ok("show", planFile, "-o", "markdown").has(c.want, "ConfigMap $NS/settings")
		s.equal(reviewer.ok("show", planFile, "-o", "json").stdout, printed)
		s.planRefused(requests, 1).has("make a new plan")
		s.app(configMap("settings", "a: after-"+c.command))
	}
}
