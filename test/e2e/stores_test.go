package e2e

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
)

const (
	storedPassword  = "st0red-Kj8qZ-passw0rd"
	rotatedPassword = "r0tated-Xw3vB-passw0rd"
)

func loginJSON(password string) string {
	return fmt.Sprintf(`{"user": "operator", "password": %q, "port": 5432}`, password)
}

func loginChart(s *story) {
	s.chart("app", secret("login", "password: {{ quote .Values.password }}"),
		configMap("settings",
			`url: "db://{{ .Values.password }}@host", hash: {{ sha256sum .Values.password }}, size: "{{ .Values.size }}"`))
}

func TestAValueFromVaultIsDeployedAndNeverShown(t *testing.T) {
	s := newStory(t)
	k, v := s.alpha(), s.startVault()
	leaks := spellings(storedPassword, rotatedPassword)
	v.put("db", loginJSON(storedPassword))
	loginChart(s)
	s.write("values.yaml", "size: small\npassword: ref+vault://secret/db#/password\n")
	s.state("app, values: [values.yaml]")

	s.ok("diff", "--debug").lacks(leaks...).has("size: small", "(hidden)")
	s.ok("apply", "--debug").lacks(leaks...)
	s.equal(k.secret("login", "password"), storedPassword)
	s.clean()

	v.put("db", loginJSON(rotatedPassword))
	for _, format := range []string{"text", "json", "markdown"} {
		s.run("diff", "--detailed-exitcode", "--output", format).exits(2).lacks(leaks...).has("settings")
	}
	s.ok("diff", "--show-secrets").has(storedPassword, rotatedPassword)

	for _, args := range [][]string{{"template"}, {"build", "--embed-values"}, {"write-values", "--output-file-template", "out.yaml"}} {
		s.fails(args...).has("--show-secrets").lacks(leaks...)
	}
	s.ok("write-values", "--output-file-template", "out.yaml", "--show-secrets")
	s.file("out.yaml").has("password: " + rotatedPassword)

	s.ok("explain", "app").squeezed().has("password (hidden) values.yaml:2, ref+vault://secret/db#/password").lacks(leaks...)
	s.ok("explain", "app", "--output", "json").has(`"reference": "ref+vault://secret/db#/password"`).lacks(leaks...)
	s.ok("explain", "app", "--show-secrets").has(rotatedPassword)

	// The old side stays hidden when the reference has left the state.
	s.write("values.yaml", "{size: small, password: public}")
	s.ok("diff").lacks(leaks...).has("public")
}

func TestWhatATemplateFetchesIsHiddenWhereverItIs(t *testing.T) {
	const (
		fetch   = `{{ fetchSecretValue "ref+vault://secret/db#/password" | upper | replace "-" "." }}`
		cluster = "clusters: {alpha: {}}\n"
		release = "releases:\n- name: app\n  namespace: $NS\n  chart: ./charts/app\n  set: [{name: size, value: small}]\n  "
		reads   = "-- v.yaml.gotmpl --\npassword: {{ .Values.p }}\n"
	)
	for name, tree := range map[string]string{
		"values file": "-- keelson.yaml --\n" + cluster + release + "values: [v.yaml.gotmpl]\n-- v.yaml.gotmpl --\npassword: " + fetch,
		"state":       "-- keelson.yaml.gotmpl --\n" + cluster + release + "values: [{password: " + fetch + " }]",
		"setTemplate": "-- keelson.yaml --\n" + cluster + release + "setTemplate: [{name: password, value: '" + fetch + "'}]",
		"label": "-- keelson.yaml --\n" + cluster + release + "labels: {p: '" + fetch + "'}\n  values: [v.yaml.gotmpl]\n" +
			"-- v.yaml.gotmpl --\npassword: {{ .Release.Labels.p }}",
		"environment": "-- keelson.yaml --\n" + cluster + "environments: {default: {clusters: [alpha], values: [e.yaml.gotmpl]}}\n" +
			release + "values: [v.yaml.gotmpl]\n" + reads + "-- e.yaml.gotmpl --\np: " + fetch,
		"environment in the state": "-- keelson.yaml.gotmpl --\n" + cluster + "values: [e.yaml.gotmpl]\n---\n" +
			release + "values: [{password: {{ .Values.p }} }]\n-- e.yaml.gotmpl --\np: " + fetch,
		"parent": "-- keelson.yaml.gotmpl --\n" + cluster + "helmfiles: [{path: child.yaml, values: [{p: " + fetch + " }]}]\n" +
			"-- child.yaml --\n" + release + "values: [v.yaml.gotmpl]\n" + reads,
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			v := s.startVault()
			v.put("db", loginJSON(storedPassword))
			derived := strings.ReplaceAll(strings.ToUpper(storedPassword), "-", ".")
			leaks := spellings(storedPassword, derived)
			loginChart(s)
			s.writeTree(tree)

			s.ok("validate")
			s.ok("list").has("app")
			v.wasAsked()
			s.ok("diff", "--debug").lacks(leaks...).has("size: small")
			v.wasAsked("db")
			s.ok("explain", "app").lacks(leaks...)
			s.run("build").lacks(leaks...)
			s.fails("template").lacks(leaks...)
			s.ok("template", "--show-secrets").has(derived)
		})
	}
}

