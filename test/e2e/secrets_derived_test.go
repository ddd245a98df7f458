package e2e

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"
)

const loginSecrets = `
user: walrus-admin
pw: "Marsh4&Reed8!"
creds: '{"user":"heron","password":"Bittern5Sedge"}'
dsn: "postgres://heron:Plover7Shingle@db.invalid/x"
tokens: "Avocet11aa,Dunlin22bb"
cyrillic: "секретныйпароль"
engine: kestrel
`

// hidesLogin requires that no part of loginSecrets is printed, in either case.
func (r *result) hidesLogin() *result {
	r.s.t.Helper()
	for _, part := range []string{"walrus", "marsh", "reed", "heron", "bittern", "plover", "avocet", "dunlin", "секрет", "kestrel"} {
		if strings.Contains(strings.ToLower(r.stdout+r.stderr), part) {
			r.s.t.Fatalf("the output has %q:\n%s", part, r)
		}
	}
	return r
}

// diffHidesLogin runs diff in every format, and returns the text.
func (s *story) diffHidesLogin(code int, flags ...string) (out *result) {
	s.t.Helper()
	for _, format := range []string{"json", "markdown", "text"} {
		out = s.run(append([]string{"diff", "--full", "--debug", "--output", format}, flags...)...).exits(code).hidesLogin()
	}
	return out
}

func newLoginStory(t *testing.T, documents ...string) *story {
	t.Helper()
	s := newStory(t)
	s.encrypt("secrets.yaml", loginSecrets)
	s.chart("app", documents...)
	s.state("app, secrets: [secrets.yaml]")
	return s
}

// blockConfigMap has its data in YAML's block style.
func blockConfigMap(name string, lines ...string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\ndata:\n  " + strings.Join(lines, "\n  ")
}

const checksTheDSN = `{{ if not (hasPrefix "postgres://" .Values.dsn) }}{{ fail "not postgres" }}{{ end }}` + "\n"

func TestWhatAChartMakesOfASecretIsHidden(t *testing.T) {
	s := newLoginStory(t, blockConfigMap("settings",
		`member: {{ (.Values.creds | fromJson).password | quote }}`,
		`userinfo: {{ (urlParse .Values.dsn).userinfo | quote }}`,
		`beside: <db user="{{ .Values.user }}" password="{{ .Values.pw | html }}"/>`,
		`escaped: postgres://app:{{ .Values.pw | replace "e" "ee" }}@db/app`,
		`loud: {{ .Values.cyrillic | upper }}`,
		`{{ first (splitList "," .Values.tokens) }}: allowed`,
		`public: as it is`,
		`random: {{ randNumeric 8 | quote }}`,
		`file: |`, `  port = 5432`, `  user = {{ .Values.user | trunc 6 }}`, `  pool = 10`),
		annotated(secret("login", "a: b"), "note: {{ .Values.pw | lower | quote }}"),
		configMap(`for-{{ .Values.user | trunc 6 }}`, "a: b"))
	s.diffHidesLogin(0).has("member: (hidden)", "userinfo: (hidden)", `beside: <db user="(hidden)"/>`,
		"escaped: postgres://app:(hidden)@db/app", "loud: (hidden)", "(hidden): (hidden)", "public: as it is", `random: "`,
		"port = 5432", "user = (hidden)\n", "pool = 10", "note: (hidden)", "ConfigMap $NS/for-(hidden)").lacks(`random: "(hidden)`)
	s.ok("apply", "--debug").hidesLogin()
	s.clean()
	s.ok("diff", "--set", "unused=1", "--show-secrets")

	// The secrets leave the state and the chart at once, and only the revision knows where they were.
	s.chart("app", configMap("settings", "public: as it is"))
	s.state("app")
	s.diffHidesLogin(0).has("-   userinfo: (hidden)", "-     port = 5432", "-     user = (hidden)", "ConfigMap $NS/for-(hidden)")
	s.ok("destroy", "--yes").hidesLogin()
}

