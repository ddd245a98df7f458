package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func TestScalingDownNamesTheClaimsThatItDeletes(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(database(3, "1Gi", "whenScaled: Delete"))
	s.ok("apply")
	const both = "PersistentVolumeClaim $NS/data-db-1, PersistentVolumeClaim $NS/data-db-2"
	for _, smaller := range []string{
		database(1, "1Gi", "whenScaled: Delete"),
		strings.Replace(database(1, "1Gi", "whenScaled: Delete"), "  replicas: 1\n", "", 1),
	} {
		s.app(smaller)
		s.fails("apply").has("scaling it down makes Kubernetes delete " + both).lacks("data-db-0")
	}
	s.app(withSpec(database(3, "1Gi", "whenScaled: Delete"), "ordinals: {start: 1}"))
	s.fails("apply").has("data-db-0").lacks("data-db-1")

	s.app(database(2, "1Gi", "whenScaled: Retain"))
	s.ok("apply")
	s.app(database(1, "1Gi", "whenScaled: Delete"))
	s.state("app, allowDelete: [PersistentVolumeClaim/data-db-1]")
	s.ok("apply").has("data-db-1 is deleted by Kubernetes")
	k.has("PersistentVolumeClaim/data-db-0", "PersistentVolumeClaim/data-db-2")
}

func TestAStatefulSetTakesItsClaimsAlongOnlyWithConsent(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(database(1, "1Gi", "whenDeleted: Retain"))
	s.ok("apply")
	uid := k.field("PersistentVolumeClaim/data-db-0", "metadata uid")
	s.app(database(1, "2Gi", "whenDeleted: Delete"))
	s.ok("apply", "--allow-delete").has("data-db-0 stays as it is, since a template applies only to new claims")

	s.app(database(1, "3Gi", "whenDeleted: Delete"))
	s.fails("apply", "--allow-delete").has("replacing it makes Kubernetes delete", "allowDelete: [PersistentVolumeClaim/data-db-0]")
	s.state("app, allowDelete: [StatefulSet/db]")
	s.fails("destroy", "--yes").has("deleting it makes Kubernetes delete PersistentVolumeClaim $NS/data-db-0")
	k.is("PersistentVolumeClaim/data-db-0", "metadata uid", uid)
	k.is("PersistentVolumeClaim/data-db-0", "metadata deletionTimestamp", "")

	s.state("app, allowDelete: [StatefulSet/db, PersistentVolumeClaim/data-db-0]")
	s.equal(len(s.ok("diff", "--output", "json").target("app").Refusals), 0)
}

// ownedBy gives one of the documents owners that exist.
func (k *kube) ownedBy(document string, owners ...string) string {
	var references []string
	for _, name := range owners {
		owner := k.get(name)
		references = append(references, fmt.Sprintf("{apiVersion: %s, kind: %s, name: %s, uid: %q}",
			owner.GetAPIVersion(), owner.GetKind(), owner.GetName(), owner.GetUID()))
	}
	return strings.Replace(document, "metadata: {", "metadata: {ownerReferences: ["+strings.Join(references, ", ")+"], ", 1)
}

func TestAnOwnerTakesASecretOrAClaimAlongOnlyWithConsent(t *testing.T) {
	s := newStory(t)
	k := s.alpha().as("operator")
	k.create(crd("Widget", ""))
	stays := configMap("stays", "a: one")
	s.app(widget("db", "size: 1"), configMap("owner", "a: one"), stays)
	s.ok("apply")
	k.create(k.ownedBy(configMap("between", "a: one"), "Widget/db"), k.ownedBy(secret("login", "a: one"), "ConfigMap/owner"),
		k.ownedBy(secret("shared", "a: one"), "ConfigMap/owner", "ConfigMap/stays"))
	k.create(k.ownedBy(claim("data"), "ConfigMap/between"))

	s.app(stays)
	s.fails("apply").lacks("shared").has(
		"Widget $NS/db: deleting it makes Kubernetes delete PersistentVolumeClaim $NS/data",
		"ConfigMap $NS/owner: deleting it makes Kubernetes delete Secret $NS/login")

	s.savePlan("--allow-delete")
	k.create(k.ownedBy(kept(secret("late", "a: one")), "ConfigMap/owner"))
	s.fails("apply", "--allow-delete").has("Secret $NS/late, in spite of helm.sh/resource-policy: keep")
	k.edit("Secret/late", "metadata: {annotations: null}")
	s.applyPlan().exits(1)
	k.has("ConfigMap/owner")
	s.ok("apply", "--allow-delete")
}

