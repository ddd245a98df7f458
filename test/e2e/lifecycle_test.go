package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
)

// releaser is one of the tools that can install the release app from charts/app.
type releaser struct {
	*kube
	up, down func() *result
}

// asHelmDoes tells a story with a version of the real Helm and with Keelson, each in a namespace of its own.
// The story's checks must hold for both.
func asHelmDoes(t *testing.T, version string, story func(r releaser)) {
	t.Parallel()
	t.Run(version, func(t *testing.T) {
		s := newStory(t)
		run := func(args ...string) *result {
			return s.startProgram(tool(t, version), append(args, "--kube-context", "alpha", "--namespace", "$NS")...).wait()
		}
		story(releaser{
			kube: s.alpha(),
			up: func() *result {
				return run("upgrade", "--install", "app", "./charts/app", "--create-namespace", "--history-max", "3")
			},
			down: func() *result { return run("uninstall", "app") },
		})
	})
	t.Run("keelson", func(t *testing.T) {
		s := newStory(t)
		s.state("app, historyMax: 3, wait: false")
		story(releaser{
			kube: s.alpha(),
			up:   func() *result { return s.run("apply") },
			down: func() *result { return s.run("destroy", "--yes") },
		})
	})
}

func failingHook(events string) string { return hook(job("check", "fail-crash"), events) }

func TestAnObjectThatBecomesAHookIsDeleted(t *testing.T) {
	asHelmDoes(t, "helm3", func(r releaser) {
		r.chart("app", configMap("tester", "a: one"), configMap("other", "a: one"))
		r.up().exits(0)
		r.chart("app", hook(configMap("tester", "a: one"), "test"), configMap("other", "a: one"))
		r.up().exits(0)
		r.hasNo("ConfigMap/tester")
	})
}

func TestAnUninstallRunsTheHooksOfTheNewestRevision(t *testing.T) {
	asHelmDoes(t, "helm3", func(r releaser) {
		r.chart("app", hook(configMap("first", "a: one"), "pre-delete"))
		r.up().exits(0)
		r.chart("app", hook(configMap("second", "a: one"), "pre-delete"), failingHook("post-upgrade"))
		r.up().exits(1)
		r.down().exits(0)
		r.has("ConfigMap/second")
		r.hasNo("ConfigMap/first")
	})
}

func TestAnUninstallKeepsAnObjectWithAnyResourcePolicy(t *testing.T) {
	asHelmDoes(t, "helm3", func(r releaser) {
		retained := func(name string) string {
			return annotated(configMap(name, "a: one"), "helm.sh/resource-policy: retain")
		}
		r.chart("app", retained("dropped"), retained("kept"), configMap("plain", "a: one"))
		r.up().exits(0)
		r.chart("app", retained("kept"), configMap("plain", "a: one"))
		r.up().exits(0)
		r.down().exits(0)
		r.has("ConfigMap/kept")
		r.hasNo("ConfigMap/dropped", "ConfigMap/plain")
	})
}

func TestHistoryMaxHoldsWhileUpgradesFail(t *testing.T) {
	asHelmDoes(t, "helm3", func(r releaser) {
		r.chart("app", configMap("settings", "a: one"))
		r.up().exits(0)
		r.chart("app", configMap("settings", "a: two"), failingHook("pre-upgrade"))
		for range 4 {
			r.up().exits(1)
		}
		r.equal(r.revisions("app"), "deployed failed failed")
		r.has("Secret/sh.helm.release.v1.app.v4", "Secret/sh.helm.release.v1.app.v5")
	})
}

func TestAKeptHookIsNotDeletedToMakeRoom(t *testing.T) {
	asHelmDoes(t, "helm3", func(r releaser) {
		r.chart("app", annotated(secret("key", "key: {{ randAlpha 8 }}"),
			"helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-failed, helm.sh/resource-policy: keep"))
		r.up().exits(0)
		key := r.secret("key", "key")
		r.down().exits(0)
		r.up().exits(1).has("already exists")
		r.equal(r.secret("key", "key"), key)
	})
}