func TestAChartThatChecksASecretsFormStillHasTwins(t *testing.T) {
	s := newLoginStory(t, checksTheDSN+blockConfigMap("settings",
		`a: {{ (urlParse .Values.dsn).userinfo | quote }}`, `b: {{ .Values.pw | upper | trunc 5 }}`,
		`c: {{ required "no password" (fromJson .Values.creds).password | b64enc | trunc 8 }}`, `public: as it is`))
	s.diffHidesLogin(0).has("a: (hidden)", "b: (hidden)", "c: (hidden)", "public: as it is").lacks("  warning: ")
}

func TestWithoutATwinOnlyWhatIsPublicIsShown(t *testing.T) {
	const checksTheEngine = `{{ if ne (.Values.engine | default "kestrel") "kestrel" }}{{ fail "unknown engine" }}{{ end }}` + "\n"
	s := newLoginStory(t, checksTheEngine+configMap("settings", `a: "{{ .Values.pw | default "" | upper | trunc 5 }}", public: as it is`))
	s.diffHidesLogin(0).has("a: (hidden)", "public: as it is", "only what is known to be public", "unknown engine", "--show-secrets")

	// Now the chart does not render without its secrets either.
	s.replace("charts/app/templates/all.yaml", `.Values.pw | default ""`, `required "no password" .Values.pw`)
	s.diffHidesLogin(0).has("ConfigMap $NS/settings", "data: (hidden)", "only what is known to be public").lacks("as it is")
	s.fails("template").has("--show-secrets").hidesLogin()
	s.ok("diff", "--show-secrets").has("MARSH").lacks("only what is known")
}

func TestARenderErrorShowsWhatItsTwinsSayToo(t *testing.T) {
	s := newLoginStory(t, `{{ fail (printf "cannot log in as %s today" ((urlParse .Values.dsn).userinfo | trunc 9)) }}`)
	s.diffHidesLogin(1).has("all.yaml:1", "cannot log in as (hidden) today")
	s.fails("template").has("cannot log in as (hidden) today").hidesLogin()
	s.run("lint").hidesLogin()
	s.fails("diff", "--show-secrets").has("heron:Plo")

	s.chart("app", `{{ if eq .Values.engine "kestrel" }}{{ fail (.Values.pw | trunc 5) }}{{ end }}`)
	s.diffHidesLogin(1).has("app/templates/all.yaml:1", "(hidden)", "--show-secrets")

	s.chart("app", `{{ required "set the host" .Values.host }}`)
	s.diffHidesLogin(1).has("set the host").lacks("(hidden)")
}

func TestWhatTheServerAndAPodEchoIsFiltered(t *testing.T) {
	s := newLoginStory(t, strings.Replace(configMap("settings", ""), "metadata: {",
		`metadata: {labels: {a: {{ .Values.pw | swapcase | trunc 8 | quote }} }, `, 1))
	s.fails("apply").has("metadata.labels", "(hidden)").hidesLogin()

	s.chart("app", deployment("web", 1, `image: fail-pull-{{ .Values.user | trunc 8 }}`))
	s.fails("apply").has("Deployment $NS/web").hidesLogin()
	s.run("status").hidesLogin()
	s.run("doctor").hidesLogin()
	s.helm("helm3", "history", "app").has("failed").hidesLogin()
}