func TestAGuardWhoseReadFailsRefuses(t *testing.T) {
	t.Parallel()
	for resource, charts := range map[string][2]string{
		"persistentvolumeclaims": {database(1, "1Gi", "whenScaled: Delete"), database(0, "1Gi", "whenScaled: Delete")},
		"secrets":                {configMap("one", "a: one"), configMap("two", "a: one")},
		"widgets":                {crd("Widget", "properties: {a: {type: string}}"), crd("Widget", "properties: {b: {type: string}}")},
	} {
		t.Run(resource, func(t *testing.T) {
			s := newStory(t)
			s.app(charts[0])
			s.ok("apply")
			s.alpha().record().setIntercept(func(w http.ResponseWriter, r *http.Request) bool {
				fails := r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/"+resource) &&
					r.URL.Query().Get("labelSelector") == ""
				if fails {
					writeStatus(w, http.StatusBadRequest, "the test refuses this read")
				}
				return fails
			})
			s.app(charts[1])
			s.fails("apply").has("it is not known whether data goes with this", "the test refuses this read")
			s.ok("apply", "--allow-delete")
		})
	}
}

func TestASchemaDropsStoredDataOnlyWithConsent(t *testing.T) {
	t.Parallel()
	for _, place := range []string{"crds/widgets.yaml", "templates/widgets.yaml"} {
		t.Run(place, func(t *testing.T) {
			s := newStory(t)
			k := s.alpha()
			release := func(version, fields, own string) {
				s.app(widget("own", own))
				s.replace("charts/app/Chart.yaml", "1.0.0", version)
				s.write("charts/app/"+place, crd("Widget", "properties: {size: {type: integer}, "+fields+"}"))
			}
			const owner = "owner: {type: string}"
			release("2.0.0", owner+", unused: {type: string}, mode: {type: string, default: fast}, old: {type: string}", "old: one")
			s.ok("apply")
			k.create(widget("theirs", "size: 7, owner: finance"))

			release("2.1.0", owner, "size: 1")
			s.ok("apply")
			release("1.9.0", "", "size: 1")
			s.fails("apply").has("a downgrade to an older chart version",
				"this is a downgrade, since the chart goes from 2.1.0 back to 1.9.0",
				"drops stored data: spec.owner (in Widget $NS/theirs)")
			k.is("Widget/theirs", "spec owner", "finance")
			s.ok("apply", "--allow-delete")
		})
	}
}

func TestACRDThatStopsServingGetsAWarning(t *testing.T) {
	s := newStory(t)
	s.app(crd("Widget", ""))
	s.ok("apply").lacks("no longer serves")
	s.replace("charts/app/templates/all.yaml", "served: true", "served: false")
	s.ok("diff").has("no longer serves any version")
}

func TestACRDThatSomeoneElseInstalledKeepsItsData(t *testing.T) {
	s := newStory(t)
	k := s.alpha().as("installer")
	k.create(annotated(crd("Widget", ""), "example.org/bundle-version: v1.2.0"), widget("theirs", "owner: finance"))
	s.app(configMap("settings", "a: one"))
	s.write("charts/app/crds/widgets.yaml",
		annotated(crd("Widget", "properties: {size: {type: integer}}"), "example.org/bundle-version: v1.1.0"))
	s.fails("apply", "--overwrite-drift").has("example.org/bundle-version goes from v1.2.0 back to v1.1.0",
		"spec.owner (in Widget $NS/theirs)")
}

func TestAKeptObjectIsNotReplaced(t *testing.T) {
	s := newStory(t)
	s.app(kept(configMap("settings", "a: one")) + "\nimmutable: true")
	s.ok("apply")
	s.app(kept(configMap("settings", "a: two")) + "\nimmutable: true")
	s.fails("apply", "--allow-delete").has("but it has helm.sh/resource-policy: keep")
	s.alpha().is("ConfigMap/settings", "data a", "one")
}

func TestAKeptHookIsUpdatedInPlace(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	release := func(user string) {
		s.app(configMap("settings", "user: "+user), annotated(secret("key", "key: {{ randAlpha 12 }}, user: "+user),
			`helm.sh/hook: "pre-install,pre-upgrade", helm.sh/hook-delete-policy: "before-hook-creation,hook-succeeded", `+
				"helm.sh/resource-policy: keep"))
		s.ok("apply")
	}
	release("one")
	uid, key := k.field("Secret/key", "metadata uid"), k.secret("key", "key")
	release("two")
	s.equal(k.secret("key", "user"), "two")
	s.ok("destroy", "--yes")
	release("two")
	k.is("Secret/key", "metadata uid", uid)
	s.equal(k.secret("key", "key"), key)
}

