package e2e

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
)

func TestDiffApplyDiff(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	requests := k.record()
	s.app(configMap("settings", "a: one"), configMap("old", "a: one"), deployment("web", 1, `image: "web:1"`))

	s.run("diff", "--detailed-exitcode").exits(2).has("+ $NS/app: install (app 1.0.0)", "+ ConfigMap $NS/settings", "Plan: 1 to install.")
	s.equal(requests.writes(), []string(nil))
	done := s.ok("apply", "--output", "json").target("app")
	s.equal([]string{done.Action, done.Result, done.Health.Status}, []string{"install", "done", "Healthy"})
	k.is("Deployment/web", "metadata managedFields 0 manager", "helm")
	requests.take()
	s.clean().has("No changes: 1 release on 1 cluster.")
	s.ok("apply", "--detailed-exitcode")
	s.equal(requests.writes(), []string(nil))

	s.chart("app", configMap("settings", "a: one"), configMap("new", "a: one"), deployment("web", 1, `image: "web:2"`))
	s.ok("diff").has("@@ spec.template.spec.containers[main]", "-       image: web:1", "+       image: web:2",
		"1 to create, 1 to update, 1 to delete").lacks("settings")
	want := []string{"create ConfigMap/new", "delete ConfigMap/old", "update Deployment/web"}
	s.equal(s.ok("diff", "--output", "json").target("app").changes(), want)
	s.equal(s.run("apply", "--output", "json", "--detailed-exitcode").exits(2).target("app").changes(), want)
	k.hasNo("ConfigMap/old", "Lease/keelson-app")
	s.equal(k.revisions("app"), "superseded deployed")
	s.clean()
}

func TestTheDiffIsShortWhereLittleChanges(t *testing.T) {
	s := newStory(t)
	var lines, documents []string
	for i := range 400 {
		lines = append(lines, fmt.Sprintf("    setting_%d = %d  ", i, i))
	}
	for i := range 8 {
		documents = append(documents, strings.Replace(configMap(fmt.Sprint("c", i), "a: one"), "metadata: {",
			`metadata: {labels: {helm.sh/chart: "app-{{ .Chart.Version }}"}, `, 1))
	}
	s.app(append(documents, "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: long}\ndata:\n  app.ini: |\n"+strings.Join(lines, "\n"))...)
	s.ok("apply").has("more lines; --full shows them").lacks("setting_399")
	s.replace("charts/app/templates/all.yaml", "setting_200 = 200", "setting_200 = off")
	s.replace("charts/app/Chart.yaml", "1.0.0", "1.0.1")

	s.ok("diff").has("app 1.0.0 -> 1.0.1", `@@ data["app.ini"]`, "- setting_200 = 200", "+ setting_200 = off",
		"setting_203", "8 objects: only chart and version labels change").
		lacks("setting_204", "ConfigMap $NS/c0", "\x1b[")
	s.ok("diff", "--context", "5", "--full").has("setting_205", "helm.sh/chart: app-1.0.1")
}

func TestTextFromChartsStaysText(t *testing.T) {
	s := newStory(t)
	s.app(configMap("settings", `text: "one\n`+"```"+`\n</details><b>\n::error::forged\n\e[2J"`))
	s.ok("diff").has(`\u001b[2J`).lacks("\x1b")
	out := s.ok("diff", "--output", "markdown").has("**Plan: 1 to install.**", "| alpha | $NS/app | install |",
		"<details><summary>", "````diff\n").lacks("\x1b", "\n::error")
	s.equal(strings.Count(out.stdout, "\n````"), 2)
}

