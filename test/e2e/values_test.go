package e2e

import (
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"filippo.io/age"
)

// useAnotherKey leaves the story with a key that opens nothing that it has encrypted.
func (s *story) useAnotherKey() {
	s.t.Helper()
	other, err := age.GenerateX25519Identity()
	s.check(err)
	s.setenv("SOPS_AGE_KEY", other.String())
}

// rendersAsHelm checks that template prints for the release app the bytes that Helm prints.
func (s *story) rendersAsHelm(ours []string, helms ...string) *result {
	s.t.Helper()
	out := s.ok(slices.Concat([]string{"template", "--kube-version", "1.31.2"}, ours)...)
	s.equal(out.stdout,
		s.helm("helm3", slices.Concat([]string{"template", "app", "./charts/app", "--kube-version", "1.31.2"}, helms)...).stdout)
	return out
}

// sourcesOfValues gives the keys of a release that takes the values from each kind of source.
func (s *story) sourcesOfValues(flow string) map[string]string {
	s.write("plain.yaml", flow)
	s.write("templated.yaml.gotmpl", "{{ .Values | toYaml }}")
	s.encrypt("secret.sops.yaml", flow)
	return map[string]string{
		"inline": "values: [" + flow + "]", "file": "values: [plain.yaml]",
		"template": "values: [templated.yaml.gotmpl]", "sops": "secrets: [secret.sops.yaml]",
	}
}

func TestQuotedNumbersStayText(t *testing.T) {
	s := newStory(t)
	const flow = `{a: "0089", b: "01234567890123456789", c: "no", d: "1e3", e: "1:30", f: "2020-01-02", g: "0o17", h: "y"}`
	s.app(configMap("settings", "all: '{{ range .Values }}{{ kindOf . }}={{ . }} {{ end }}'"))
	for source, keys := range s.sourcesOfValues(flow) {
		t.Log(source)
		s.state("app, " + keys)
		s.replace("keelson.yaml", "releases:", "values: [plain.yaml]\nreleases:")
		s.ok("template", "--show-secrets").
			has("string=0089 string=01234567890123456789 string=no string=1e3 string=1:30 string=2020-01-02 string=0o17 string=y ")
	}
}

func TestLargeNumbersRenderAsInHelmWithAWarning(t *testing.T) {
	s := newStory(t)
	s.app(configMap("settings", `id: "{{ .Values.id }}"`))
	for source, keys := range s.sourcesOfValues("{id: 123456789}") {
		t.Log(source)
		s.state("app, " + keys)
		s.replace("keelson.yaml", "releases:", "values: [plain.yaml]\nreleases:")
		out := s.rendersAsHelm([]string{"--show-secrets"}, "-f", "plain.yaml").
			has(`id: "1.23456789e+08"`, "the value of id is rendered in exponent form", "quote it")
		s.equal(strings.Contains(out.stderr, "23456789"), source != "sops")
	}
	for key, flag := range map[string]string{"set": "--set", "setString": "--set-string"} {
		s.state("app, " + key + ": [{name: id, value: 123456789}]")
		s.rendersAsHelm(nil, flag, "id=123456789").has(`id: "123456789"`).lacks("exponent")
	}

	s.state("app, values: [plain.yaml]")
	s.ok("diff").has("exponent form")
	s.replace("keelson.yaml", "alpha: {}", "alpha: {}\n  beta: {}")
	for _, command := range []string{"template", "validate"} {
		s.equal(strings.Count(s.ok(command).has("$NS/app on alpha, beta").stderr, "exponent form"), 1)
	}
}

func TestANullRemovesADefault(t *testing.T) {
	s := newStory(t)
	probe := configMap("{{ .Chart.Name }}", "probe: {{ toJson .Values.probe | squote }}")
	s.chart("app", probe)
	s.write("charts/app/Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0\ndependencies: [{name: sub, version: 1.0.0}]\n")
	s.write("charts/app/charts/sub/Chart.yaml", "apiVersion: v2\nname: sub\nversion: 1.0.0\n")
	s.write("charts/app/charts/sub/templates/all.yaml", probe)
	s.write("charts/app/values.yaml", "probe: {httpGet: {port: 80}}")
	s.write("charts/app/charts/sub/values.yaml", "probe: {httpGet: {port: 80}}")
	s.write("first.yaml", "{probe: {httpGet: {path: /up}}, sub: {probe: {httpGet: {path: /up}}}}")
	const last = "{probe: {httpGet: null, tcpSocket: {port: 1}}, sub: {probe: {httpGet: null, tcpSocket: {port: 2}}}}"
	s.write("last.yaml", last)
	for _, keys := range []string{
		"values: [first.yaml, last.yaml]", "values: [first.yaml, " + last + "]",
		`values: [first.yaml], set: [{name: probe.httpGet, value: "null"}, {name: probe.tcpSocket.port, value: 1},
		  {name: sub.probe.httpGet, value: "null"}, {name: sub.probe.tcpSocket.port, value: 2}]`,
	} {
		s.state("app, " + strings.ReplaceAll(keys, "\n\t\t", ""))
		s.rendersAsHelm(nil, "-f", "first.yaml", "-f", "last.yaml").
			has(`'{"tcpSocket":{"port":1}}'`, `'{"tcpSocket":{"port":2}}'`).lacks("httpGet")
	}
}

