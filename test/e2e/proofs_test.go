package e2e

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
)

// provenStory has one release, app, whose chart comes from a repository. It has a cluster to itself, since any
// CRD that comes or goes changes what a chart is told, and so ends every proof.
type provenStory struct {
	*kube
	requests   *recorder
	repository string
	archives   *atomic.Int64
}

func newProvenStory(t *testing.T, sandbox *sandbox) *provenStory {
	p := &provenStory{kube: newStoryOn(t, sandbox).alpha(), archives: &atomic.Int64{}}
	p.requests = p.record()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ".tgz") {
			p.archives.Add(1)
		}
		http.FileServer(http.Dir(filepath.Join(p.dir, "served"))).ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	p.repository = server.URL
	p.write("values.yaml", "{}")
	p.declare("version: 1.0.0")
	return p
}

// declare writes the state. Further releases may follow app's settings.
func (p *provenStory) declare(settings string, others ...string) {
	p.write("keelson.yaml", "name: $NS\nclusters: {alpha: {}}\nrepositories: [{name: up, url: "+p.repository+"}]\nreleases:\n"+
		"  - {name: app, namespace: $NS, chart: up/app, values: [values.yaml], "+settings+"}\n"+strings.Join(others, "\n"))
}

func (p *provenStory) publish(version string) {
	p.tool("helm3", "package", "charts/app", "--version", version, "--destination", "served")
	p.tool("helm3", "repo", "index", "served")
}

// onNewMachine runs Keelson with an empty cache, and reports whether it did without the chart and without any whole CRD.
func (p *provenStory) onNewMachine(args ...string) (_ *result, short bool) {
	p.t.Helper()
	p.setenv("KEELSON_CACHE_HOME", p.t.TempDir())
	p.archives.Store(0)
	p.requests.take()
	r := p.run(args...)
	short = p.archives.Load() == 0
	for _, request := range p.requests.take() {
		if !asksForMetadata(request) && strings.Contains(request.URL.Path, "/customresourcedefinitions") {
			short = false
		}
	}
	return r, short
}

// ofThisRun matches a plan's id and time, and the fingerprints and the checksum that follow from them.
var ofThisRun = regexp.MustCompile(`(?m)"(id|created|checksum|keyCheck|inputs|identity|content)": .*$|^ *"[\w-]{16}",?$`)

// bothWays checks that a command gives the same with and without --no-cache, and reports whether it took the short way.
func (p *provenStory) bothWays(command string) (_ *result, short bool) {
	p.t.Helper()
	quick, short := p.onNewMachine(command, "--detailed-exitcode", "--output", "json")
	full, alsoShort := p.onNewMachine(command, "--detailed-exitcode", "--output", "json", "--no-cache")
	p.equal(alsoShort, false)
	p.equal(ofThisRun.ReplaceAllString(quick.stdout, ""), ofThisRun.ReplaceAllString(full.stdout, ""))
	p.equal(quick.stderr, full.stderr)
	p.equal(quick.code, full.code)
	return quick, short
}

func (p *provenStory) takesShortWay(want bool) *result {
	p.t.Helper()
	r, short := p.bothWays("diff")
	p.equal(short, want)
	return r
}

const (
	widgetCRD = "CustomResourceDefinition/widgets.$GROUP"
	gadgetCRD = "CustomResourceDefinition/gadgets.$GROUP"
)

func TestTheShortWay(t *testing.T) {
	t.Parallel()
	sandbox := ownSandbox(t, "--clusters", "alpha")
	for name, story := range map[string]func(*provenStory){
		"sees every hand edit":                      shortWaySeesEveryHandEdit,
		"is not taken by an impure render":          shortWayIsNotTakenByAnImpureRender,
		"lets nobody test a guess":                  shortWayLetsNobodyTestAGuess,
		"passes over a proof that does not fit":     shortWayPassesOverABadProof,
		"sees a version that is published again":    shortWaySeesARepublishedVersion,
		"sees a version that is edited in the lock": shortWaySeesAnEditedLock,
		"sees a new default in what is looked up":   shortWaySeesANewDefault,
		"sees every file of a local chart":          shortWaySeesEveryFile,
		"hides a value that becomes a secret":       shortWayHidesANewSecret,
		"stores no name that comes from a Secret":   shortWayStoresNoNameFromASecret,
		"serves a release that Helm made":           shortWayServesAnAdoptedRelease,
		"is renewed only by a run that writes":      shortWayIsRenewedOnlyByAWrite,
		"is not shared by builds with no version":   shortWayIsNotSharedByBuildsWithNoVersion,
		"leaves a missing chart an error of all":    shortWayLeavesAMissingChartAnError,
		"needs no proof for the apply to succeed":   shortWayNeedsNoProofToSucceed,
	} {
		t.Run(name, func(t *testing.T) { story(newProvenStory(t, sandbox)) })
	}
}

