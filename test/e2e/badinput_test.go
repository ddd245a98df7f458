package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
)

// mistake is some faulty releases, and the errors that they must give. $AT stands for the first one's file and line.
type mistake struct {
	name     string
	releases []string
	said     []string
}

func mistakesInReleases() []mistake {
	const chart = "chart: ./charts/app"
	return []mistake{
		{"unknown key", []string{"name: a, " + chart + ", vaules: []"}, []string{`$AT: unknown key "vaules"; did you mean "values"?`}},
		{"unsupported key", []string{"name: b, " + chart + ", reuseValues: true"}, []string{`$AT: "reuseValues" is not supported`}},
		{"wrong type", []string{"name: c, " + chart + ", timeout: 10m"},
			[]string{`$AT: timeout must be a whole number of seconds, not "10m"`}},
		{"no chart", []string{"name: d"}, []string{"$AT: release d has no chart"}},
		{"missing file", []string{"name: e, " + chart + ", values: [plain.yml]"},
			[]string{"$AT: the values file plain.yml does not exist", `did you mean "plain.yaml"?`}},
		{"missing folder", []string{"name: f, chart: ./charts/gone"}, []string{"$AT: the chart charts/gone does not exist"}},
		{"missing repository", []string{"name: g, chart: mian/app"}, []string{"$AT: chart", `did you mean "main"?`}},
		{"missing chart", []string{"name: h, chart: main/apq"}, []string{"$AT: chart main/apq", `"app"`}},
		{"missing version", []string{"name: i, chart: main/app, version: 9.9.9"}, []string{"$AT: chart main/app", "9.9.9", "1.0.0"}},
		{"missing context", []string{"name: j, " + chart + ", clusters: [lost]"},
			[]string{"keelson.yaml:4: cluster lost", `no context "betta"; did you mean "beta"?`}},
		{"unknown cluster", []string{"name: k, " + chart + ", clusters: [alhpa]"},
			[]string{`$AT: unknown cluster "alhpa"; did you mean "alpha"?`}},
		{"cycle", []string{"name: l, " + chart + ", needs: [m]", "name: m, " + chart + ", needs: [l]"},
			[]string{"$AT: needs form a cycle: $NS/l -> $NS/m -> $NS/l"}},
		{"unknown need", []string{"name: n, " + chart + ", needs: [fien]"},
			[]string{`$AT: n needs "fien", which is not defined; did you mean "fine"?`}},
		{"duplicate", []string{"name: fine, " + chart},
			[]string{"$AT: $NS/fine is defined twice for one cluster, here and at keelson.yaml:7"}},
		{"wrong key", []string{"name: o, " + chart + ", secrets: [foreign.sops.yaml]"},
			[]string{"foreign.sops.yaml: no key here can decrypt it"}},
		{"unencrypted secret", []string{"name: p, " + chart + ", secrets: [plain.yaml]"},
			[]string{"plain.yaml: it is not encrypted with SOPS"}},
		{"encrypted values", []string{"name: q, " + chart + ", values: [foreign.sops.yaml]"},
			[]string{"$AT: foreign.sops.yaml is encrypted with SOPS; list it under secrets"}},
		{"broken values", []string{"name: r, " + chart + ", values: [tabs.yaml]"}, []string{"tabs.yaml:2: invalid YAML", "not tabs"}},
		{"broken template", []string{"name: s, " + chart + ", values: [typo.yaml.gotmpl]"},
			[]string{"typo.yaml.gotmpl:2:", `did you mean "Name"?`}},
	}
}

// makeMistakes writes a state with a sound release and the mistakes, and returns the errors that it must give.
func (s *story) makeMistakes(repository string, mistakes ...mistake) (said []string) {
	s.t.Helper()
	text := "clusters:\n  alpha: {labels: {up: 'yes'}}\n  beta: {labels: {up: 'yes'}}\n  lost: {context: betta}\n" +
		"repositories: [{name: main, url: " + repository + "}]\nreleases:\n"
	for _, m := range append([]mistake{{releases: []string{"name: fine, chart: ./charts/app"}}}, mistakes...) {
		at := fmt.Sprintf("keelson.yaml:%d", strings.Count(text, "\n")+1)
		for _, words := range m.said {
			said = append(said, strings.ReplaceAll(words, "$AT", at))
		}
		for _, release := range m.releases {
			if !strings.Contains(release, "clusters:") {
				release += ", clusters: [up=yes]"
			}
			text += "  - {namespace: $NS, " + release + "}\n"
		}
	}
	s.write("keelson.yaml", text)
	return said
}