func TestTheServersSpellingIsNoChange(t *testing.T) {
	s := newStory(t)
	s.app(secret("login", "password: not-from-sops"),
		deployment("web", 1, `image: "web:1", args: [], env: [{name: EMPTY, value: ""}], `+
			`resources: {limits: {cpu: 0.5, memory: 1024Mi}}, securityContext: null`),
		"apiVersion: v1\nkind: Service\nmetadata: {name: dns, annotations: null}\n"+
			"spec: {clusterIP: '', ports: [{name: udp, port: 53, protocol: UDP}, {name: tcp, port: 53}]}",
		"apiVersion: v1\nkind: List\nitems: [{apiVersion: v1, kind: ConfigMap, metadata: {name: listed}, data: {}}]")
	s.ok("apply")
	s.clean()

	s.replace("charts/app/templates/all.yaml", "cpu: 0.5", "cpu: 500m")
	s.replace("charts/app/templates/all.yaml", "name: tcp, port: 53", "name: tcp, port: 53, targetPort: 5353")
	s.equal(s.ok("apply", "--output", "json").target("app").changes(), []string{"update Service/dns"})
	k := s.alpha()
	k.is("Service/dns", "spec ports 0 targetPort", "53")
	k.is("Service/dns", "spec ports 1 targetPort", "5353")
	s.clean()
}

func TestADeploymentCanChangeItsStrategy(t *testing.T) {
	s := newStory(t)
	s.app(deployment("web", 1, `image: "web:1"`))
	s.ok("apply")
	s.replace("charts/app/templates/all.yaml", "  replicas: 1", "  replicas: 1\n  strategy: {type: Recreate}")
	s.ok("apply")
	s.alpha().is("Deployment/web", "spec strategy", "map[type:Recreate]")
	s.clean()
}

// mutateImages serves a webhook that moves images to a mirror and injects a container.
func (k *kube) mutateImages() {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admissionv1.AdmissionReview
		_ = json.NewDecoder(r.Body).Decode(&review)
		var object struct {
			Spec struct {
				Template struct {
					Spec struct{ Containers []struct{ Image string } }
				}
			}
		}
		_ = json.Unmarshal(review.Request.Object.Raw, &object)
		containers := object.Spec.Template.Spec.Containers
		patch := fmt.Sprintf(`[{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "mirror/%s"}`,
			strings.TrimPrefix(containers[0].Image, "mirror/"))
		if len(containers) == 1 {
			patch += `, {"op": "add", "path": "/spec/template/spec/containers/-", "value": {"name": "proxy", "image": "proxy:1"}}`
		}
		review.Response = &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true,
			Patch: []byte(patch + "]"), PatchType: new(admissionv1.PatchTypeJSONPatch)}
		_ = json.NewEncoder(w).Encode(review)
	}))
	k.t.Cleanup(server.Close)
	ca := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	k.create(fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: $NS}