func TestALaterListReplaces(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("settings", "all: {{ toJson .Values | squote }}"))
	s.write("values.yaml.gotmpl", "ofState: {{ toJson .Values.colours }}\nofRelease: [red, green]\n")
	s.write("keelson.yaml", `
clusters: {alpha: {values: [{colours: [blue]}]}}
environments: {test: {clusters: [alpha], values: [{colours: [red, green]}]}}
releases: [{name: app, namespace: $NS, chart: ./charts/app, values: [values.yaml.gotmpl, {ofRelease: [blue]}]}]
`)
	s.ok("template").has(`{"ofRelease":["blue"],"ofState":["blue"]}`)
}

func TestWithoutTheKeyNothingIsWritten(t *testing.T) {
	s := newStory(t)
	r := s.alpha().record()
	s.chart("app", secret("login", `password: {{ .Values.password | default "changeme" }}`))
	s.chart("other", configMap("settings", "a: one"))
	s.encrypt("login.sops.yaml", "password: the-real-one\n")
	s.encrypt("more.sops.yaml", "token: another-one\n")
	s.state("app, secrets: [login.sops.yaml, more.sops.yaml]", "other")
	s.useAnotherKey()
	out := s.fails("apply").has("login.sops.yaml: no key", "more.sops.yaml: no key", s.key.Recipient().String(), "SOPS_AGE_KEY (set)")
	s.equal(strings.Count(out.stderr, "sops updatekeys"), 1)
	s.unsetVariables("SOPS_AGE_KEY")
	s.fails("sync").has("login.sops.yaml: no key", "SOPS_AGE_KEY (not set)")
	s.equal(len(r.writes()), 0)
	s.alpha().hasNo("Namespace/$NS")
}

func TestTemplateEqualsHelmTemplate(t *testing.T) {
	s := newStory(t)
	s.chart("app", deployment("web", 1, `image: "web:1"`), hook(job("migrate", "migrate:1"), "pre-install"),
		hook(job("probe", "probe:1"), "test"),
		configMap("settings", `all: {{ toJson .Values | squote }}, kube: {{ .Capabilities.KubeVersion }}, `+
			`extra: "{{ .Capabilities.APIVersions.Has "extra.example.org/v1" }}", release: {{ toJson .Release | squote }}`))
	s.write("charts/app/crds/widgets.yaml", crd("Widget", "")+"\n")
	s.write("charts/app/templates/NOTES.txt", "Not a manifest.")
	s.write("charts/app/templates/empty.yaml", "{{/* nothing */}}\n")
	s.write("charts/app/charts/sub/Chart.yaml", "apiVersion: v2\nname: sub\nversion: 1.0.0\n")
	s.write("charts/app/charts/sub/crds/gadgets.yaml", crd("Gadget", ""))
	s.write("charts/app/charts/sub/templates/all.yaml", secret("sub", "all: {{ toJson .Values | squote }}"))
	s.write("values.yaml", "a: file\nb: file\nc: file\nd: file\nflag: yes\nmode: 0755\nitems: [{k: 1}, {k: 2}]\nglobal: {g: 1}\n")
	s.write("text.txt", "two\nlines\n")
	s.write("keelson.yaml", `
clusters: {alpha: {}}
releases:
  - name: app
    namespace: $NS
    chart: ./charts/app
    setString: [{name: c, value: 1}, {name: d, value: 1}]
    set:
      - {name: d, file: text.txt}
      - {name: c, value: 2}
      - {name: b, value: true}
      - {name: "items[1].k", value: 3}
      - {name: list, values: [1, b]}
      - {name: 'dotted\.key', value: "a,{b}"}
      - {name: sub.version, value: 1.10}
    values: [values.yaml]
`)
	flags := []string{
		"-f", "values.yaml", "--set-string", "c=1,d=1", "--set-file", "d=text.txt",
		"--set", `c=2,b=true,items[1].k=3,list={1,b},dotted\.key=a\,\{b\},sub.version=1.10`,
	}
	s.rendersAsHelm(nil, flags...).has(`"a":"file","b":true,"c":"1","d":"two\nlines\n"`, "name: migrate", "kube: v1.31.2").
		lacks("kind: CustomResourceDefinition")
	more := []string{"--include-crds", "--api-versions", "extra.example.org/v1"}
	s.rendersAsHelm(more, slices.Concat(flags, more)...).has("widgets.$GROUP", "gadgets.$GROUP", `extra: "true"`)
}