// install publishes and applies a chart that has a CRD under crds/, and one among its templates.
func (p *provenStory) install(documents ...string) {
	p.chart("app", append(documents, configMap("settings", "a: one"), annotated(crd("Gadget", ""), "team: ours"))...)
	p.write("charts/app/crds/widget.yaml", annotated(crd("Widget", "description: first"), "team: ours"))
	p.publish("1.0.0")
	p.ok("apply")
}

func shortWaySeesEveryHandEdit(p *provenStory) {
	p.install(deployment("web", 1, "image: web"), configMap("counter", "round: '{{ .Values.round }}'"))
	const anySchema = "spec: {versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}"
	for i, edit := range [][2]string{
		{"ConfigMap/settings", "data: {a: mine}"},
		{"ConfigMap/settings", "metadata: {labels: {by: me}}"},
		{"Deployment/web", "metadata: {annotations: {by: me}}"},
		{gadgetCRD, "metadata: {labels: {by: me}}"},
		{gadgetCRD, "metadata: {annotations: {team: mine}}"},
		{gadgetCRD, anySchema},
		{widgetCRD, "metadata: {annotations: {team: mine}}"},
		{widgetCRD, anySchema},
	} {
		p.takesShortWay(true).exits(0)
		p.edit(edit[0], edit[1])
		drift := []string{p.expand("drift " + edit[0])}
		p.equal(p.takesShortWay(false).exits(2).target("app").changes(), drift)
		// An upgrade keeps the edit, and so must leave no proof.
		p.write("values.yaml", fmt.Sprint("round: ", i))
		p.ok("apply").has("1 upgraded")
		p.equal(p.takesShortWay(false).exits(2).target("app").changes(), drift)
		p.ok("apply", "--overwrite-drift")
	}
	_, short := p.onNewMachine("diff", "--out", "plan.json")
	p.equal(short, true)
	p.ok("apply", "--plan", "plan.json", "--no-cache")
	status, short := p.bothWays("status")
	p.equal(short, true)
	status.exits(0).has("Healthy")
	p.delete(widgetCRD)
	p.eventually(func() bool { return p.get(widgetCRD) == nil }, "the CRD's end")
	p.equal(p.takesShortWay(false).target("app").changes(), []string{p.expand("create " + widgetCRD)})
}

func shortWayIsNotTakenByAnImpureRender(p *provenStory) {
	p.write("charts/app/values.yaml", "text: plain")
	p.install(secret("made", `text: '{{ tpl .Values.text . }}'`), `{{ if .Values.never }}# {{ now }}{{ end }}`)
	p.takesShortWay(true)
	for _, text := range []string{`{{ now | date "2006" }}`, `{{ randAlphaNum 20 }}`, `{{ .Release.Revision }}`} {
		p.write("values.yaml", fmt.Sprintf("text: %q", text))
		p.ok("apply")
		p.takesShortWay(false)
	}
	p.write("values.yaml", "text: other")
	p.script("pass.sh", "cat")
	p.declare("version: 1.0.0, postRenderer: ./pass.sh")
	p.ok("apply")
	p.takesShortWay(false)
}

func shortWayLetsNobodyTestAGuess(p *provenStory) {
	p.encrypt("secrets.yaml", "password: first-guessable\nunused: never-rendered")
	p.declare("version: 1.0.0, secrets: [secrets.yaml]")
	p.write("charts/app/values.yaml", "password: ''\nunused: ''")
	p.install(secret("login", "password: '{{ .Values.password }}'"), "{{ if eq .Values.unused `on` }}# on{{ end }}")
	p.takesShortWay(true)
	const record = "Secret/sh.helm.release.v1.app.v1"
	digest := regexp.MustCompile(`"inputs":"(\w+)"`).FindStringSubmatch(p.firstProof())[1]
	if metadata := fmt.Sprint(p.get(record).Object["metadata"]); strings.Contains(metadata, digest[:16]) {
		p.t.Errorf("the digest is in the record's metadata: %s", metadata)
	}

	// This secret makes no revision, so a proof would tell the record's reader of something that the record lacks.
	p.encrypt("secrets.yaml", "password: first-guessable\nunused: only-in-git")
	p.chart("other", configMap("other", "a: one"))
	p.declare("version: 1.0.0, secrets: [secrets.yaml]", "  - {name: other, namespace: $NS, chart: ./charts/other}")
	before := p.firstProof()
	p.ok("apply").has("1 installed, 1 unchanged")
	p.equal(p.firstProof(), before)
	p.takesShortWay(false).exits(0)
}

