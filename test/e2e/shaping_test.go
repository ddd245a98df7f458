package e2e

import (
	"fmt"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

// manifests returns the objects in the output, by kind and name.
func (r *result) manifests() map[string]any {
	r.s.t.Helper()
	objects := map[string]any{}
	for document := range strings.SplitSeq("\n"+r.stdout, "\n---") {
		var object map[string]any
		r.s.check(yaml.Unmarshal([]byte(document+"\n"), &object))
		if object["kind"] != nil {
			objects[fmt.Sprint(object["kind"], "/", object["metadata"].(map[string]any)["name"])] = object
		}
	}
	return objects
}

// shapedEstate has one release for each way of changing a chart, or of doing without one.
func shapedEstate(t *testing.T) *story {
	t.Helper()
	s := newStory(t)
	s.chart("web", deployment("{{ .Release.Name }}", 1, "image: web"),
		configMap("{{ .Release.Name }}", "v: {{ .Values.v | default \"one\" }}"),
		hook(configMap("{{ .Release.Name }}-hook", "a: one"), "pre-install"))
	s.chart("operator", crd("Widget", ""), configMap("operator", "a: one"))
	s.chart("extra", configMap("{{ .Release.Name }}-{{ .Chart.Name }}", "v: {{ .Values.v | default \"one\" }}"))
	s.write("raw/alert.yaml", configMap("alert", "text: '{{ $labels.job }}'"))
	s.write("raw/more/named.yaml.gotmpl", configMap("named", "release: {{ .Release.Name }}"))
	s.write("base/web.yaml", deployment("base", 1, "image: web"))
	s.write("base/kustomization.yaml", "resources: [web.yaml]")
	s.write("overlay/kustomization.yaml", "resources: [../base]\nconfigMapGenerator: [{name: generated, literals: [a=one]}]")
	s.write("replicas.yaml.gotmpl", "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: {{ .Release.Name }} }\nspec: {replicas: 2}")
	s.script("rename.sh", `sed "s/v: one/v: $1/"`)
	s.write("helmfile.yaml", `
helmDefaults: {kubeContext: alpha}
releases:
  - {name: plain, namespace: $NS, chart: ./charts/web, values: [{v: first}]}
  - name: patched
    namespace: $NS
    chart: ./charts/web
    strategicMergePatches: [replicas.yaml.gotmpl]
    jsonPatches:
      - target: {version: v1, kind: ConfigMap, name: patched-hook}
        patch: [{op: add, path: /data/b, value: two}]
    transformers:
      - {apiVersion: builtin, kind: LabelTransformer, metadata: {name: team}, labels: {team: red}, `+
		`fieldSpecs: [{path: metadata/labels, create: true}]}
  - name: operator
    namespace: $NS
    chart: ./charts/operator
    strategicMergePatches: [{apiVersion: v1, kind: ConfigMap, metadata: {name: operator}, data: {a: two}}]
  - {name: forced, namespace: $NS, chart: ./charts/web, forceNamespace: $NS}
  - {name: piped, namespace: $NS, chart: ./charts/web, postRenderer: ./rename.sh, postRendererArgs: [piped]}
  - name: extended
    namespace: $NS
    chart: ./charts/web
    dependencies: [{chart: ./charts/extra, version: 1.0.0, alias: first}, {chart: ./charts/extra, version: 1.0.0, alias: second}]
    values: [{first: {v: mine}, second: {enabled: false}}]
  - {name: raw, namespace: $NS, chart: ./raw}
  - {name: kustomized, namespace: $NS, chart: ./overlay, values: [{namePrefix: my-, images: [{name: web, newTag: "2"}]}]}
`)
	return s
}

func TestShapedChartsRenderAsInHelmfile(t *testing.T) {
	s := shapedEstate(t)
	before := s.startProgram("find", ".").wait().stdout
	ours := s.ok("template", "--include-crds").has("{{ $labels.job }}", "release: raw", "team: red",
		"v: piped", "extended-first", "image: web:2").lacks("extended-second")
	s.equal(s.startProgram("find", ".").wait().stdout, before)
	s.equal(ours.manifests(), s.helmfile("template", "--include-crds").exits(0).manifests())
	s.ok("lint").has("ok   alpha/$NS/raw")
	s.fails("template", "--no-exec").has("helmfile.yaml:18: --no-exec forbids the postRenderer ./rename.sh")
	s.ok("validate", "--no-exec").has("is not run")
}

func TestAnEstateMovesFromHelmfileAndBack(t *testing.T) {
	s := shapedEstate(t)
	k := s.alpha()
	s.helmfile("sync", "--concurrency", "1").exits(0)
	s.clean()
	s.replace("helmfile.yaml", "v: first", "v: second")
	s.replace("replicas.yaml.gotmpl", "replicas: 2", "replicas: 3")
	s.replace("helmfile.yaml", "a: two", "a: three")
	s.replace("raw/alert.yaml", "job", "pod")
	s.replace("overlay/kustomization.yaml", "a=one", "a=two")
	s.ok("apply").has("5 upgraded")
	s.ok("sync")
	// Helmfile's diff compares the text of its render with the recorded manifest and hooks.
	documents := func(text string) []string {
		documents := strings.Split("\n"+text, "\n---\n")
		for i := range documents {
			documents[i] = strings.TrimSpace(documents[i])
		}
		slices.Sort(documents)
		return slices.DeleteFunc(documents, func(document string) bool { return document == "" })
	}
	recorded := ""
	for release := range strings.FieldsSeq(s.helm("helm3", "list", "--short").stdout) {
		recorded += s.helm("helm3", "get", "manifest", release).stdout + s.helm("helm3", "get", "hooks", release).stdout
	}
	s.equal(documents(recorded), documents(s.helmfile("template").exits(0).stdout))
	s.helmfile("sync").exits(0)
	k.has("CustomResourceDefinition/widgets.$GROUP")
	k.is("Deployment/patched", "spec replicas", "3")
	s.clean()
}

func TestShapingMistakes(t *testing.T) {
	t.Parallel()
	for keys, want := range map[string]string{
		"strategicMergePatches: [{apiVersion: v1, kind: ConfigMap, metadata: {name: absent}}]": "absent",
		"jsonPatches: [{patch: []}]":           "keelson.yaml:5: an entry of jsonPatches needs a target",
		"transformers: [absent.yaml]":          "the transformers file absent.yaml does not exist",
		"postRenderer: 'true'":                 "printed nothing, which would delete every object",
		"postRenderer: ./absent.sh":            "the postRenderer ./absent.sh",
		"dependencies: [{chart: ./charts/no}]": "the chart charts/no does not exist",
	} {
		t.Run(keys, func(t *testing.T) {
			s := newStory(t)
			s.chart("app", configMap("settings", "a: one"))
			s.state("app, " + keys)
			s.fails("validate").has(want)
		})
	}
}

func TestASecretInAPatchIsHidden(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("settings", "a: one"))
	s.encrypt("secrets.yaml", "token: correct-horse-battery")
	s.write("patch.yaml.gotmpl", configMap("settings", "token: {{ .Values.token }}"))
	s.state("app, strategicMergePatches: [patch.yaml.gotmpl]")
	s.write("keelson.yaml", s.read("keelson.yaml")+"environments: {default: {clusters: [alpha], secrets: [secrets.yaml]}}")
	s.ok("apply").lacks("horse")
	s.fails("template").has("--show-secrets").lacks("horse")
	s.encrypt("secrets.yaml", "token: another-staple-value")
	s.ok("diff").has("token:").lacks("horse", "staple")
}