func TestAKeptObjectKeepsItsNamespaceAndItsCRD(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app("{apiVersion: v1, kind: Namespace, metadata: {name: $NS-data}}", crd("Widget", ""),
		kept(strings.Replace(widget("db", "size: 1"), "name: db", "name: db, namespace: $NS-data", 1)))
	s.ok("apply")
	s.ok("destroy", "--yes", "--allow-delete").has("Namespace $NS-data stays: Widget $NS-data/db would go with it")
	k.is("Namespace/$NS-data", "status phase", "Active")
	k.in("$NS-data").has(s.expand("Widget.$GROUP/v1/db"))
}

func TestAHookDoesNotDestroyAnothersObject(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	k.create(secret("by-hand", "precious: one"))
	s.chart("other", secret("creds", "precious: one"))
	s.helm("helm3", "install", "other", "charts/other")
	s.app(hook(secret("creds", "new: one"), "pre-install"), hook(secret("by-hand", "new: one"), "post-install"))
	s.fails("apply").has("Secret $NS/creds: the release $NS/other owns it", "Secret $NS/by-hand: it exists, and no release owns it")
	s.equal(k.secret("creds", "precious"), "one")
	s.ok("apply", "--take-ownership")
	s.equal(k.secret("creds", "new"), "one")
}

func TestWhatAChartMakesOnceStays(t *testing.T) {
	t.Parallel()
	first := secret("first", "key: {{ randAlphaNum 16 }}")
	for name, c := range map[string][2]string{
		"at the install":          {".Release.IsInstall", first},
		"unless it is there":      {`not (lookup "v1" "Secret" .Release.Namespace "first")`, first},
		"unless another is there": {`not (lookup "v1" "ConfigMap" .Release.Namespace "settings")`, first},
		"unless it is listed":     {`not (lookup "v1" "ConfigMap" .Release.Namespace "" | toJson | contains "settings")`, first},
		"unless its API is there": {`not (.Capabilities.APIVersions.Has "$GROUP/v1")`, first + "\n---\n" + crd("Widget", "")},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			k := s.alpha()
			release := func(value string) {
				s.app(configMap("settings", "a: "+value), "{{ if "+c[0]+" }}\n"+c[1]+"\n{{ end }}")
			}
			release("one")
			s.ok("apply")
			key := k.secret("first", "key")
			s.clean()
			k.edit("ConfigMap/settings", "data: {a: by-hand}")
			s.ok("apply", "--overwrite-drift")
			s.clean()

			release("two")
			s.fails("apply").has("Secret $NS/first: it would be deleted with values that the chart has generated")
			s.equal(k.secret("first", "key"), key)
			s.ok("apply", "--allow-delete")
			k.hasNo("Secret/first")
		})
	}
}

func TestOnlyAGeneratedValueNeedsConsentToGo(t *testing.T) {
	s := newStory(t)
	s.app(secret("given", "password: {{ .Release.Name | sha256sum }}"), secret("mixed", "user: admin, password: {{ randAlpha 12 }}"))
	s.ok("apply")
	s.app(secret("mixed", "other: one"))
	refusals := s.ok("diff", "--output", "json").target("app").Refusals
	s.equal(len(refusals), 1)
	s.equal(refusals[0].Reason, "it would lose values that the chart has generated, or that its values do not give again (password)")
}

func TestTurningOnAnAutoscalerKeepsTheCount(t *testing.T) {
	t.Parallel()
	for _, where := range []string{"app", "scaling"} {
		t.Run(where, func(t *testing.T) {
			s := newStory(t)
			k := s.alpha()
			s.app(deployment("web", 4, "image: web"))
			s.ok("apply")
			uncounted := strings.Replace(deployment("web", 4, "image: web"), "  replicas: 4\n", "", 1)
			s.app(uncounted, autoscalerOf("web", 4))
			if where == "scaling" {
				s.chart("app", uncounted)
				s.chart("scaling", autoscalerOf("web", 4))
				s.state("app", "scaling, needs: [app]")
			}
			s.ok("apply")
			k.is("Deployment/web", "metadata generation", "1")
			s.clean()
		})
	}
}

func TestPruningMostReleasesTakesConsent(t *testing.T) {
	s := newStory(t)
	for _, name := range []string{"a", "b", "c"} {
		s.chart(name, configMap(name, "a: one"))
	}
	s.state("a", "b", "c")
	s.ok("apply")
	s.state("a")
	s.fails("apply", "--prune").has("the run prunes 2 of the 3 releases that the state has on this cluster")
	s.alpha().has("ConfigMap/b", "ConfigMap/c")
	s.ok("apply", "--prune", "--allow-delete")
	s.alpha().hasNo("ConfigMap/b", "ConfigMap/c")
}

