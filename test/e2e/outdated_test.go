package e2e

import (
	"fmt"
	"io"
	"io/fs"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/registry"
	"golang.org/x/text/encoding/unicode"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"sigs.k8s.io/yaml"
)

// publish puts charts, given as "web 1.0.0 1.1.0", into the folder repo and has Helm index it. A ! marks a deprecated version.
func (s *story) publish(charts ...string) {
	s.t.Helper()
	for _, line := range charts {
		words := strings.Fields(line)
		for _, word := range words[1:] {
			version, deprecated := strings.CutSuffix(word, "!")
			template := configMap("{{ .Release.Name }}", "v: v{{ .Chart.Version }}")
			_, err := chartutil.Save(&chart.Chart{
				Metadata:  &chart.Metadata{APIVersion: "v2", Name: words[0], Version: version, Deprecated: deprecated},
				Templates: []*chart.File{{Name: "templates/all.yaml", Data: []byte(template)}},
			}, filepath.Join(s.dir, "repo"))
			s.check(err)
		}
	}
	s.tool("helm3", "repo", "index", "repo")
}

// newShop serves the charts, and returns the start of a state that has them as the repository main.
func newShop(t *testing.T, charts ...string) (s *story, server *chartServer, head string) {
	t.Helper()
	s = newStory(t)
	s.publish(charts...)
	server = s.serveFolder("repo", "")
	return s, server, "clusters: {alpha: {}, beta: {}}\nrepositories: [{name: main, url: '" + server.URL + "'}]\n"
}

// shopReleases declares releases, each given as "name, more keys".
func shopReleases(releases ...string) string {
	return "releases:\n  - {namespace: $NS, name: " + strings.Join(releases, "}\n  - {namespace: $NS, name: ") + "}\n"
}

// versions returns the version of each release, as "web=1.0.0", once for each that it has.
func (s *story) versions(args ...string) string {
	s.t.Helper()
	var listed []struct{ Name, Version string }
	s.ok(append([]string{"list", "--output", "json"}, args...)...).decode(&listed)
	var pairs []string
	for _, release := range listed {
		pairs = append(pairs, release.Name+"="+release.Version)
	}
	return strings.Join(slices.Compact(pairs), " ")
}

type outdatedChart struct {
	Chart, Pinned, Range, Patch, Minor, Major, Skipped, Error string
	Deprecated                                                bool
	Targets                                                   []struct{ Cluster, Deployed, Status string }
}

// outdated returns each chart as one line.
func (r *result) outdated() (lines []string) {
	var document struct {
		Version int
		Charts  []outdatedChart
	}
	r.decode(&document)
	for _, c := range document.Charts {
		line := fmt.Sprintf("%s %s[%s] %s|%s|%s", c.Chart, c.Pinned, c.Range, c.Patch, c.Minor, c.Major)
		for word, is := range map[string]bool{" deprecated": c.Deprecated, " skipped": c.Skipped != "", " error": c.Error != ""} {
			if is {
				line += word
			}
		}
		lines = append(lines, line)
	}
	return lines
}