func (p *provenStory) firstProof() string {
	reader, err := gzip.NewReader(strings.NewReader(p.secret("sh.helm.release.v1.app.v1", "keelson-proof")))
	p.check(err)
	text, err := io.ReadAll(reader)
	p.check(err)
	return string(text)
}

func shortWayPassesOverABadProof(p *provenStory) {
	p.install()
	const record = "Secret/sh.helm.release.v1.app.v1"
	good := p.firstProof()
	store := func(key string, data []byte) {
		p.edit(record, fmt.Sprintf("data: {%s: %s}", key, base64.StdEncoding.EncodeToString(data)))
	}
	cutShort, ofLaterVersion := good[:len(good)/2], strings.Replace(good, `"version":1`, `"version":2`, 1)
	for text, fits := range map[string]bool{good: true, cutShort: false, ofLaterVersion: false} {
		var zipped bytes.Buffer
		writer := gzip.NewWriter(&zipped)
		_, err := io.WriteString(writer, text)
		p.check(err)
		p.check(writer.Close())
		store("keelson-proof", zipped.Bytes())
		p.takesShortWay(fits).exits(0)
	}
	p.ok("sync")
	p.takesShortWay(true)
	p.edit("Secret/sh.helm.release.v1.app.v2", "data: {release: YnJva2Vu}")
	p.takesShortWay(false).exits(1).has("it is not a Helm release record, or it is damaged")
}

func shortWaySeesAnEditedLock(p *provenStory) {
	p.install()
	p.publish("1.1.0")
	p.ok("deps")
	p.takesShortWay(true).exits(0)
	p.declare("version: 1.1.0")
	p.replace("keelson.lock", "1.0.0", "1.1.0")
	const mismatch = "or the lock file was edited"
	p.fails("diff").has(mismatch) // the cache has the archive of 1.0.0
	r, _ := p.onNewMachine("diff")
	r.exits(1).has(mismatch)
}

func shortWaySeesANewDefault(p *provenStory) {
	const fields = "properties: {size: {type: integer%s}}"
	p.create(crd("Pool", fmt.Sprintf(fields, "")))
	p.install(configMap("pool", `size: '{{ dig "spec" "size" "none" (lookup "$GROUP/v1" "Pool" "$NS" "main") }}'`))
	p.create("apiVersion: $GROUP/v1\nkind: Pool\nmetadata: {name: main}\nspec: {}")
	p.ok("sync")
	p.takesShortWay(true).exits(0)
	p.edit("CustomResourceDefinition/pools.$GROUP", "spec: {versions: [{name: v1, served: true, storage: true, schema: "+
		"{openAPIV3Schema: {type: object, properties: {spec: {type: object, "+fmt.Sprintf(fields, ", default: 3")+"}}}}}]}")
	p.eventually(func() bool { return p.field("Pool/main", "spec size") == "3" }, "the default")
	p.takesShortWay(false).exits(2)
}

func shortWaySeesARepublishedVersion(p *provenStory) {
	p.install()
	p.onNewMachine("diff")
	p.replace("charts/app/templates/all.yaml", "a: one", "a: two")
	p.publish("1.0.0")
	p.run("diff", "--detailed-exitcode").exits(2)
}

func shortWaySeesEveryFile(p *provenStory) {
	p.app(configMap("settings", `a: '{{ .Files.Get "charts/sub.prov" }}'`))
	p.write("charts/app/charts/sub.prov", "one")
	p.ok("apply")
	p.clean()
	p.write("charts/app/charts/sub.prov", "two")
	p.run("diff", "--detailed-exitcode").exits(2)
}