func TestEachSecretIsFetchedOnceAndOnlyIfItIsDeployed(t *testing.T) {
	s := newTeam(t).story
	v := s.startVault()
	for _, name := range []string{"shared", "one", "two"} {
		v.put(name, loginJSON(storedPassword))
	}
	s.echoChart("echo")
	s.write("keelson.yaml", `
clusters: {alpha: {}, beta: {}}
environments: {test: {clusters: [alpha, beta]}}
releases:
  - name: one
    namespace: $NS
    chart: ./echo
    values: [shared.yaml, {own: "ref+vault://secret/one#/password"}]
    set: [{name: bySet, value: plain}]
  - {name: two, namespace: $NS, chart: ./echo, values: [shared.yaml, {own: "ref+vault://secret/two#/password", bySet: null}]}
`)
	s.write("shared.yaml", `
url: db://ref+vault://secret/shared#/user+:ref+vault://secret/shared#/password+@host
port: ref+vault://secret/shared#/port
own: ref+vault://secret/absent#/password
bySet: ref+vault://secret/absent#/password
`)
	s.push()
	s.ok("validate")
	s.ok("list")
	s.ok("build")
	s.ok("diff", "--changed-since", "HEAD")
	v.wasAsked()

	s.ok("diff")
	v.wasAsked("one", "shared", "two")
	s.equal(spell(s.ourRender("-l", "name=two", "--cluster", "beta")),
		"$NS/two {bySet:null,own:"+storedPassword+",port:5432,url:db://operator:"+storedPassword+"@host}")
	v.wasAsked("shared", "two")
	s.ok("explain", "alpha/$NS/one", "own").squeezed().has(`overrides "ref+vault://secret/absent#/password" shared.yaml:3`)
}

func TestAStoreThatFailsStopsTheRunBeforeAnyWrite(t *testing.T) {
	s := newStory(t)
	k, v := s.alpha(), s.startVault()
	requests := k.record()
	v.put("db", loginJSON(storedPassword))
	loginChart(s)
	s.chart("first", configMap("first", "a: b"))
	s.state("first", "app, values: [values.yaml], needs: [first]")
	stops := func(reference string, texts ...string) {
		t.Helper()
		s.write("values.yaml", "size: ref+vault://secret/db?timeout=5#/password\npassword: "+reference+"\n")
		requests.take()
		s.fails("apply").has("values.yaml:2: password: " + reference).has(texts...).lacks(spellings(storedPassword)...)
		s.equal(requests.writes(), []string(nil))
	}
	stops("ref+vault://secret/db#/pasword", "the secret has no value at pasword")
	stops("ref+vault://secret/absent#/password", "no secret found")
	stops("ref+vault://secret/db?verison=1#/password", `did you mean "version"?`)
	s.fails("validate").has("values.yaml:2", `did you mean "version"?`)
	stops("ref+doppler://project/db#/password", `the store "doppler" is not supported`)
	s.fails("validate").has("values.yaml:2", "doppler")

	s.setenv("OTHER_TOKEN", "made-up-wrong-token")
	stops("ref+vault://secret/db?token_env=OTHER_TOKEN#/password", "403", "permission denied")

	v.silent.Store(true)
	stops("ref+vault://secret/db?timeout=1#/password", "no answer within 1s")
}