func TestEachMistakeIsNamedOnceBeforeAnyWrite(t *testing.T) {
	s := newStory(t)
	r := s.alpha().record()
	s.packageChart("main", "1.0.0")
	repository := s.serveFolder("main", "").URL
	s.write("plain.yaml", "password: in-the-clear\n")
	s.write("tabs.yaml", "a:\n\tb: 1\n")
	s.write("typo.yaml.gotmpl", "a: 1\nb: {{ .Release.name }}\n")
	s.encrypt("foreign.sops.yaml", "password: foreign-secret\n")
	s.useAnotherKey()

	mistakes := mistakesInReleases()
	for _, m := range mistakes {
		t.Log(m.name)
		said := s.makeMistakes(repository, m)
		s.fails("apply").has(said...).lacks("problems:", "in-the-clear")
	}
	said := s.makeMistakes(repository, mistakes...)
	out := s.fails("apply").has(said...).has(fmt.Sprintf("%d problems:", len(mistakes)))
	t.Log(out)
	s.equal(out.stdout, "")
	s.equal(len(r.writes()), 0)
	s.on("beta").hasNo("Namespace/$NS")

	s.makeMistakes(repository)
	s.ok("apply")
	s.equal(len(r.writes()) > 0, true)
}

func TestAMissingStateSaysWhereItWasLookedFor(t *testing.T) {
	s := newStory(t)
	s.fails("diff").has("no keelson.yaml or helmfile.yaml in", "-f")
	s.write("keelson.yml", "releases: []\n")
	s.fails("diff").has("keelson.yml", "end it with .yaml")
	s.fails("diff", "-f", "keelson.yaml").has("keelson.yaml does not exist", `did you mean "keelson.yml"?`)
}

func TestFilesAreReadHoweverTheyWereSaved(t *testing.T) {
	s := newStory(t)
	s.dir = filepath.Join(s.dir, "mes données")
	s.chart("app", configMap("settings", "all: {{ toJson .Values | squote }}"))
	s.encrypt("secret.sops.yaml", "password: pässword\n")
	files := map[string]string{
		"keelson.yaml.gotmpl": "values: [state.yaml]\n---\nclusters: {alpha: {}}\ninclude: [{{ .Values.file }}]\n",
		"state.yaml":          "file: releases.yaml\ncity: Zürich\n",
		"releases.yaml": "releases:\n  - name: app\n    namespace: apps\n    chart: ./charts/app\n" +
			"    secrets: [secret.sops.yaml]\n    values: [values.yaml, à voir.yaml, more.yaml.gotmpl]\n",
		"à voir.yaml":      "# nothing yet\n",
		"values.yaml":      "text: |\n  two\n  lines\nlast: é\n",
		"more.yaml.gotmpl": "city: {{ .Values.city }}\n",
		"secret.sops.yaml": s.read("secret.sops.yaml"),
	}
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	wide := func(first, second uint) func(string) string {
		return func(text string) string {
			var out []byte
			for _, unit := range utf16.Encode([]rune("\ufeff" + crlf(text))) {
				out = append(out, byte(unit>>first), byte(unit>>second))
			}
			return string(out)
		}
	}
	for name, save := range map[string]func(string) string{
		"BOM": func(text string) string { return "\ufeff" + text }, "CRLF": crlf, "UTF-16LE": wide(0, 8), "UTF-16BE": wide(8, 0),
		"end marker":       func(text string) string { return text + "...\n" },
		"no final newline": func(text string) string { return strings.TrimSuffix(text, "\n") },
	} {
		t.Log(name)
		for path, text := range files {
			s.write(path, save(text))
		}
		s.ok("template", "--show-secrets").has(`{"city":"Zürich","last":"é","password":"pässword","text":"two\nlines\n"}`)
		s.ok("explain", "app", "last").has("values.yaml:4")
	}
	s.write("values.yaml", "a: 1\ncity: Z\xfcrich\n")
	s.fails("template").has("values.yaml: line 2 is not UTF-8")
}

func TestInputPastALimitIsRefused(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("settings", "a: one"))
	s.write("checks/ConfigMap/health.lua", `return {status = "Healthy"}`)
	s.encrypt("secret.sops.yaml", "password: a-secret\n")
	encrypted := s.read("secret.sops.yaml")
	tooDeep := "a: " + strings.Repeat("[", 5000) + strings.Repeat("]", 5000)
	tooManyAliases := "a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a, ", 900) + "]"
	inputs := []string{
		"keelson.yaml", "values.yaml", "secret.sops.yaml", "keelson.lock", "checks/bundle.yaml", "checks/ConfigMap/health_test.yaml",
	}
	for _, file := range inputs {
		for text, said := range map[string]string{
			strings.Repeat("#", 32<<20+1): ": larger than the limit of 32 MiB",
			tooDeep:                       ":1: maps and lists are nested deeper than the limit of 200 levels",
			tooManyAliases:                ":2: aliases expand to more than the limit",
		} {
			for _, empty := range []string{"values.yaml", "keelson.lock", "checks/bundle.yaml", "checks/ConfigMap/health_test.yaml"} {
				s.write(empty, "")
			}
			s.write("secret.sops.yaml", encrypted)
			s.write("keelson.yaml", "clusters: {alpha: {}}\nhealth: [./checks]\n"+
				"releases: [{name: app, namespace: $NS, chart: ./charts/app, values: [values.yaml], secrets: [secret.sops.yaml]}]\n")
			s.write(file, text)
			s.fails("validate").has(file + said)
		}
	}
}