func TestACRDThatIsAHookIsUpdatedInPlace(t *testing.T) {
	asHelmDoes(t, "helm4", func(r releaser) {
		withField := func(field string) string {
			return hook(crd("Widget", "properties: {"+field+": {type: string}}"), "pre-install,pre-upgrade,post-upgrade")
		}
		const name = "CustomResourceDefinition/widgets.$GROUP"
		r.chart("app", withField("old"))
		r.up().exits(0)
		uid := r.field(name, "metadata uid")
		r.chart("app", withField("old: {type: string}, new"))
		r.up().exits(0)
		r.is(name, "metadata uid", uid)
		r.is(name, "spec versions 0 schema openAPIV3Schema properties spec properties new type", "string")
	})
}

func TestACRDThatIsRenderedUnlessServedIsInstalled(t *testing.T) {
	asHelmDoes(t, "helm3", func(r releaser) {
		r.chart("app", `{{ if not (.Capabilities.APIVersions.Has "$GROUP/v1") }}`+"\n"+
			annotated(crd("Widget", ""), "helm.sh/resource-policy: keep")+"\n{{ end }}", configMap("settings", "a: one"))
		for range 2 {
			r.up().exits(0)
			r.has("CustomResourceDefinition/widgets.$GROUP")
		}
	})
}

func TestALookupSeesTheChartsOwnCRDs(t *testing.T) {
	asHelmDoes(t, "helm3", func(r releaser) {
		r.chart("app", configMap("settings",
			`defined: "{{ (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "widgets.$GROUP").spec.names.kind }}", `+
				`count: "{{ len (lookup "$GROUP/v1" "Widget" "" "").items }}"`))
		r.write("charts/app/crds/widgets.yaml", crd("Widget", "maxProperties: 5"))
		r.up().exits(0)
		r.is("ConfigMap/settings", "data defined", "Widget")
		r.is("ConfigMap/settings", "data count", "0")
	})
}

// meanwhile plays the container of a hook Job while a tool runs.
func (r releaser) meanwhile(job string, container func()) *result {
	done := make(chan *result, 1)
	go func() { done <- r.up() }()
	r.finishJobOnce(job, container)
	return <-done
}

func TestWhatAHookScalesDownIsScaledUpAgain(t *testing.T) {
	asHelmDoes(t, "helm3", func(r releaser) {
		release := func(image string) {
			r.chart("app", deployment("web", 2, "image: "+image), deployment("worker", 2, "image: worker"),
				hook(job("stop", "never-ready"), "pre-upgrade"))
		}
		release("one")
		r.up().exits(0)
		release("two")
		r.meanwhile("stop", func() {
			r.as("kubectl").edit("Deployment/web", "spec: {replicas: 0}")
			r.as("kubectl").edit("Deployment/worker", "spec: {replicas: 0}")
		}).exits(0)
		r.is("Deployment/web", "spec replicas", "2")
		r.is("Deployment/worker", "spec replicas", "2")
	})
}

func TestAHandEditOutlastsTheHooks(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(configMap("settings", "earlier: one, during: one, hooked: one"), hook(job("stop", "never-ready"), "pre-upgrade"))
	s.ok("apply")
	k.edit("ConfigMap/settings", "data: {earlier: by-hand}")
	sync := s.start("sync")
	k.finishJobOnce("stop", func() {
		k.as("kubectl-edit").edit("ConfigMap/settings", "data: {during: by-hand}")
		k.as("kubectl-patch").edit("ConfigMap/settings", "data: {hooked: two}")
	})
	sync.wait().exits(0).has("set back what changed while the hooks ran: data.hooked")
	for key, want := range map[string]string{"earlier": "by-hand", "during": "by-hand", "hooked": "one"} {
		k.is("ConfigMap/settings", "data "+key, want)
	}
}

func TestAllItemsOfAHookAreMadeBeforeAnyIsAwaited(t *testing.T) {
	asHelmDoes(t, "helm3", func(r releaser) {
		r.chart("app", `{apiVersion: v1, kind: List, metadata: {annotations: {helm.sh/hook: pre-install}}, items: [
  {apiVersion: batch/v1, kind: Job, metadata: {name: first},
   spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: never-ready}]}}}},
  {apiVersion: v1, kind: ConfigMap, metadata: {name: needed}}]}`)
		r.meanwhile("first", func() {
			r.eventually(func() bool { return r.exists("ConfigMap/needed") }, "the second item")
		}).exits(0)
	})
}