func TestVaultsVersionsAndLogins(t *testing.T) {
	s := newHelmfileStory(t, `
-- sub/helmfile.yaml --
releases:
- name: app
  namespace: a
  chart: $ECHO
  values:
  - first: ref+vault://secret/db?version=1#/password
    latest: ref+vault://secret/db/password
    old: ref+vault://old/db#/nested/key
    bao: ref+openbao://secret/db#/user
    role: ref+vault://secret/db?auth_method=approle#/user
    roleAgain: ref+vault://secret/other?auth_method=approle#/user
    file: ref+vault://secret/db?token_file=token#/user
`)
	v := s.startVault()
	s.write("sub/token", vaultRootToken)
	v.put("db", loginJSON("first"))
	v.put("db", loginJSON("second"))
	v.put("other", loginJSON("other"))
	v.post("sys/mounts/old", `{"type": "kv"}`)
	v.post("old/db", `{"nested": {"key": "deep"}}`)
	v.post("sys/policy/reader", `{"policy": "path \"secret/*\" {capabilities = [\"read\"]}"}`)
	v.post("sys/auth/approle", `{"type": "approle"}`)
	v.post("auth/approle/role/ci", `{"role_id": "made-up-role", "token_policies": ["reader"]}`)
	v.post("auth/approle/role/ci/custom-secret-id", `{"secret_id": "made-up-id"}`)
	s.setenv("VAULT_ROLE_ID", "made-up-role")
	s.setenv("VAULT_SECRET_ID", "made-up-id")

	s.ourRender("-f", "sub/helmfile.yaml")
	v.wasAsked("auth/approle/login", "old/db", "db", "db", "db", "db", "db", "other")
	s.renderAlike("a/app {bao:operator,file:operator,first:first,latest:second,old:deep,role:operator,roleAgain:operator}",
		"-f", "sub/helmfile.yaml")

	v.put("encoded", `{"key": "cGxhaW4="}`)
	s.fetches("ref+vault://secret/encoded/key?decode=base64", "plain")
	s.cannotFetch("ref+vault://secret/db", "without #/KEY, the path's last step is the key")
	s.cannotFetch("ref+vault://old/db/nested", "the value is a map or a list")
	s.write("token", vaultRootToken+"\n")
	s.cannotFetch("ref+vault://secret/db?token_file=token#/user", "ends in a line break")
}

func TestASavedPlanNoticesAChangeInTheStore(t *testing.T) {
	s := newStory(t)
	k, v := s.alpha(), s.startVault()
	requests := k.record()
	const unreviewed = "an0ther-Hidd3n-passw0rd"
	leaks := spellings(storedPassword, rotatedPassword, unreviewed)
	loginChart(s)
	s.state(`app, values: [{password: "ref+vault://secret/db#/password"}]`)
	fingerprints := func() []string {
		s.savePlan().lacks(leaks...)
		s.file(planFile).lacks(leaks...)
		return strings.Fields(s.tool("jq", "-r", `[.. | .fingerprint? | objects | del(.keyNamespace) | .. | strings][]`, planFile).stdout)
	}
	for _, reviewed := range []string{storedPassword, rotatedPassword} {
		v.put("db", loginJSON(reviewed))
		earlier := fingerprints()
		s.equal(len(earlier) > 0, true)
		fingerprints()
		s.file(planFile).lacks(earlier...) // so none is a plain hash

		v.put("db", loginJSON(unreviewed))
		s.planRefused(requests, 1).has(notCovered, "Secret $NS/login", "in a hidden value").lacks(leaks...)
		v.put("db", loginJSON(reviewed))
		s.applyPlan().exits(0).lacks(leaks...)
		s.equal(k.secret("login", "password"), reviewed)
	}
}