func TestTemplateRefusesOnlyWhereASecretWouldBePrinted(t *testing.T) {
	s := newStory(t)
	s.encrypt("secret.sops.yaml", "long: a-long-password\nshort: abc\ntiny: x\npin: 4711\nsmall: 42\n")
	s.state("app, secrets: [secret.sops.yaml]")
	for _, printed := range []string{
		"{{ .Values.long }}", "{{ .Values.short }}", "{{ .Values.tiny }}", "{{ .Values.pin }}", "{{ .Values.small }}",
		"{{ .Values.long | b64enc }}", "{{ .Values.long | upper }}", "{{ .Values.short | sha256sum }}", "{{ .Values.long | trunc 4 }}",
		"{{ .Values.short }} {{ randAlphaNum 20 }}",
	} {
		s.chart("app", configMap("settings", `a: "`+printed+`"`), configMap("constant", `a: "abc"`))
		t.Log(printed)
		s.equal(s.fails("template").has("alpha/$NS/app", "--show-secrets").stdout, "")
	}
	s.ok("template", "--show-secrets").has(`a: "abc `)
	for _, printed := range []string{"constant", "abc", "{{ if .Values.long }}set{{ end }}", "{{ randAlphaNum 20 }}", "{{ now }}"} {
		s.chart("app", configMap("settings", `a: "`+printed+`"`))
		s.ok("template").has("name: settings")
	}
}

func TestThePlainPartOfASOPSFileIsNoSecret(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("settings", "host: {{ .Values.host }}"))
	s.encrypt("secret.sops.yaml", "host: db.example.org\npassword: a-long-password\n", "--encrypted-regex", "^password$")
	s.state("app, secrets: [secret.sops.yaml]")
	s.ok("template").has("host: db.example.org")
}

func TestTemplateFollowsAnEnvironmentsSecretThroughAValuesTemplate(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("settings", "a: {{ .Values.a }}"))
	s.encrypt("secret.sops.yaml", "password: a-long-password\n")
	s.write("keelson.yaml", `
clusters: {alpha: {secrets: [secret.sops.yaml]}}
releases: [{name: app, namespace: $NS, chart: ./charts/app, values: [values.yaml.gotmpl]}]
`)
	s.write("values.yaml.gotmpl", "a: {{ .Values.password | upper }}\nprobe: {exec: {command: [check]}}\n")
	s.fails("template").has("--show-secrets").lacks("A-LONG-PASSWORD")
	s.ok("explain", "app").lacks("A-LONG-PASSWORD")
	s.write("values.yaml.gotmpl", "a: {{ .Cluster.Name }}\n")
	s.ok("template").has("a: alpha")
}

func TestASOPSFileIsDecryptedOnceAndNeverToDisk(t *testing.T) {
	s := newStory(t)
	const plaintext = "never-on-any-disk"
	s.chart("app", secret("{{ .Release.Name }}", "password: {{ .Values.password }}"))
	s.encrypt("secret.sops.yaml", "password: "+plaintext+"\n")
	s.write("keelson.yaml", `
clusters: {alpha: {secrets: [secret.sops.yaml]}, beta: {}}
releases:
  - {name: one, namespace: $NS, chart: ./charts/app, secrets: [secret.sops.yaml]}
  - {name: two, namespace: $NS, chart: ./charts/app, secrets: [./charts/../secret.sops.yaml]}
`)
	// SOPS asks this command for the key each time that it decrypts a file.
	s.write("key.sh", "echo asked >>asked.log\necho "+s.key.String()+"\n")
	s.unsetVariables("SOPS_AGE_KEY")
	s.setenv("SOPS_AGE_KEY_CMD", "sh key.sh")
	s.ok("apply")
	s.equal(s.read("asked.log"), "asked\n")
	s.equal(s.on("beta").secret("two", "password"), plaintext)

	roots := []string{s.dir}
	for _, entry := range s.env {
		if name, value, _ := strings.Cut(entry, "="); name == "HOME" || name == "TMPDIR" {
			roots = append(roots, value)
		}
	}
	s.equal(len(roots), 3)
	for _, root := range roots {
		s.check(filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			data, err := os.ReadFile(path)
			encoded := base64.StdEncoding.EncodeToString([]byte(plaintext))
			if strings.Contains(string(data), plaintext) || strings.Contains(string(data), encoded) {
				return fmt.Errorf("%s holds the plaintext", path)
			}
			return err
		}))
	}
}

func TestNoExecStopsATemplatesProgram(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("settings", "a: {{ .Values.a }}"))
	s.state("app, values: [values.yaml.gotmpl]")
	s.write("values.yaml.gotmpl", `a: {{ exec "echo" (list "from-echo") }}`)
	s.ok("template").has("a: from-echo")
	s.fails("template", "--no-exec").has("values.yaml.gotmpl:1:", "--no-exec forbids running echo")
}