func TestOutdatedComparesChartsWithTheirRepositoryAndTheClusters(t *testing.T) {
	s, server, head := newShop(t, "web 1.2.0 1.2.3 1.2.10 1.9.0 1.10.0 1.10.1 1.11.0-rc.1 2.1.0 3.0.0-beta.1", "db v2.0.0 v2.0.1!",
		"next 1.0.0-rc.1 1.0.0-rc.2 1.1.0-rc.1")
	s.chart("own", configMap("own", "a: b"))
	s.write("keelson.yaml", head+shopReleases(
		"web, chart: main/web, version: 1.2.0", "db, chart: main/db, version: v2.0.0", "own, chart: ./charts/own",
		"short, chart: main/web, version: 1.10", "edge, chart: main/web, version: 2.1.0, devel: true",
		"next, chart: main/next, version: 1.0.0-rc.1", "gone, chart: main/gone, installed: false"))
	s.ok("apply", "-l", "name=web")
	s.helm("helm3", "install", "db", "repo/db-v2.0.0.tgz")
	s.helm("helm3", "upgrade", "web", "repo/web-1.9.0.tgz")
	server.asked()

	s.equal(s.ok("outdated", "--output", "json").outdated(), []string{
		"./charts/own [] || skipped", "main/db v2.0.0[] v2.0.1|| deprecated", "main/next 1.0.0-rc.1[] 1.0.0-rc.2||",
		"main/web 1.2.0[] 1.2.10|1.10.1|2.1.0", "main/web 1.10.1[1.10] ||2.1.0", "main/web 2.1.0[] ||3.0.0-beta.1",
	})
	s.equal(server.asked(), "/index.yaml")
	s.run("outdated", "--detailed-exitcode").exits(2).squeezed().has(
		"main/web 1.2.0 1.2.10 1.10.1 2.1.0 1.9.0 on alpha; 1.2.0 on beta",
		"main/db (deprecated) v2.0.0 v2.0.1 - - v2.0.0 on alpha; not deployed on beta",
		"./charts/own is skipped, since it is a local chart", "6 charts: 5 outdated, 1 skipped, 1 deprecated.")
	s.ok("outdated", "--detailed-exitcode", "-l", "name=own")
	s.run("outdated", "-l", "name=wbe").exits(3).has("name=web")
	s.run("outdated", "--update", "all").exits(3).has("patch, minor, major")

	// Neither a refusal nor silence says that nothing is deployed.
	s.alpha().useRole("nobody", "[]")
	s.ok("outdated", "-l", "name=web").has("unknown on alpha; 1.2.0 on beta", "what is deployed on alpha is unknown").lacks("not deployed")
	s.setenv("KUBECONFIG", filepath.Join(s.dir, "none"))
	s.ok("outdated", "--output", "json").has(`"status": "unknown"`).lacks("absent")
}

func TestOutdatedReadsRegistriesAndUpdatesTags(t *testing.T) {
	s := newStory(t)
	s.publish("web 1.0.0 1.0.1 1.1.0+build.1 2.0.0!")
	server := s.serveCharts(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	address := "oci://" + server.Listener.Addr().String() + "/team"
	var digest string
	for _, version := range []string{"1.0.0", "1.0.1", "1.1.0+build.1", "2.0.0"} {
		pushed := s.tool("helm3", "push", "repo/web-"+version+".tgz", address, "--plain-http")
		_, digest, _ = strings.Cut(strings.TrimSpace(pushed.stdout+pushed.stderr), "Digest: ")
	}
	state := "clusters: {alpha: {}}\nrepositories: [{name: hub, url: '" + address + "', plainHttp: true}]\n" + shopReleases(
		"a, chart: hub/web, version: 1.0.0", "b, chart: '"+address+"/web:1.0.0'", "c, chart: '"+address+"/web@"+digest+"'")
	s.write("keelson.yaml", state)
	s.ok("deps")
	server.asked()
	s.equal(s.ok("outdated", "--output", "json").outdated(), []string{
		"hub/web 1.0.0[] 1.0.1|1.1.0+build.1|2.0.0 deprecated", address + "/web:1.0.0 1.0.0[] 1.0.1|1.1.0+build.1|2.0.0 deprecated",
		address + "/web@" + digest + " [] || skipped",
	})
	s.equal(strings.Count(server.asked(), "/tags/list"), 1)
	s.ok("outdated", "--update", "minor")
	s.equal(s.read("keelson.yaml"), strings.NewReplacer(": 1.0.0", ": 1.1.0+build.1", "web:1.0.0", "web:1.1.0_build.1").Replace(state))
	s.ok("template", "-l", "name=b").has("v1.1.0+build.1")
}

func TestOutdatedGoesOnPastARepositoryThatFails(t *testing.T) {
	const password = "the-repository-password"
	s := newStory(t)
	s.publish("web 1.0.0 1.0.1", "db 1.0.0 1.0.1")
	private := s.serveFolder("repo", password)
	hostile := s.serveCharts(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprint(w, `{"errors": [{"code": "DENIED", "message": "<img src=x> | [a](b) @all"}]}`)
	}))
	s.write("keelson.yaml", "clusters: {alpha: {}}\nrepositories: [{name: main, url: '"+private.URL+"'}]\n"+shopReleases(
		"web, chart: main/web, version: 1.0.0", "db, chart: main/db, version: 1.0.0", "typo, chart: main/wbe, version: 1.0.0",
		"log, chart: 'oci://"+hostile.Listener.Addr().String()+"/log', plainHttp: true, version: 1.0.0"))
	s.fails("outdated").has("401", "4 not checked").lacks("up to date")
	s.setenv("MAIN_USERNAME", "ci")
	s.setenv("MAIN_PASSWORD", password)
	s.removeFile("repo/db-1.0.1.tgz")
	out := s.fails("outdated", "--update", "patch", "--output", "markdown").lacks(password).
		has("| main/web | 1.0.0 | 1.0.1 | $NS/web | keelson.yaml:4 |", "Could not be checked", "403", `did you mean "web"`,
			"Could not be updated", "version 1.0.1 cannot be used")
	s.equal(strings.Contains(out.stdout, "&lt;img src=x&gt; &#124; &#91;a&#93;(b) &#64;all"), true)
	s.equal(s.versions(), "db=1.0.0 log=1.0.0 typo=1.0.0 web=1.0.1")

	private.asked()
	s.publish("web 1.2.0", "log 1.0.0 1.0.5")
	s.setenv("KEELSON_CHART_MIRROR", s.serveFolder("repo", "").URL)
	s.ok("outdated", "-l", "name=web", "-l", "name=log").has("1.2.0", "1.0.5")
	s.equal(private.asked(), "")
}