func TestAKubernetesReferenceReadsTheReleasesOwnCluster(t *testing.T) {
	s := newStory(t)
	for _, cluster := range []string{"alpha", "beta"} {
		s.on(cluster).create(secret("source", "password: from-"+cluster), configMap("source", "region: in-"+cluster))
	}
	s.echoChart("echo")
	const releases = `
releases:
- name: app
  namespace: a
  chart: ./echo
  values:
  - own: ref+k8s://v1/Secret/$NS/source/password
    named: ref+k8s://v1/ConfigMap/$NS/source/region?kubeContext=beta
`
	s.write("keelson.yaml", "clusters: {alpha: {}, beta: {}}\nenvironments: {test: {clusters: [alpha, beta]}}"+releases)
	s.equal(spell(s.ourRender()), "a/app {named:in-beta,own:from-alpha}; a/app {named:in-beta,own:from-beta}")
	s.ok("diff").lacks("from-alpha", "from-beta", "in-beta")

	// Without declared clusters it reads the current context, whatever the release's.
	s.write("helmfile.yaml", releases+"  kubeContext: beta\n")
	config, err := clientcmd.LoadFromFile(s.sandbox.kubeconfig)
	s.check(err)
	config.CurrentContext = "alpha"
	s.check(clientcmd.WriteToFile(*config, filepath.Join(s.dir, "kubeconfig")))
	s.setenv("KUBECONFIG", filepath.Join(s.dir, "kubeconfig"))
	s.renderAlike("a/app {named:in-beta,own:from-alpha}", "-f", "helmfile.yaml")

	s.replace("keelson.yaml", "source/password", "source#/password")
	s.equal(spell(s.ourRender("-f", "keelson.yaml", "--cluster", "beta")), "a/app {named:in-beta,own:from-beta}")
	s.replace("keelson.yaml", "source#/password", "source/absent")
	s.fails("diff", "-f", "keelson.yaml").has("keelson.yaml:8: own: ", "the Secret has no key absent")
	s.replace("keelson.yaml", "source/absent", "absent/password")
	s.fails("diff", "-f", "keelson.yaml").has(`secrets "absent" not found`)
}

func TestReferencesAreExpandedWhereHelmfileExpandsThem(t *testing.T) {
	s := newHelmfileStory(t, `
-- sub/helmfile.yaml.gotmpl --
environments: {default: {values: [{raw: "ref+echo://state"}]}}
---
releases:
- name: app
  namespace: a
  chart: $ECHO
  labels: {label: "ref+echo://label"}
  values:
  - ref+echo://deep/values.yaml
  - deep/template.yaml.gotmpl
  - inline: [pre-ref+echo://aa+-post, secretref+envsubst://$WORD, "ref+file://ref+envsubst://$WORD+.yaml#/db/port"]
    atLoad: {{ fetchSecretValue "ref+echo://load" }}
  secrets: [inner.sops.yaml]
  set:
  - {name: set, value: "ref+file://doc.yaml#/db/comma"}
  - {name: setNumber, value: ref+echo://12}
  - {name: setList, values: [ref+echo://one, two]}
  - {name: setFile, file: literal}
  setString: [{name: setString, value: ref+echo://12}]
-- sub/deep/values.yaml --
typed: ref+file://doc.yaml#db/tls
bare: no
program: ref+exec://cat/word
sops: ref+sops://store.sops.yaml#/key
entries:
  ref+file://entries.yaml: {}
-- sub/deep/template.yaml.gotmpl --
seen: {{ len .Values.raw }}
landed: {{ .Values.raw }}
piped: {{ .Values.raw | fetchSecretValue | upper }}
whole: {{ dict "k" "ref+file://doc.yaml#/db/port" | expandSecretRefs | toJson }}
-- sub/doc.yaml --
db: {port: 5432, tls: true, comma: "a,{b}"}
-- sub/entries.yaml --
e: 1
-- sub/word --
ran
-- sub/inner.sops.yaml --
inner: ref+echo://encrypted
-- sub/store.sops.yaml --
key: decrypted
`)
	s.setenv("WORD", "doc")
	s.write("sub/literal", "ref+echo://stays")
	s.agree("a/app {atLoad:load,bare:no,entries:{e:1},inline:[pre-aa-post,doc,5432],inner:encrypted,landed:state,piped:STATE,"+
		"program:ran,seen:16,set:a,{b},setFile:ref+echo://stays,setList:[one,two],setNumber:12,setString:12,sops:decrypted,"+
		"typed:true,whole:{k:5432}}", "-f", "sub/helmfile.yaml.gotmpl")
	s.ok("build", "-f", "sub/helmfile.yaml.gotmpl", "--show-secrets").has("pre-ref+echo://aa+-post", "raw: ref+echo://state")
}