func TestAHookMayBeOfAKindThatAnEarlierHookRegisters(t *testing.T) {
	asHelmDoes(t, "helm3", func(r releaser) {
		r.chart("app", hook(job("await", "never-ready"), "post-install"), hook(widget("first", "size: 1"), "post-install"))
		r.meanwhile("await", func() {
			r.create(crd("Widget", ""))
		}).exits(0)
		r.has("Widget/first")
	})
}

func TestAFormerHookIsAdopted(t *testing.T) {
	s := newStory(t)
	s.app(hook(configMap("settings", "a: one, gone: one"), "pre-install,pre-upgrade"))
	s.ok("apply")
	s.app(configMap("settings", "a: two"))
	s.ok("apply")
	k := s.alpha()
	k.is("ConfigMap/settings", "data a", "two")
	k.is("ConfigMap/settings", "data gone", "")
	k.is("ConfigMap/settings", "metadata annotations helm.sh/hook", "")
	s.clean()
}

func TestAtomicLeavesAReleaseThatWasThereBefore(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.chart("app", configMap("data", "a: one"), failingHook("post-install,post-upgrade"), hook(configMap("wipe", "a: one"), "pre-delete"))
	s.state("app")
	s.fails("apply")
	s.state("app, atomic: true")
	s.fails("apply").has("atomic: left as it is")
	k.has("ConfigMap/data")
	k.hasNo("ConfigMap/wipe")
	s.equal(k.revisions("app"), "failed failed")
}

func TestAnUninstallWhoseHookFailsCanBeFinishedOrTakenBack(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	for _, value := range []string{"one", "two"} {
		s.app(configMap("settings", "a: "+value+`, install: "{{ .Release.IsInstall }}"`),
			hook(configMap("schema", "a: one"), "post-install"), failingHook("post-delete"))
		s.ok("apply")
	}
	s.fails("destroy", "--yes").has("--no-hooks")
	k.delete("ConfigMap/schema")

	s.ok("apply").has("1 installed")
	k.has("ConfigMap/schema")
	k.is("ConfigMap/settings", "data install", "true")
	s.clean()

	s.ok("destroy", "--yes", "--no-hooks")
	s.equal(k.revisions("app"), "")
}

func TestASavedPlanKeepsNoHooks(t *testing.T) {
	s := newStory(t)
	s.app(configMap("settings", "a: one"), failingHook("pre-install"))
	s.savePlan("--no-hooks").lacks("check")
	s.applyPlan().exits(0)
	s.clean()
}

func TestACreateThatMeetsAConflictIsTriedAgain(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(configMap("settings", "a: one"))
	var refused atomic.Bool
	k.record().setIntercept(func(w http.ResponseWriter, request *http.Request) bool {
		if !isWrite(request) || !strings.HasSuffix(request.URL.Path, "/configmaps") || refused.Swap(true) {
			return false
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusConflict)
		fmt.Fprint(w, `{"kind": "Status", "apiVersion": "v1", "status": "Failure", "reason": "Conflict", "code": 409}`)
		return true
	})
	s.ok("apply")
	s.equal(refused.Load(), true)
	k.has("ConfigMap/settings")
}

func TestAReleasesEncryptedTemplateIsRendered(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("settings", "dsn: {{ quote .Values.dsn }}"))
	s.encrypt("db.yaml.gotmpl", `dsn: "pg://app:Bittern5Sedge@db.{{ .Cluster.Name }}"`, "--input-type", "yaml", "--output-type", "yaml")
	s.state("app, secrets: [db.yaml.gotmpl]")
	s.ok("validate")
	s.ok("apply").has("dsn: (hidden)").hidesLogin()
	s.alpha().is("ConfigMap/settings", "data dsn", "pg://app:Bittern5Sedge@db.alpha")
}