func TestUpdateFindsTheVersionWhereverItIsWritten(t *testing.T) {
	s, _, head := newShop(t, "web 1.0.0 1.0.1 1.1.0 2.0.0")
	// Each @ is a version that is to change, and each 1.0.0 one that is to stay.
	files := map[string]string{
		"keelson.yaml": head + `# 1.0.0 was the first
bases: [base.yaml]
include: [releases/*]
values: [{inline: "@", image: 1.0.0}]
environments:
  test: {clusters: [alpha], values: [common.yaml, test.yaml]}
  live: {clusters: [beta], values: [common.yaml]}
releases:
  - {name: plain, chart: main/web, version: @, labels: {since: 1.0.0}}   # was 1.0.0
  - {name: anchored, chart: main/web, version: &shared '@'}
  - {name: alias, chart: main/web, version: *shared}
  - {name: inherited, inherit: [{template: web}]}
  - {name: inline, chart: main/web, version: "{{ .Values.inline }}"}
  - {name: layered, chart: main/web, version: "v{{ .Values.layered }}"}
  - {name: flagged, chart: main/web, version: "{{ .Values.flagged }}"}
  - {name: read, chart: main/web, version: '{{ readFile "VERSION" | trim }}'}
  - {name: fixed, chart: main/web, version: 1.0.0, installed: false}
`,
		"base.yaml":             "templates:\n  web:\n    chart: main/web\n    version: >-\n      @\n",
		"common.yaml":           "layered: @\nflagged: 1.0.0\n",
		"test.yaml":             `{"layered": "@", "other": "11.0.0"}`,
		"flag.yaml":             "flagged: @",
		"VERSION":               "@\n",
		"releases/windows.yaml": "\ufeff# für 1.0.0\r\nreleases:\r\n- name: windows\r\n  chart: main/web\r\n  version: \"@\"\r\n",
		"releases/wide.yaml":    "# 😀 1.0.0\r\nreleases: [{name: wide, chart: main/web, version: @}]\r\n",
		"releases/many.yaml.gotmpl": `{{ $v := "@" }}releases:
{{ range list "x" "y" }}
- {name: {{ . }}, chart: main/web, version: {{ $v }}}
{{ end }}`,
	}
	spelt := func(path, version string) string {
		text := strings.ReplaceAll(files[path], "@", version)
		if path == "releases/wide.yaml" {
			text, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		}
		return text
	}
	for path := range files {
		s.write(path, spelt(path, "1.0.0"))
	}
	s.check(os.Rename(filepath.Join(s.dir, "common.yaml"), filepath.Join(s.dir, "linked.yaml")))
	s.check(os.Symlink("linked.yaml", filepath.Join(s.dir, "common.yaml")))
	for _, step := range [][2]string{{"patch", "1.0.1"}, {"minor", "1.1.0"}, {"major", "2.0.0"}} {
		s.run("outdated", "--update", step[0], "--state-values-file", "flag.yaml", "--detailed-exitcode").exits(2).
			has("releases/windows.yaml:5")
		for path := range files {
			s.equal(s.read(path), spelt(path, step[1]))
		}
	}
	s.equal(s.read("linked.yaml"), spelt("common.yaml", "2.0.0"))
	s.ok("outdated", "--update", "major", "--state-values-file", "flag.yaml", "--detailed-exitcode").has("No file was changed")
	_, err := os.Stat(filepath.Join(s.dir, "keelson.lock"))
	s.equal(os.IsNotExist(err), true)
}