func TestReferencesInPatches(t *testing.T) {
	s := newHelmfileStory(t, `
-- helmfile.yaml --
releases:
- {name: app, namespace: a, chart: $ECHO, strategicMergePatches: [patch.yaml]}
-- patch.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: app, namespace: a}, data: {values: "ref+envsubst://$WORD"}}
`)
	s.setenv("WORD", storedPassword)
	s.renderAlike("a/app " + storedPassword)
	s.ok("diff", "--kube-context", "alpha").has("ConfigMap").lacks(spellings(storedPassword)...)
	s.replace("helmfile.yaml", "patch.yaml", strings.TrimSpace(s.read("patch.yaml")))
	s.fails("template").has("helmfile.yaml:2: data.values: a ref+ value is not expanded here")
}

func TestAReferenceThatHelmfileWouldDeployAsItIsIsRefused(t *testing.T) {
	s := newStory(t)
	s.app(configMap("app", "a: b"))
	s.write("more.yaml", "password: ref+echo://text")
	s.fails("template", "--values", "more.yaml").has("more.yaml: password: a ref+ value is not expanded here")
	s.fails("template", "--set", "password=ref+echo://text").has("--set: password: a ref+ value is not expanded here")
}

func TestResultsThatAreMapsMergeLikeWrittenOnes(t *testing.T) {
	s := newHelmfileStory(t, `
-- helmfile.yaml --
releases:
- name: app
  namespace: a
  chart: $ECHO
  values:
  - db: {host: ref+echo://beneath, user: "ref+file://absent#/overridden"}
  - db: ref+file://doc.yaml#/db
  - ref+file://doc.yaml#/whole
  set:
  - {name: db.size, value: large}
  - {name: slash, value: "ref+file://doc.yaml#/slash"}
-- doc.yaml --
db: {user: h1dden-user, again: "ref+exec://touch/ran"}
whole: {top: [h1dden-item], again: "ref+exec://touch/ran"}
slash: 'a\b'
`)
	s.equal(spell(s.ourRender()), `a/app {again:ref+exec://touch/ran,db:{again:ref+exec://touch/ran,host:beneath,size:large,`+
		`user:h1dden-user},slash:a\\b,top:[h1dden-item]}`)
	s.ok("explain", "app").squeezed().lacks("h1dden").has(`db.size "large"`, "db.user (hidden) helmfile.yaml:7, ref+file://doc.yaml#/db",
		"slash (hidden) helmfile.yaml:11, ref+file://doc.yaml#/slash")
}