func TestAtomicUndoesAllThatItCan(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.chart("app", claim("data"), deployment("web", 1, "image: one"), configMap("settings", "a: one, b: one"))
	s.state("app, atomic: true")
	s.ok("apply")
	s.chart("app", strings.Replace(claim("data"), "1Gi", "2Gi", 1), deployment("web", 1, "image: two"),
		configMap("settings", "a: two, b: two"), hook(job("check", "never-ready"), "post-upgrade"))
	apply := s.start("apply")
	s.eventually(func() bool { return k.podOf("check") != "" }, "the hook")
	s.eventually(func() bool { return k.field("PersistentVolumeClaim/data", "status capacity storage") == "2Gi" }, "the volume to grow")
	k.edit("ConfigMap/settings", "data: {a: by-hand}")
	k.delete("Job/check")
	apply.wait().exits(1).has("atomic: rolled back to revision 1, except for 1 object",
		"atomic: PersistentVolumeClaim $NS/data stays as it is", "data.a stays as someone has edited it")
	k.is("Deployment/web", "spec template spec containers 0 image", "one")
	k.is("ConfigMap/settings", "data", "map[a:by-hand b:one]")
	s.equal(k.revisions("app"), "deployed failed failed")
}

func TestAnAutoscalersBoundDeletesClaimsOnlyWithConsent(t *testing.T) {
	s := newStory(t)
	db := database(2, "1Gi", "whenScaled: Delete")
	s.app(db)
	s.ok("apply")
	bounded := strings.NewReplacer("Deployment", "StatefulSet", "maxReplicas: 12", "maxReplicas: 1").Replace(autoscalerOf("db", 1))
	s.app(db, bounded)
	s.fails("apply").has("its maxReplicas scales a StatefulSet down, which makes Kubernetes delete PersistentVolumeClaim $NS/data-db-1")
}

func TestTheWayBackKeepsThePasswordOfDataThatStays(t *testing.T) {
	t.Parallel()
	for _, setting := range []string{"atomic", "cleanupOnFail"} {
		t.Run(setting, func(t *testing.T) {
			s := newStory(t)
			k := s.alpha()
			s.app(configMap("settings", "a: one"))
			s.ok("apply")
			s.chart("app", claim("data"), secret("db", "password: {{ randAlpha 9 }}"), configMap("new", "a: one"),
				failingHook("post-upgrade"))
			s.state("app, " + setting + ": true")
			s.fails("apply").has("Secret $NS/db stays: PersistentVolumeClaim $NS/data stays, and its data may depend on it")
			k.has("Secret/db")
			k.hasNo("ConfigMap/new")
		})
	}
}

func TestAGeneratedValueIsNotEmptiedOrRewrittenWithoutAWord(t *testing.T) {
	s := newStory(t)
	key := hook(secret("key", "key: {{ randAlpha 9 }}"), "pre-install,pre-upgrade")
	s.app(key, secret("db", `password: "{{ if not (lookup "v1" "Secret" .Release.Namespace "db") }}{{ randAlpha 9 }}{{ end }}"`))
	s.ok("apply")
	s.fails("apply").has("Secret $NS/db: it would lose values that the chart has generated", "Secret key: stringData.key is unstable")
}

func TestANamespaceStaysWhileAnotherReleaseIsInIt(t *testing.T) {
	s := newStory(t)
	s.chart("spaces", "{apiVersion: v1, kind: Namespace, metadata: {name: $NS-db}}", configMap("list", "a: one"))
	s.chart("db", configMap("db", "a: one"))
	s.state("spaces, allowDelete: [Namespace/$NS-db]", "db, needs: [$NS/spaces]")
	s.replace("keelson.yaml", "$NS, chart: ./charts/db", "$NS-db, chart: ./charts/db")
	s.ok("apply")
	s.chart("spaces", configMap("list", "a: one"))
	s.ok("diff").has("Namespace $NS-db stays: the release $NS-db/db would go with it").lacks("- Namespace")
	s.replace("keelson.yaml", "name: db,", "name: db, installed: false,")
	s.ok("diff").has("- Namespace $NS-db")
}

func TestAHookOrAConfigMapTakesWhatItOwnsAlongOnlyWithConsent(t *testing.T) {
	s := newStory(t)
	k := s.alpha().as("operator")
	setup := hook(job("setup", "setup"), "pre-install,pre-upgrade")
	s.app(setup, configMap("owner", "a: one"), configMap("stays", "a: one"))
	s.ok("apply")
	k.create(k.ownedBy(secret("login", "a: one"), "Job/setup"), k.ownedBy(configMap("between", "a: one"), "ConfigMap/owner"))
	k.create(k.ownedBy(claim("data"), "ConfigMap/between"))
	s.app(setup, configMap("stays", "a: one"))
	s.fails("apply").has(
		"Job $NS/setup: running it again as a pre-upgrade hook makes Kubernetes delete Secret $NS/login",
		"ConfigMap $NS/owner: deleting it makes Kubernetes delete PersistentVolumeClaim $NS/data")
	s.ok("apply", "--allow-delete")
}