func shortWayHidesANewSecret(p *provenStory) {
	p.declare("version: 1.0.0, wait: false, forceNamespace: '{{ .Values.place }}'")
	releases := p.read("keelson.yaml")
	p.write("place.yaml", "place: $NS")
	p.removeFile("keelson.yaml")
	p.write("keelson.yaml.gotmpl", "environments: {default: {clusters: [alpha], values: [place.yaml]}}\n---\n"+releases)
	p.install(deployment("web", 1, "image: never-ready"))
	p.takesShortWay(true)
	p.encrypt("place.yaml", "place: $NS")
	p.replace("keelson.yaml.gotmpl", "values: [place.yaml]", "secrets: [place.yaml]")
	p.run("status").exits(1).has("Progressing")
}

func shortWayStoresNoNameFromASecret(p *provenStory) {
	p.create(secret("pointer", "name: known-to-few"))
	p.install(`{{ $name := (lookup "v1" "Secret" .Release.Namespace "pointer").data.name | b64dec }}` +
		`{{ if lookup "v1" "ConfigMap" .Release.Namespace $name }}# found{{ end }}`)
	p.takesShortWay(false).exits(0)
}

func shortWayServesAnAdoptedRelease(p *provenStory) {
	// The Secret is made once, and from then on the chart reads it back.
	p.chart("app", secret("login", `password: '{{ dig "data" "password" "" (lookup "v1" "Secret" .Release.Namespace "login") | b64dec | `+
		`default (randAlphaNum 20) }}'`))
	p.write("charts/app/crds/widget.yaml", crd("Widget", ""))
	p.publish("1.0.0")
	p.helm("helm3", "install", "app", "served/app-1.0.0.tgz", "--create-namespace")
	p.ok("apply").has("adopted revision 1")
	p.takesShortWay(true).exits(0)
	p.edit("Secret/login", "stringData: {password: set-by-hand}")
	p.takesShortWay(false).exits(2).lacks("set-by-hand")

	p.helm("helm4", "upgrade", "app", "served/app-1.0.0.tgz")
	p.helm("helm3", "rollback", "app", "1")
	p.equal(p.revisions("app"), "superseded superseded deployed")
	p.equal(p.field("Secret/sh.helm.release.v1.app.v1", "data keelson-proof"), p.field("Secret/login", "data absent"))
}

func shortWayIsRenewedOnlyByAWrite(p *provenStory) {
	p.install()
	p.create(crd("Foreign", ""))
	p.takesShortWay(false).exits(0)
	p.ok("apply")
	p.equal(p.requests.writes(), []string(nil))

	p.chart("other", configMap("other", "a: one"))
	p.declare("version: 1.0.0", "  - {name: other, namespace: $NS, chart: ./charts/other}")
	p.ok("apply").has("1 installed, 1 unchanged")
	p.takesShortWay(true).exits(0)
	p.equal(p.revisions("app"), "deployed")
}

func shortWayIsNotSharedByBuildsWithNoVersion(p *provenStory) {
	p.ok("version").has("keelson dev ")
	p.install()
	p.takesShortWay(true)
	other := filepath.Join(p.t.TempDir(), "keelson")
	p.startProgram("cp", p.binary, other).wait().exits(0)
	p.binary = other
	p.takesShortWay(false).exits(0)
}

func shortWayLeavesAMissingChartAnError(p *provenStory) {
	p.install(configMap("more", "a: '{{ .Values.a }}'"))
	p.removeFile("served/app-1.0.0.tgz")
	r, _ := p.onNewMachine("diff", "--detailed-exitcode")
	r.exits(0)

	p.write("values.yaml", "a: two")
	p.chart("other", configMap("other", "a: one"))
	p.declare("version: 1.0.0", "  - {name: other, namespace: $NS, chart: ./charts/other}")
	p.equal(p.fails("apply").has("alpha/$NS/app: keelson.yaml:5: chart up/app").stderr, p.fails("apply", "--no-cache").stderr)
	p.equal(p.requests.writes(), []string(nil))
}

func shortWayNeedsNoProofToSucceed(p *provenStory) {
	p.requests.setIntercept(func(w http.ResponseWriter, r *http.Request) bool {
		if isProofWrite(r) {
			w.WriteHeader(http.StatusForbidden)
		}
		return isProofWrite(r)
	})
	p.install()
	p.takesShortWay(false).exits(0)
}

func isProofWrite(r *http.Request) bool { return r.Header.Get("X-Proof") != "" }