func TestUpdateDragsNoReleaseAlong(t *testing.T) {
	s, _, head := newShop(t, "base 1.0.0 1.0.1 1.1.0 1.2.0", "mesh 1.0.0 1.0.1 1.1.0", "web 1.0.0 1.0.1")
	s.write("keelson.yaml", head+"environments: {test: {clusters: [alpha]}, live: {clusters: [beta]}}\n"+shopReleases(
		"base, chart: main/base, version: &mesh 1.0.0", "mesh, chart: main/mesh, version: *mesh", "web, chart: main/web, version: 1.0.0"))
	before := s.read("keelson.yaml")
	s.fails("outdated", "--update", "minor", "-l", "name=base").has("keelson.yaml:5 is also the version of alpha/$NS/mesh", "not selected")
	s.fails("outdated", "--update", "minor", "--env", "test").has("beta/$NS/web in live, which is not selected")
	s.equal(s.read("keelson.yaml"), before)

	s.ok("outdated", "--update", "minor", "-l", "name=web")
	s.equal(s.versions(), "base=1.0.0 mesh=1.0.0 web=1.0.1")
	for range 2 {
		s.ok("outdated", "--update", "minor").has("is also the version of main/mesh, which cannot go to 1.2.0")
		s.equal(s.versions(), "base=1.1.0 mesh=1.1.0 web=1.0.1")
	}
}

func TestUpdateLeavesAVersionThatOtherThingsDependOn(t *testing.T) {
	s, _, head := newShop(t, "web 1.0.0 1.1.0", "db 2.0.0")
	head += "environments: {test: {clusters: [alpha]}, live: {clusters: [beta]}}\n"
	const (
		web = "web, chart: main/web, clusters: [alpha], version: &v 1.0.0"
		db  = "db, chart: main/db, clusters: [beta], version: 2.0.0"
	)
	s.write("1.0.0.yaml", "a: b\n")
	s.write("random.yaml.gotmpl", "a: {{ randAlpha 20 }}\n")
	for objection, releases := range map[string][]string{
		"change the values of beta/$NS/db in live, which is not selected": {web, db + ", values: [{tag: *v}]"},
		"decides more than a chart's version":                             {web, db + ", dependencies: [{chart: main/web, version: *v}]"},
		"the values of alpha/$NS/web could no longer be read":             {web + ", values: ['{{ .Release.ChartVersion }}.yaml']"},
	} {
		s.write("keelson.yaml", head+shopReleases(releases...))
		before := s.read("keelson.yaml")
		s.fails("outdated", "--update", "minor", "--env", "test").has(objection)
		s.equal(s.read("keelson.yaml"), before)
	}
	s.write("keelson.yaml", head+shopReleases(web+", values: [{tag: *v}]", db+", values: [random.yaml.gotmpl]"))
	s.ok("outdated", "--update", "minor", "--env", "test")
	s.equal(s.versions("-l", "name=web"), "web=1.1.0")
}