func TestSOPSReferencesOfEveryFormat(t *testing.T) {
	s := newHelmfileStory(t, "")
	s.encrypt("key.pem", "binary\n")
	s.encrypt("vars.env", "A=dotenv\n")
	s.encrypt("doc.json", `{"a": {"b": "json"}}`)
	s.encrypt("doc.enc", "a: named\n", "--input-type", "yaml", "--output-type", "yaml")
	inline := base64.URLEncoding.EncodeToString([]byte(s.read("doc.enc")))
	s.write("helmfile.yaml", `
releases:
- name: app
  namespace: a
  chart: ./echo
  values:
  - all: [ref+sops://key.pem, ref+sops://vars.env, "ref+sops://doc.json#/a/b", "ref+sops://doc.enc?format=yaml",
      "ref+sops://`+inline+`?key_type=base64#/a"]
`)
	s.renderAlike(`a/app {all:[binary\n,A=dotenv\n,json,a: named\n,named]}`)
	s.unsetVariables("SOPS_AGE_KEY")
	s.ok("validate")
	s.fails("template").has("helmfile.yaml:6: all[0]: ref+sops://key.pem", s.key.Recipient().String(), "SOPS_AGE_KEY_FILE")
}

func TestAReferenceThatIsASecretIsNotShown(t *testing.T) {
	s := newStory(t)
	loginChart(s)
	s.write("h1dden-name", storedPassword)
	s.encrypt("secrets.yaml", "password: ref+file://h1dden-name")
	s.encrypt("state.yaml", "name: H1DDEN-NAME")
	s.write("values.yaml.gotmpl", `size: ref+file://{{ lower .Values.name | replace "-" "%2D" }}`)
	s.state("app, values: [values.yaml.gotmpl], secrets: [secrets.yaml]")
	s.replace("keelson.yaml", "alpha: {}", "alpha: {secrets: [state.yaml]}")
	leaks := append(spellings(storedPassword), "h1dden")
	s.ok("diff").lacks(leaks...)
	s.ok("explain", "app").lacks(leaks...)
	s.ok("template", "--show-secrets").has("db://"+storedPassword, `size: "`+storedPassword)
	s.removeFile("h1dden-name")
	s.fails("diff").lacks(leaks...).has("secrets.yaml:1", "values.yaml.gotmpl:1")
}

func TestAReferenceThatIsASecretSaysWhyItFailed(t *testing.T) {
	s := newStory(t)
	v := s.startVault()
	v.put("h1dden", loginJSON(storedPassword))
	s.setenv("OTHER_TOKEN", "made-up-wrong-token")
	loginChart(s)
	s.state("app, secrets: [secrets.yaml]")
	fails := func(reference, why string) {
		t.Helper()
		s.encrypt("secrets.yaml", "password: "+reference)
		s.fails("diff").has("secrets.yaml:1", why).lacks("h1dden")
	}
	fails("ref+h1dden://secret/db", "the reference is malformed")
	fails("ref+vault://secret/h1dden#/h1dden-key", "the secret lacks the key")
	fails("ref+vault://secret/h1dden-too#/password", "does not exist")
	fails("ref+vault://secret/h1dden?token_env=OTHER_TOKEN#/password", "refused access")
	s.fails("doctor").has("a secret cannot be fetched", "refused access").lacks("h1dden")
	v.silent.Store(true)
	fails("ref+vault://secret/h1dden?timeout=1#/password", "did not answer in time")
}

func TestAReferenceChoosesAValuesFile(t *testing.T) {
	s := newStory(t)
	loginChart(s)
	s.write("password", storedPassword)
	s.write("h1dden.yaml", "size: small\npassword: ref+file://password\n")
	s.write("choice", "h1dden.yaml\n")
	s.state("app, values: ['ref+file://choice']")
	leaks := append(spellings(storedPassword), "h1dden")
	s.ok("validate").has("a reference decides which values these are")
	s.ok("diff", "--debug", "--out", "plan.json").lacks(leaks...)
	s.file("plan.json").lacks(leaks...)
	s.ok("explain", "app").lacks(leaks...)
	s.ok("explain", "app", "--output", "json").lacks(leaks...)
	s.ok("apply", "--plan", "plan.json").lacks(leaks...)
	s.equal(s.alpha().secret("login", "password"), storedPassword)
	s.clean()

	s.write("choice", "h1dden-too.yaml")
	s.fails("diff").has("keelson.yaml:5", "does not exist").lacks(leaks...)
	for _, document := range []string{"size: small\npassword: h1dden\n", `{"password": "h1dden"}`} {
		s.write("choice", document)
		s.fails("diff").has("keelson.yaml:5", "gives a document, where a path is needed").lacks(leaks...)
	}
}