func TestPartsOfASecretInAValuesTemplateAreHidden(t *testing.T) {
	s := newLoginStory(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {{ toJson .Values }} }`)
	s.state("app, values: [values.yaml.gotmpl]")
	s.write("keelson.yaml", s.read("keelson.yaml")+"environments: {default: {clusters: [alpha], secrets: [secrets.yaml]}}")
	s.write("values.yaml.gotmpl", `
a: {{ (.Values.creds | fromJson).password | trunc 7 }}
b: {{ (urlParse .Values.dsn).userinfo }}
{{ index (splitList "," .Values.tokens) 1 | trunc 6 }}: c
public: as it is
`)
	s.diffHidesLogin(0).has("a: (hidden)", "b: (hidden)", "(hidden): (hidden)", "public: as it is")
	s.ok("explain", "app").has("as it is").hidesLogin()
	s.ok("explain", "app", "--output", "json").hidesLogin()
	s.run("explain", "app", "Dunlim").exits(3).lacks("Dunlin")
	for _, command := range []string{"template", "write-values", "build"} {
		s.fails(command).has("--show-secrets").hidesLogin()
	}
	s.ok("apply").hidesLogin()
	s.equal(strings.Contains(s.alpha().field("Secret/sh.helm.release.v1.app.v1", "metadata annotations"), "Dunlin"), false)

	s.write("values.yaml.gotmpl", `a: {{ fail (printf "bad login %s" (.Values.pw | trunc 5)) }}`)
	s.diffHidesLogin(1).has("values.yaml.gotmpl:1", "bad login (hidden)")
}

func TestATwinRunsNoProgram(t *testing.T) {
	s := newLoginStory(t, configMap("settings", "a: {{ .Values.a }}, b: {{ .Values.b }}"))
	s.script("login", "#!/bin/sh\necho \"$1\" >> calls\necho \"token-$1\" | cut -c1-12\n")
	s.state("app, values: [values.yaml.gotmpl]")
	s.write("keelson.yaml", s.read("keelson.yaml")+"environments: {default: {clusters: [alpha], secrets: [secrets.yaml]}}")
	s.write("values.yaml.gotmpl", `a: {{ exec "./login" (list .Values.user) }}`+"\n"+`b: {{ exec "./login" (list "guest") }}`)
	s.ok("diff").has("a: (hidden)", "b: token-guest").hidesLogin()
	s.equal(s.read("calls"), "walrus-admin\nguest\n")
}

func TestWhatAHookMakesOfASecretIsFiltered(t *testing.T) {
	s := newLoginStory(t, configMap("settings", "a: b"))
	s.state(`app, hooks: [{events: [presync], showlogs: true, command: echo, args: ["said", "{{ .Values.pw | trunc 7 }}"]}]`)
	s.write("keelson.yaml", s.read("keelson.yaml")+"environments: {default: {clusters: [alpha], secrets: [secrets.yaml]}}")
	s.ok("apply").has("said (hidden)").hidesLogin()
}

func TestASecretThatAChartLooksUpIsHidden(t *testing.T) {
	s := newStory(t)
	s.app(configMap("first", "a: b"))
	s.ok("apply")
	s.alpha().create(secret("login", "password: Bittern5Sedge"))
	s.app(configMap("settings", `a: {{ (lookup "v1" "Secret" "$NS" "login").data.password | b64dec | trunc 7 | upper }}, public: as it is`))
	s.diffHidesLogin(0).has("a: (hidden)", "public: as it is")
	s.ok("apply").hidesLogin()
	s.app(configMap("settings", "public: changed"))
	s.diffHidesLogin(0).has("-   a: (hidden)", "-   public: as it is")
}

func TestAMisspeltFieldOfASecretIsHidden(t *testing.T) {
	s := newStory(t)
	s.app(`{apiVersion: v1, kind: Secret, metadata: {name: login}, stringdata: {pw: "{{ .Values.pw }}"}}`)
	s.diffHidesLogin(1, "--set", "pw=Bittern5Sedge").has("stringdata")
}

func TestAHandEditWhereASecretStandsIsHidden(t *testing.T) {
	env := `image: web, args: [--user, "{{ .Values.user }}"], env: [{name: PW, value: "x:{{ .Values.pw }}"}, {name: MODE, value: fast}]`
	s := newLoginStory(t, deployment("web", 1, env),
		blockConfigMap("settings", "file: |", "  port = 1", "  password = {{ .Values.pw }}"))
	s.ok("apply")
	k := s.alpha()
	k.strategicEdit("Deployment/web", `spec: {template: {spec: {containers: [{name: main, args: [--user, Dunlin],
      env: [{name: PW, value: "x:Avocet"}, {name: MODE, value: slow}]}]}}}`)
	k.edit("ConfigMap/settings", `data: {file: "port = 2\npassword = Marsh4&Reed8!\n"}`)
	s.diffHidesLogin(0).has("x:(hidden)", "slow", "port = 2", "password = (hidden)")
	k.edit("ConfigMap/settings", `data: {file: "port = 1\npassword: Plover\n"}`)
	s.diffHidesLogin(0, "--overwrite-drift").has("port = 1")
}

func TestARevisionWithoutAListOfPlacesIsRenderedAgain(t *testing.T) {
	const data = `a: {{ .Values.pw | upper | trunc 5 }}, version: `
	t.Parallel()
	for name, install := range map[string]func(*story){
		"by the released binary": func(s *story) { s.released().ok("apply") },
		"by Helm": func(s *story) {
			s.write("plain.yaml", loginSecrets)
			s.helm("helm3", "install", "app", "./charts/app", "--create-namespace", "-f", "plain.yaml")
		},
		"by a rollback of Helm's": func(s *story) {
			s.ok("apply")
			s.ok("apply", "--set", "pw=another-one")
			s.helm("helm3", "rollback", "app", "1")
		},
		"in a later format": func(s *story) {
			s.ok("apply")
			s.alpha().edit("Secret/sh.helm.release.v1.app.v1", `metadata: {annotations: {keelson.dev/hidden: '{"version": 2}'}}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newLoginStory(t, configMap("settings", data+"one"), configMap("dropped", "a: b"))
			install(s)
			s.encrypt("secrets.yaml", "pw: a-new-password")
			s.chart("app", configMap("settings", "version: two"))
			s.diffHidesLogin(0).has("-   a: (hidden)", "-   version: one", "+   version: two", "ConfigMap $NS/dropped")
		})
	}
}

