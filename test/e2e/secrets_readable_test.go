package e2e

import (
	"strings"
	"testing"
)

func TestASecretThatIsAPlainWordLeavesPublicTextAsItIs(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("settings", `user: {{ .Values.user }}, image: "postgres:17"`))
	s.chart("other", configMap("copy", `tenantId: the tenant, copied: Bittern5Sedge`))
	s.encrypt("secrets.yaml", `{user: postgres, url: "https://tenant:Bittern5Sedge@logs.invalid", a: [create, install, cluster, release]}`)
	s.state("app, secrets: [secrets.yaml]", "other")
	s.diffHidesLogin(0).has("user: (hidden)", "image: postgres:17", "tenantId: the tenant", "copied: (hidden)",
		"=== cluster alpha", "Plan: 2 to install.", "1 to create").lacks("user: postgres")
	s.ok("diff", "--output", "json").has(`"tenantId": "the tenant"`, `"image": "postgres:17"`, `"user": "(hidden)"`)
	s.ok("diff", "--output", "markdown").has("2 to install", "tenantId: the tenant")
	s.ok("apply").has("Result: 2 installed.")
	s.ok("status").has("RELEASE", "2 releases on 1 cluster")
}

func TestASecretThatIsAPlainWordIsStillFilteredInMessages(t *testing.T) {
	s := newLoginStory(t, configMap("settings", "a: {{ .Values.engine }}"))
	s.chart("other", `{{ fail "no kestrel here" }}`)
	s.state("app, secrets: [secrets.yaml]", "other")
	s.diffHidesLogin(1, "--out", "plan.json").has("no (hidden) here")
	s.diffHidesLogin(1).has("no (hidden) here")
	s.run("show", "plan.json").has("no (hidden) here")
	s.fails("apply").hidesLogin()
	s.fails("status").hidesLogin()
}

func TestAReleaseThatIsNamedAfterASecretIsHidden(t *testing.T) {
	s := newLoginStory(t, configMap("settings", "owner: {{ .Release.Name }}"))
	s.write("keelson.yaml", `
environments: {default: {kubeContext: alpha, secrets: [secrets.yaml]}}
releases: [{name: "{{ .Values.engine }}", namespace: $NS, chart: ./charts/app}]`)
	s.diffHidesLogin(0).has("owner: (hidden)")
}

func TestASecretThatMovesToAnotherKeyIsHiddenOnTheOldSide(t *testing.T) {
	s := newLoginStory(t, configMap("settings", `old: {{ .Values.auth.password | trunc 6 }}, size: {{ .Values.size }}`))
	s.write("plain.yaml", `{auth: {password: "Marsh4&Reed8!"}, size: small}`)
	s.helm("helm3", "install", "app", "./charts/app", "--create-namespace", "-f", "plain.yaml")
	s.chart("app", configMap("settings", `new: {{ .Values.pw | trunc 6 }}, size: large`))
	s.diffHidesLogin(0).has("-   old: (hidden)", "+   new: (hidden)", "-   size: small")
}

func TestThePlanSaysWhenASecretDecidesThatAnObjectExists(t *testing.T) {
	s := newLoginStory(t, `{{ if eq .Values.engine "kestrel" }}`+"\n"+configMap("engine", "a: b")+"\n{{ end }}",
		configMap("settings", "version: one"))
	s.diffHidesLogin(0).has("a secret decides whether some objects exist (ConfigMap)", "ConfigMap $NS/engine", "to a values file")
	s.ok("apply")
	s.replace("charts/app/templates/all.yaml", "version: one", "version: two")
	s.diffHidesLogin(0).has("version: two").lacks("a secret decides")
}

func TestWithoutATwinPublicNamesAreShownOverARevisionOfHelm(t *testing.T) {
	const checksTheEngine = `{{ if ne (toString .Values.engine) "kestrel" }}{{ fail "unknown engine" }}{{ end }}` + "\n"
	s := newLoginStory(t, checksTheEngine+configMap("app-settings", "own: app-settings, word: secrets, version: one"))
	s.write("plain.yaml", loginSecrets)
	s.helm("helm3", "install", "app", "./charts/app", "--create-namespace", "-f", "plain.yaml")
	s.replace("charts/app/templates/all.yaml", "version: one", "version: two")
	s.diffHidesLogin(0).has("ConfigMap $NS/app-settings", "with stand-ins for the secrets", "data: (hidden)")
}

func TestExplainShowsWhatASOPSFileLeavesPlain(t *testing.T) {
	s := newLoginStory(t, configMap("settings", "a: b"))
	s.encrypt("secrets.yaml", `{pw: "Marsh4&Reed8!", tag: v1.2.3}`, "--encrypted-regex", "^pw$")
	s.ok("explain", "app").has("(hidden)", "v1.2.3").hidesLogin()
}

func TestTheDebugLogHasNoSelectorThatIsMadeFromASecret(t *testing.T) {
	s := newLoginStory(t, strings.ReplaceAll(deployment("web", 1, "image: never-ready"), "app: web", "app: {{ .Values.pw | trunc 6 }}"))
	s.state("app, secrets: [secrets.yaml], timeout: 3")
	s.fails("apply", "--debug").has("/pods?watch=true").hidesLogin()
	s.run("doctor", "--debug").has("/pods").hidesLogin()
}

func TestTheDebugLogHasNoLookupThatIsMadeFromASecret(t *testing.T) {
	lookUp := func(name string) string {
		return `{{ if lookup "v1" "ConfigMap" "$NS" (` + name + ` | trunc 6 | lower) }}# found{{ end }}`
	}
	s := newLoginStory(t, configMap("settings", "a: b"), lookUp(".Values.pw"))
	s.diffHidesLogin(0).has("path=(hidden)")
	s.ok("apply", "--debug").hidesLogin()

	s.alpha().create(secret("login", "password: Bittern5Sedge"))
	s.app(configMap("settings", "a: b"), lookUp(`(lookup "v1" "Secret" "$NS" "login").data.password | b64dec`))
	s.ok("diff", "--debug").has("/secrets/login", "path=(hidden)").lacks("bitter")
}