func TestNoExecForbidsAReferencesProgram(t *testing.T) {
	s := newStory(t)
	s.app(configMap("app", "a: b"))
	s.state("app, values: [{a: 'ref+exec://touch/ran'}]")
	ran := func() bool {
		_, err := os.Stat(filepath.Join(s.dir, "ran"))
		return err == nil
	}
	s.ok("validate")
	s.fails("diff", "--no-exec").has("keelson.yaml:5: a: ref+exec://touch/ran: --no-exec forbids")
	s.equal(ran(), false)
	s.ok("diff")
	s.equal(ran(), true)
}

func TestValidateSaysWhatPlaceholdersKeepItFromChecking(t *testing.T) {
	s := newStory(t)
	loginChart(s)
	s.write("db.json", loginJSON(storedPassword))
	s.write("values.yaml.gotmpl", `password: {{ (fetchSecretValue "ref+file://db.json" | mustFromJson).password }}`+"\nsize: small\n")
	s.state("app, values: [values.yaml.gotmpl]")
	s.ok("validate").has("it is not checked further", "values.yaml.gotmpl:1", "a placeholder stood for a ref+ value")
	s.ok("diff").lacks(spellings(storedPassword)...).has("size: small")
	s.replace("values.yaml.gotmpl", "ref+file", "ref+fil")
	s.fails("validate").has(`the store "fil" is not supported`)

	s.write("switch", "on")
	s.write("other.yaml.gotmpl", `releases:
{{ if eq (fetchSecretValue "ref+file://switch") "on" }}
- {name: switched, chart: ./charts/app}
{{ end }}
- {name: always, chart: ./charts/app}
`)
	s.ok("list", "-f", "other.yaml.gotmpl").has("a run that fetches may find other releases").lacks("switched")
}

func TestChangedSinceSeesReferencesAndTheirFiles(t *testing.T) {
	s := newTeam(t).story
	s.echoChart("echo")
	s.writeTree(`
-- keelson.yaml.gotmpl --
clusters: {alpha: {}}
repositories: [{name: r, url: "http://127.0.0.1:1", password: {{ fetchSecretValue "ref+envsubst://$NOT_SET" | quote }} }]
releases:
- {name: plain, chart: ./echo, values: [{a: "ref+envsubst://$FIRST", size: 1}]}
- {name: files, chart: ./echo, values: [{a: "ref+file://tracked", b: "ref+file://ignored", c: "ref+sops://s.sops.yaml#/a"}]}
- {name: branching, chart: ./echo, values: [branching.yaml.gotmpl]}
-- branching.yaml.gotmpl --
{{ if eq (fetchSecretValue "ref+envsubst://$MODE") "fast" }}
cache: 1
{{ end }}
-- tracked --
one
-- ignored --
one
-- .gitignore --
ignored
-- s.sops.yaml --
a: one
`)
	s.removeFile("keelson.yaml")
	s.push()
	selects := func(want string) {
		t.Helper()
		var listed []struct{ Name string }
		s.ok("list", "--changed-since", "HEAD", "--output", "json").lacks("placeholders").decode(&listed)
		var got []string
		for _, l := range listed {
			got = append(got, l.Name)
		}
		s.equal(strings.Join(got, " "), want)
		s.push()
	}
	selects("")
	for _, c := range []struct{ file, old, edited, want string }{
		{"keelson.yaml.gotmpl", "$FIRST", "$SECOND", "plain"},
		{"keelson.yaml.gotmpl", "size: 1", "size: 2", "plain"},
		{"tracked", "one", "two", "files"},
		{"ignored", "one", "two", ""},
		{"branching.yaml.gotmpl", "cache: 1", "cache: 2", "branching"},
	} {
		s.replace(c.file, c.old, c.edited)
		selects(c.want)
	}
	s.encrypt("s.sops.yaml", "a: two")
	selects("files")
}