// serveGit serves the folder's repository over HTTP, to the user "me" with the password.
func (s *story) serveGit(password string) string {
	s.t.Helper()
	program, err := exec.LookPath("git")
	s.check(err)
	backend := &cgi.Handler{Path: program, Args: []string{"http-backend"},
		Env: []string{"GIT_PROJECT_ROOT=" + s.dir, "GIT_HTTP_EXPORT_ALL=1"}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, given, _ := r.BasicAuth(); user != "me" || given != password {
			w.Header().Set("WWW-Authenticate", "Basic")
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, r)
	}))
	s.t.Cleanup(server.Close)
	return strings.TrimPrefix(server.URL, "http://") + "/.git"
}

func TestChartsFromGit(t *testing.T) {
	upstream := newTeam(t).story
	upstream.chart("web", configMap("{{ .Release.Name }}", "v: tagged, outside: '{{ .Files.Get \"outside\" }}'"))
	upstream.write("deploy/raw.yaml", configMap("raw", "v: raw"))
	s := newStoryOn(t, world.sandbox)
	s.write("private.txt", "this machine's")
	upstream.check(os.Symlink(filepath.Join(s.dir, "private.txt"), filepath.Join(upstream.dir, "charts/web/outside")))
	upstream.push()
	upstream.git("tag", "--annotate", "--message", "First", "v1")
	commit := upstream.git("rev-parse", "HEAD")
	upstream.replace("charts/web/templates/all.yaml", "tagged", "newest")
	upstream.push()

	host := upstream.serveGit("git-password")
	s.chart("parent", configMap("parent", "a: one"))
	s.write("charts/parent/Chart.yaml",
		s.read("charts/parent/Chart.yaml")+"dependencies: [{name: web, version: 1.0.0, repository: '@upstream'}]")
	s.write("keelson.yaml", strings.NewReplacer("HOST", host, "COMMIT", commit, "SHORT", commit[:9]).Replace(`
repositories: [{name: upstream, url: "git+http://HOST@charts?ref=v1", username: me, password: git-password}]
releases:
  - {name: tag, chart: "git::http://me:git-password@HOST@charts/web?ref=v1"}
  - {name: commit, chart: "git::http://me:git-password@HOST//charts/web?ref=COMMIT"}
  - {name: short, chart: "git::http://me:git-password@HOST//charts/web?ref=SHORT"}
  - {name: branch, chart: "git::http://me:git-password@HOST@charts/web?ref=main"}
  - {name: raw, chart: "git::http://me:git-password@HOST@deploy"}
  - {name: named, chart: upstream/web, version: ^1}
  - {name: nested, chart: ./charts/parent}
`))
	versions := func() (got []string) {
		objects := s.ok("template", "--debug").lacks("git-password", "this machine's").manifests()
		for _, name := range strings.Fields("tag commit short branch raw named nested") {
			got = append(got, fmt.Sprint(objects["ConfigMap/"+name].(map[string]any)["data"].(map[string]any)["v"]))
		}
		return got
	}
	s.equal(versions(), strings.Fields("tagged tagged tagged newest raw tagged tagged"))
	upstream.replace("charts/web/templates/all.yaml", "newest", "moved")
	upstream.push()
	s.equal(versions()[3], "moved")
	s.ok("deps").has("nothing to lock")
	s.ok("list").lacks("git-password")
	s.ok("repos").has("git repository")

	s.replace("keelson.yaml", "ref=main", "ref=absent")
	s.replace("keelson.yaml", "@deploy", "@../..")
	s.replace("keelson.yaml", "upstream/web", "upstream/wep")
	s.fails("template").has("no branch or tag absent", "leads out of the repository", `did you mean "web"`).lacks("git-password")
}