func TestUpdateSaysWhatItCannotEdit(t *testing.T) {
	s, _, head := newShop(t, "web 1.0.0 1.0.1 1.0.2 1.0.3 1.0.4 1.0.5 1.0.6-private.build.77 1.0.9", "short 1.9.0 1.10.0")
	upstream := *s
	upstream.dir = t.TempDir()
	upstream.write("versions.yaml", "remote: 1.0.1\n")
	upstream.git("init", "--initial-branch=main")
	upstream.introduce("Upstream")
	upstream.git("add", ".")
	upstream.git("commit", "--message", "Pin")
	s.encrypt("secret.sops.yaml", "open_unencrypted: 1.0.2\nclosed: 1.0.6-private.build.77\n")
	s.setenv("WEB", "1.0.3")
	s.write("keelson.yaml", head+`environments:
  default:
    clusters: [alpha]
    values: ["git::file://`+upstream.dir+`@versions.yaml?ref=main", {patch: 4, named: 1.0.5, number: 1.9}]
    secrets: [secret.sops.yaml]
`+shopReleases(
		"fine, chart: main/web, version: 1.0.0", "remote, chart: main/web, version: '{{ .Values.remote }}'",
		"open, chart: main/web, version: '{{ .Values.open_unencrypted }}'", "closed, chart: main/web, version: '{{ .Values.closed }}'",
		`variable, chart: main/web, version: '{{ env "WEB" }}'`, "joined, chart: main/web, version: '1.0.{{ .Values.patch }}'",
		"'web-{{ .Values.named }}', chart: main/web, version: '{{ .Values.named }}'",
		"number, chart: main/short, version: '{{ .Values.number }}'"))
	state, secret := s.read("keelson.yaml"), s.read("secret.sops.yaml")
	for _, format := range []string{"text", "json", "markdown"} {
		s.fails("outdated", "--update", "minor", "--output", format).lacks("private.build").has(
			"remote: not updated: the version 1.0.1 is not written in a file that can be edited", "open: not updated",
			"closed: not updated",
			"variable: not updated", "joined: not updated", "1.0.5 at keelson.yaml:6 decides more than a chart's version",
			"writing 1.10 at keelson.yaml:6 would not give just that version; put the version in quotes")
	}
	s.equal(s.read("keelson.yaml"), strings.Replace(state, "1.0.0}", "1.0.9}", 1))
	s.equal(s.read("secret.sops.yaml"), secret)
	s.equal(s.versions("-l", "name=remote"), "remote=1.0.1")
	s.startProgram("sh", "-c", world.keelson+" outdated --update patch -f - < keelson.yaml").wait().exits(3).has("standard input")
}

func TestUpdateMovesRangesInTheLockFile(t *testing.T) {
	s, _, head := newShop(t, "web 1.9.0", "db 1.0.0")
	state := head + shopReleases("exact, chart: main/web, version: 1.9.0", "short, chart: main/web, version: 1.9",
		"tilde, chart: main/web, version: ~1.9.0", "any, chart: main/web", "twin, chart: main/web", "db, chart: main/db, version: ^1")
	s.write("keelson.yaml", state)
	s.ok("deps")
	s.publish("web 1.9.1 1.10.0 1.10.2 2.0.0", "db 1.1.0")
	s.equal(s.ok("outdated", "--output", "json", "-l", "name=tilde").outdated(), []string{"main/web 1.9.0[~1.9.0] 1.9.1|1.10.2|2.0.0"})
	s.fails("outdated", "--update", "patch", "-l", "name=any").has("its entry in keelson.lock is also that of alpha/$NS/twin")

	s.ok("outdated", "--update", "patch")
	s.equal(s.versions(), "any=1.9.1 db=1.0.0 exact=1.9.1 short=1.9.1 tilde=1.9.1 twin=1.9.1")
	s.ok("outdated", "--update", "minor", "-l", "name!=db").has("the range ~1.9.0 leaves out 1.10.2")
	s.equal(s.versions(), "any=1.10.2 db=1.0.0 exact=1.10.2 short=1.10.2 tilde=1.9.1 twin=1.10.2")
	s.equal(s.read("keelson.yaml"), strings.NewReplacer(": 1.9.0}", ": 1.10.2}", ": 1.9}", ": 1.10}").Replace(state))
	s.useColdCache()
	s.ok("template", "-l", "name=short").has("v1.10.2")
}

func TestUpdateLeavesAHelmfileStateThatHelmfileCanRead(t *testing.T) {
	s, server, _ := newShop(t, "web 1.0.0", "db 1.0.0")
	s.write("helmfile.yaml", "helmfiles: [{path: apps/child.yaml.gotmpl, values: [{web: 1.0.0}]}]\n")
	s.write("apps/child.yaml.gotmpl", "repositories: [{name: main, url: '"+server.URL+"'}]\n"+
		shopReleases("web, chart: main/web, version: '{{ .Values.web }}'", "db, chart: main/db, version: ~1.0"))
	s.helmfile("deps").exits(0)
	s.publish("web 1.0.1", "db 1.0.2")
	s.ok("outdated", "--update", "patch", "-l", "name=web").has("Changed helmfile.yaml, apps/child.lock")
	s.equal(s.versions(), "db=1.0.0 web=1.0.1")
	s.helmfile("template").exits(0).has("v1.0.1", "v1.0.0").lacks("v1.0.2")
}