func TestASavedPlanKeepsASelectorThatIsAlsoInASOPSFile(t *testing.T) {
	s := newLoginStory(t, configMap("settings", "a: b"))
	s.state("app, labels: {team: walrus-admin}, secrets: [secrets.yaml]")
	s.savePlan("-l", "team=walrus-admin")
	s.applyPlan().exits(0)
	s.clean()
}

// BenchmarkManySecrets reports the CPU time of a diff, which should grow in step with the number of secrets.
func BenchmarkManySecrets(b *testing.B) {
	const users = `{{ range $name, $password := .Values.users }}`
	for shape, chart := range map[string]string{
		"a Secret each": users + "\n---\n" + secret("{{ $name }}", "password: {{ $password }}") + "\n{{ end }}",
		"one file":      blockConfigMap("users", "file: |"+users, "  {{ $name }} = {{ $password | b64enc }}{{ end }}"),
	} {
		for _, count := range []int{100, 1000} {
			b.Run(fmt.Sprint(shape, "/", count), func(b *testing.B) {
				s := newStoryOn(b, world.sandbox)
				text := "users:\n"
				for i := range count {
					text += fmt.Sprintf("  u%d: p%x\n", i, sha256.Sum224(fmt.Append(nil, i)))
				}
				s.encrypt("secrets.yaml", text)
				s.chart("app", chart)
				s.state("app, secrets: [secrets.yaml]")
				var cpu time.Duration
				for b.Loop() {
					diff := s.start("diff")
					diff.wait().exits(0)
					cpu += diff.cmd.ProcessState.UserTime() + diff.cmd.ProcessState.SystemTime()
				}
				b.ReportMetric(float64(cpu.Milliseconds())/float64(b.N), "cpu-ms/op")
			})
		}
	}
}