webhooks:
  - name: images.$GROUP
    clientConfig: {url: %q, caBundle: %s}
    rules: [{apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments]}]
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: $NS}}
    sideEffects: None
    admissionReviewVersions: [v1]`, server.URL, ca))
	k.eventually(func() bool {
		name := "probe-" + strings.ToLower(rand.Text()[:6])
		k.create(deployment(name, 0, "image: probe"))
		return k.field("Deployment/"+name, "spec template spec containers 0 image") == "mirror/probe"
	}, "the webhook to take effect")
}

func TestAMutatingWebhookCausesNoPhantomChange(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	k.mutateImages()
	s.app(deployment("web", 1, `image: "web:1"`))
	s.ok("apply")
	k.is("Deployment/web", "spec template spec containers 0 image", "mirror/web:1")
	s.clean()

	s.chart("app", deployment("web", 1, `image: "web:2"`))
	s.ok("apply").has("-       image: mirror/web:1", "+       image: mirror/web:2").lacks("drift")
	k.is("Deployment/web", "spec template spec containers 1 name", "proxy")
	s.clean()

	k.useRole("reader", readerRules)
	s.clean().has("read-only")
}

// The two Roles of docs/reference/permissions.md, for the kinds that these stories use.
const (
	readerRules = `[{apiGroups: [""], resources: [secrets], verbs: [get, list]},
    {apiGroups: ["", apps], resources: [configmaps, deployments], verbs: [get]}]`
	writerRules = `[{apiGroups: [""], resources: [secrets], verbs: [get, list, create, update, patch, delete]},
  {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update, delete]},
  {apiGroups: ["", apps], resources: [configmaps, deployments], verbs: [get, watch, create, patch, delete]}]`
)

func TestLeastPermissions(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(configMap("settings", "a: one"), configMap("old", "a: one"),
		deployment("web", 1, `image: "web:1", resources: {limits: {cpu: 0.5}}`))
	k.useRole("writer", writerRules)
	s.ok("apply")
	s.clean()

	k.useRole("reader", readerRules)
	s.clean()
	k.edit("ConfigMap/settings", "data: {a: edited}")
	s.chart("app", configMap("settings", "a: one"), deployment("web", 1, `image: "web:2", resources: {limits: {cpu: 0.5}}`))
	out := s.ok("diff", "--output", "json").has("read-only", "normalised locally")
	s.equal(out.target("app").changes(), []string{"delete ConfigMap/old", "drift ConfigMap/settings", "update Deployment/web"})
	s.fails("apply").has("cannot patch resource", "diff, which needs no write permission")
	s.equal(k.revisions("app"), "deployed")

	k.useRole("blind", `[{apiGroups: [""], resources: [configmaps], verbs: [get]}]`)
	s.fails("diff").has("history", "forbidden").lacks("to install")

	k.useRole("writer-again", writerRules)
	s.ok("apply")
	s.ok("destroy", "--yes")
}

func TestOneInvalidObjectStopsEverythingBeforeTheFirstWrite(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	requests := k.record()
	misspelt := deployment("web", 1, `image: "web:1", imagePullPolicyy: Always`)
	s.app(configMap("settings", "a: one"), misspelt)
	// The namespace does not exist yet.
	s.fails("apply").has("Deployment $NS/web (app/templates/all.yaml)", `unknown field "spec.template.spec.containers[0].imagePullPolicyy"`)
	s.equal(requests.writes(), []string(nil))

	s.chart("app", configMap("settings", "a: one"), deployment("web", 1, `image: "web:1"`))
	s.ok("apply")
	requests.take()
	for _, invalid := range []string{misspelt, deployment("web", -1, `image: "web:1"`), deployment("other", 1, "")} {
		s.chart("app", configMap("settings", "a: two"), invalid)
		s.fails("diff").has("the API server rejects it")
		s.fails("apply").has("the API server rejects it")
	}
	s.equal(requests.writes(), []string(nil))

	s.chart("app", configMap("settings", "a: two"), strings.Replace(misspelt, "web:1", "web:2", 1))
	s.state("app, disableValidation: true")
	s.ok("apply").has("unknown field")
	s.clean()
}

func TestALookedUpPasswordIsNoChange(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(`{{- $old := lookup "v1" "Secret" .Release.Namespace "login" }}
apiVersion: v1
kind: Secret
metadata: {name: login}
data: {password: {{ dig "data" "password" (randAlphaNum 20 | b64enc) $old }} }`,
		configMap("counts", `namespaces: "{{ gt (len (lookup "v1" "Namespace" "" "").items) 0 }}", version: "{{ .Values.v }}"`))
	s.ok("apply")
	k.is("ConfigMap/counts", "data namespaces", "true")
	password := k.secret("login", "password")
	s.clean().lacks("unstable")
	s.state("app, values: [{v: two}]")
	s.ok("apply").lacks("unstable", "Secret")
	s.equal(k.secret("login", "password"), password)
}

// Random values, the time and the revision number all make two renders of one chart differ.
func TestUnstableFieldsCauseNoUpgrade(t *testing.T) {
	t.Parallel()
	for name, document := range map[string]string{
		"random":   annotated(configMap("settings", "a: one"), `roll: "{{ randAlphaNum 12 }}"`),
		"clock":    configMap("settings", `at: "{{ now | date "2006-01-02T15:04:05" }}", text: right now`),
		"revision": configMap("settings", `revision: "{{ .Release.Revision }}", install: "{{ .Release.IsInstall }}"`),
		"name":     configMap(`"settings-{{ randAlpha 8 | lower }}"`, "a: one"),
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			s.app(document, configMap("stable", `v: "{{ .Values.v }}"`))
			s.ok("apply")
			if name == "clock" { // until the next second, the two renders are the same
				s.eventually(func() bool { return strings.Contains(s.clean().stdout, "unstable") }, "the clock to move")
			}
			s.clean().has("unstable", "ConfigMap settings").lacks("data.text")
			s.ok("apply")
			s.equal(s.alpha().revisions("app"), "deployed")
			s.ok("sync")
			s.equal(s.alpha().revisions("app"), "superseded deployed")
			s.clean()
			s.replace("charts/app/templates/all.yaml", `v: "`, `v: "x`)
			s.run("diff", "--detailed-exitcode").exits(2).has("ConfigMap $NS/stable")
		})
	}
}

func TestAnUpgradeWarnsOfAGeneratedPassword(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(secret("login", `password: "{{ randAlphaNum 20 }}"`), configMap("settings", `v: "x{{ .Values.v }}"`))
	s.ok("apply")
	password := k.secret("login", "password")

	// Putting drift back is no reason to change a database's password.
	k.edit("ConfigMap/settings", "data: {v: edited}")
	s.ok("apply", "--overwrite-drift")
	s.equal(k.secret("login", "password"), password)
	s.clean()

	s.state("app, values: [{v: two}]")
	s.ok("diff").has("warning: Secret login: stringData.password is unstable", "this upgrade rewrites it").lacks(password)
}

func TestAnImmutableFieldMakesAReplace(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(deployment("web", 1, `image: "web:1"`), job("once", "once:1"))
	s.ok("apply")
	uid := k.field("Deployment/web", "metadata uid")
	s.replace("charts/app/templates/all.yaml", "app: web", "app: site")
	s.replace("charts/app/templates/all.yaml", "once:1", "once:2")

	s.equal(s.ok("diff", "--output", "json").target("app").changes(), []string{"replace Deployment/web", "replace Job/once"})
	s.fails("apply").has("spec.selector cannot be changed in place", "--allow-delete='alpha/$NS/app'")
	k.is("Deployment/web", "metadata uid", uid)
	s.ok("apply", "--allow-delete")
	k.is("Deployment/web", "spec selector matchLabels app", "site")
	s.clean()

	// An object is not deleted if the server would reject its replacement.
	s.chart("app", deployment("web", 1, `image: "web:1", ports: [{containerPort: 0}]`))
	s.fails("apply", "--allow-delete")
	k.has("Deployment/web")
}

func TestAStoredManifestIsReadAfterItsAPIVersionIsGone(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	k.create(crdIn("$GROUP", "v1beta1", "Widget", ""))
	old := func(name string) string { return strings.Replace(widget(name, "size: 1"), "/v1", "/v1beta1", 1) }
	s.app(old("kept"), old("dropped"))
	s.ok("apply")
	schema := "schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}"
	k.edit("CustomResourceDefinition/widgets.$GROUP", fmt.Sprintf(
		"spec: {versions: [{name: v1beta1, served: false, storage: false, %[1]s}, {name: v1, served: true, storage: true, %[1]s}]}",
		schema))
	s.eventually(func() bool { return strings.Contains(s.run("sync").stdout, "does not serve") }, "the old version to go")
	s.fails("sync").has("does not serve Widget in $GROUP/v1beta1", "renders $GROUP/v1")

	uid := k.field("Widget/kept", "metadata uid")
	s.chart("app", widget("kept", "size: 2"))
	s.equal(s.ok("apply", "--output", "json").target("app").changes(), []string{"delete Widget/dropped", "update Widget/kept"})
	k.is("Widget/kept", "metadata uid", uid)
	k.hasNo("Widget/dropped")
	s.clean()
}

func TestARecordThatIsTooLargeFailsThePlan(t *testing.T) {
	s := newStory(t)
	requests := s.alpha().record()
	s.app(configMap("settings", "a: one"))
	noise := make([]byte, 900<<10)
	_, _ = rand.Read(noise)
	s.write("charts/app/files/large.txt", base64.StdEncoding.EncodeToString(noise))
	s.fails("diff").has("limited to 1024 KiB", ".helmignore")
	s.fails("apply")
	s.equal(requests.writes(), []string(nil))
}