func TestAnUpdateThatCannotBeWrittenWholeChangesNothing(t *testing.T) {
	s, _, head := newShop(t, "web 1.0.0 1.0.1")
	s.write("keelson.yaml", head+"include: [more.yaml]\n"+shopReleases("a, chart: main/web, version: 1.0.0"))
	s.write("more.yaml", strings.Repeat("# padding\n", 1000)+shopReleases("b, chart: main/web, version: 1.0.0"))
	s.ok("deps")
	all := func() string { return s.read("keelson.yaml") + s.read("more.yaml") + s.read("keelson.lock") }
	before := all()
	s.onFullDisk(8, "outdated", "--update", "patch").exits(1).has("more.yaml cannot be written", "no file was changed").lacks("UPDATED")
	s.equal(all(), before)
	s.equal(len(s.leftovers(s.dir)), 0)
}

func TestThePipelinesProposeUpdates(t *testing.T) {
	t.Parallel()
	for name, system := range map[string]struct {
		request string
		run     func(*team) *result
	}{
		"GitHub": {"pull-request", func(t *team) *result { return t.github("update", "main") }},
		"Gitea":  {"api/v1/repos/team/platform/pulls", func(t *team) *result { return t.gitea("update", "main") }},
		"GitLab": {"projects/1/merge_requests", func(t *team) *result {
			return t.gitlab("update", "main", "CI_PROJECT_URL="+strings.TrimSuffix(t.origin, ".git"))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			team := newTeam(t)
			team.publish("web 1.0.0")
			team.write(".gitignore", "repo\n")
			team.write("keelson.yaml", teamState+"  - {name: web, namespace: $NS, chart: main/web, version: 1.0.0}\n"+
				"repositories: [{name: main, url: '"+team.serveFolder("repo", "").URL+"'}]\n")
			team.ok("deps")
			team.push()
			system.run(team).exits(0)
			team.equal(team.git("ls-remote", "origin", "chart-updates"), "")

			team.publish("web 1.1.0 2.0.0")
			team.replace("keelson.yaml", "releases:\n", "releases:\n  - {name: lost, namespace: $NS, chart: nowhere/lost}\n")
			team.push()
			system.run(team).exits(1).has("nowhere")
			team.ci().file(system.request).has("| main/web | 1.0.0 | 1.1.0 |", "Could not be checked")
			team.git("fetch", "origin")
			team.equal(team.git("diff", "--name-only", "main", "origin/chart-updates"), "keelson.lock\nkeelson.yaml")

			proposed := team.git("ls-remote", "origin", "chart-updates")
			team.publish("web 1.2.0")
			system.run(team).has("chart-updates is still there", "1.2.0")
			team.equal(team.git("ls-remote", "origin", "chart-updates"), proposed)
		})
	}
}

// Renovate reads each file alone, so it knows the repositories only from its own configuration.
func TestRenovateIsToldOfTheEstatesRepositoriesAndFiles(t *testing.T) {
	s := newStory(t)
	s.dir = world.root
	var config struct {
		Helmfile struct {
			ManagerFilePatterns []string
			RegistryAliases     map[string]string
		}
	}
	var state struct{ Repositories []struct{ Name, URL string } }
	s.check(yaml.Unmarshal([]byte(s.read("renovate.json")), &config))
	s.check(yaml.Unmarshal([]byte(s.read("keelson.yaml")), &state))
	declared := map[string]string{}
	for _, repository := range state.Repositories {
		declared[repository.Name] = repository.URL
	}
	s.equal(config.Helmfile.RegistryAliases, declared)
	files, err := fs.Glob(os.DirFS(s.dir), "releases/*")
	s.check(err)
	for _, file := range files {
		matches := func(pattern string) bool { return regexp.MustCompile(strings.Trim(pattern, "/")).MatchString(file) }
		s.equal([]any{file, slices.ContainsFunc(config.Helmfile.ManagerFilePatterns, matches)}, []any{file, true})
	}
}