func TestAKeyWithNoValueInAMapOfTextsIsStoredEmpty(t *testing.T) {
	asHelmDoes(t, "helm3", func(r releaser) {
		r.chart("app", `apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {flagged: }}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {nodeSelector: {example.org/edge: }, containers: [{name: web, image: web}]}`, `apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: web}
spec:
  podSelector: {}
  ingress: [{from: [{namespaceSelector: {matchLabels: {trusted: }}}]}]`)
		r.up().exits(0)
		r.is("Deployment/web", "metadata labels", "map[app.kubernetes.io/managed-by:Helm flagged:]")
		r.is("Deployment/web", "spec template spec nodeSelector", "map[example.org/edge:]")
		r.is("NetworkPolicy/web", "spec ingress 0 from 0 namespaceSelector matchLabels", "map[trusted:]")
	})
}

func TestALookupOfAnAbsentKindFindsNothing(t *testing.T) {
	asHelmDoes(t, "helm3", func(r releaser) {
		r.chart("app", configMap("settings", `found: "{{ len (lookup "v1" "AbsentKind" .Release.Namespace "one") }}"`))
		r.up().exits(0)
		r.is("ConfigMap/settings", "data found", "0")
		r.chart("app", configMap("settings", `found: "{{ len (lookup "absent.example.org/v1" "Thing" .Release.Namespace "one") }}"`))
		r.up().exits(1)
	})
}

func TestWhatAHookScaledDownBeforeAFailureIsScaledUpByTheRetry(t *testing.T) {
	asHelmDoes(t, "helm3", func(r releaser) {
		web, stop := deployment("web", 2, "image: web"), hook(job("a-stop", "never-ready"), "pre-upgrade")
		r.chart("app", web)
		r.up().exits(0)
		r.chart("app", web, stop, failingHook("pre-upgrade"))
		r.meanwhile("a-stop", func() { r.as("kubectl").edit("Deployment/web", "spec: {replicas: 0}") }).exits(1)
		r.is("Deployment/web", "spec replicas", "0")
		r.chart("app", web, configMap("settings", "a: one"))
		r.up().exits(0)
		r.is("Deployment/web", "spec replicas", "2")
	})
}

func TestWhatAPostHookChangesIsNotDriftUntilItChangesAgain(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(configMap("settings", "a: one"), hook(job("fill", "never-ready"), "post-install"))
	apply := s.start("apply")
	k.finishJobOnce("fill", func() { k.as("kubectl-patch").edit("ConfigMap/settings", "data: {a: by-hook}") })
	apply.wait().exits(0).has("the next upgrade sets back what changed while the hooks ran: data.a")
	s.clean().lacks("by-hook")

	k.as("kubectl-patch").edit("ConfigMap/settings", "data: {a: by-hand}")
	s.ok("diff").has("by-hand", "kubectl-patch")
	s.ok("sync")
	k.is("ConfigMap/settings", "data a", "by-hand")
}

func TestAnUninstallLeavesAHookThatHasReplacedAnObject(t *testing.T) {
	asHelmDoes(t, "helm3", func(r releaser) {
		r.chart("app", configMap("settings", "a: one"))
		r.up().exits(0)
		r.chart("app", hook(configMap("settings", "a: two"), "pre-delete"), failingHook("pre-upgrade"))
		r.up().exits(1)
		r.down().exits(0)
		r.is("ConfigMap/settings", "data a", "two")
	})
}

func TestAfterAFailedUpgradeAFieldStillLeavesAListAndAListComesBack(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	k.create(crd("Widget", ""))
	account := func(secrets string) string {
		return "{apiVersion: v1, kind: ServiceAccount, metadata: {name: app}, imagePullSecrets: " + secrets + "}"
	}
	s.app(widget("one", "rules: [{key: a, open: true}]"), account("[{name: registry}]"))
	s.ok("apply")
	s.app(widget("one", "rules: [{key: a}]"), account("[{name: registry}]"), failingHook("pre-upgrade"))
	s.fails("apply")
	s.app(widget("one", "rules: [{key: a}]"), account("[]"), failingHook("post-upgrade"))
	s.fails("apply")
	k.is("Widget/one", "spec rules", "[map[key:a]]")
	s.app(widget("one", "rules: [{key: a}]"), account("[{name: registry}]"))
	s.ok("apply")
	k.is("ServiceAccount/app", "imagePullSecrets", "[map[name:registry]]")
}
