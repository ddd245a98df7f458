package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestDoctorSaysWhyObjectsAreStuck(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	unbound := strings.Replace(claim("data"), "spec: {", "spec: {storageClassName: absent, ", 1)
	s.chart("app", deployment("well", 1, "image: web"), deployment("gone", 1, "image: web"),
		deployment("pull", 1, "image: fail-pull"), deployment("crash", 1, "image: fail-crash"),
		deployment("probe", 1, "image: never-ready"),
		deployment("large", 1, "image: web, resources: {requests: {cpu: 100000}}"), unbound,
		deployment("mount", 1, "image: web")+"\n      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]",
		deployment("refused", 1, "image: web")+"\n      serviceAccountName: absent")
	s.state("app, wait: false")
	s.ok("apply")
	k.delete("Deployment/gone")

	var d *diagnosis
	s.eventually(func() bool {
		d = s.doctorOwn("--stuck-after", "0")
		return strings.Count(d.stdout, `"id": "object-unhealthy"`) == 2 && len(d.Findings) == 8 &&
			strings.Contains(d.stdout, "CrashLoopBackOff") && strings.Contains(d.stdout, "FailedCreate")
	}, "the pods to get their states")
	d.finds("pod-image-pull Deployment $NS/pull", "pod-crash-loop Deployment $NS/crash",
		"pod-not-ready Deployment $NS/probe", "pod-no-capacity Deployment $NS/large",
		"volume-unbound PersistentVolumeClaim $NS/data", "volume-unbound Deployment $NS/mount",
		"object-unhealthy Deployment $NS/gone", "object-unhealthy Deployment $NS/refused")
	d.lacks("log of")
	d.says("pod-image-pull", "image fail-pull")
	d.says("pod-crash-loop", "kubectl --context alpha -n $NS logs pod/crash-")
	d.says("pod-no-capacity", "Insufficient cpu")
	d.says("object-unhealthy", "refused", `serviceaccount "absent" not found`)

	s.follow(d.says("object-unhealthy", "it has been deleted"))
	k.has("Deployment/gone")
	patient := s.doctorOwn("--stuck-after", "24h")
	patient.findsAbout("/probe", "object-settling Deployment $NS/probe").findsAbout("/pull", "pod-image-pull Deployment $NS/pull")
}

func TestDoctorFindsBrokenRevisionsAndLeases(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	for _, name := range []string{"killed", "foreign", "removed"} {
		s.chart(name, configMap(name, "a: b"))
	}
	s.chart("failed", hook(job("migrate", "fail-crash"), "pre-install"), configMap("failed", "a: b"))
	s.state("killed", "foreign", "removed", "failed")
	s.fails("apply")
	s.state("killed", "foreign", "failed")
	k.edit("Secret/sh.helm.release.v1.killed.v1", "metadata: {labels: {status: pending-install}}")
	k.edit("Secret/sh.helm.release.v1.foreign.v1", "metadata: {labels: {status: pending-install, keelson.dev/revision: null}}")
	for _, name := range []string{"keelson-killed", "keelson.claim.killed"} {
		k.create(fmt.Sprintf(
			`{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: %s, labels: {app.kubernetes.io/managed-by: keelson}},
          spec: {holderIdentity: a laptop, leaseDurationSeconds: 15, renewTime: "2020-01-01T00:00:00.000000Z"}}`, name))
	}

	d := s.doctor("--stuck-after", "24h").findsAbout("$NS/",
		"release-failed release $NS/failed", "release-pending release $NS/killed",
		"lease-stale Lease $NS/keelson-killed", "release-orphan release $NS/removed")
	d.has("another tool may still be writing it")
	d.says("release-failed", "migrate")
	d.says("lease-stale", "a laptop", "kubectl --context alpha -n $NS delete lease.coordination.k8s.io/keelson-killed")
	s.doctor("-l", "name=foreign", "--stuck-after", "0").finds("release-pending release $NS/foreign").
		says("release-pending", "another tool made it")

	k.delete("Lease/keelson-killed")
	s.follow(d.says("release-pending", "pending-install"))
	s.follow(d.says("release-orphan"))
	s.doctor("--stuck-after", "24h").findsAbout("$NS/", "release-failed release $NS/failed")
}

func TestDoctorLeavesARunningApplyAlone(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(deployment("web", 1, "image: never-ready"))
	apply := s.start("apply")
	s.eventually(func() bool { return k.exists("Deployment/web") }, "the write")
	s.equal(k.revisions("app"), "pending-install")
	s.doctorOwn("--stuck-after", "24h").finds("object-settling Deployment $NS/web").has("it is being written by")
	apply.signal(os.Interrupt).wait()
}

func TestDoctorFindsFinalizersAndSecondOwners(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(configMap("held", "a: b"), configMap("tracked", "a: b"), configMap("copy", "a: b"), configMap("dropped", "a: b"))
	s.ok("apply")
	s.app(configMap("held", "a: b"), configMap("tracked", "a: b"), configMap("copy", "a: b"))
	s.replace("keelson.yaml", "name: app", "name: app, wait: false")
	for _, name := range []string{"ConfigMap/held", "ConfigMap/dropped"} {
		k.edit(name, "metadata: {finalizers: [example.org/cleanup]}")
	}
	s.ok("apply")
	for _, name := range []string{"ConfigMap/tracked", "ConfigMap/copy"} {
		k.as("argocd-controller").edit(name, `metadata: {annotations: {argocd.argoproj.io/tracking-id: "shop:/ConfigMap:$NS/tracked"}}`)
	}
	k.delete("ConfigMap/held")

	s.doctorOwn("--stuck-after", "24h").finds("object-tracked-by-argocd ConfigMap $NS/tracked")
	d := s.doctorOwn("--stuck-after", "0").finds(
		"object-stuck-deleting ConfigMap $NS/held", "object-stuck-deleting ConfigMap $NS/dropped",
		"object-tracked-by-argocd ConfigMap $NS/tracked")
	d.says("object-stuck-deleting", "the finalizer example.org/cleanup",
		`patch configmap/held --type=merge -p '{"metadata":{"finalizers":null}}'`)

	k.edit("ConfigMap/held", "metadata: {finalizers: null}")
	s.follow(d.says("object-tracked-by-argocd", "Application shop"))
	s.doctorOwn("--stuck-after", "24h").findsAbout("/tracked")

	k.delete("Namespace/$NS")
	s.doctorOwn("--stuck-after", "0").findsAbout("Namespace", "object-stuck-deleting Namespace $NS")
}

func TestDoctorKnowsThatAClaimedReleaseIsNoOrphan(t *testing.T) {
	s := newStory(t)
	git := func(args ...string) {
		s.startProgram("git", append([]string{"-c", "user.name=Dev", "-c", "user.email=dev@example.org"}, args...)...).wait().exits(0)
	}
	const shared = "environments: {test: {clusters: [alpha], branches: ['*']}}\nreleases:"
	s.app(configMap("settings", "a: b"))
	s.chart("trial", configMap("trial", "a: b"))
	s.replace("keelson.yaml", "releases:", shared)
	git("init", "--initial-branch", "main")
	git("add", ".")
	git("commit", "--message", "Start")
	s.ok("apply", "--branch", "main")

	git("switch", "--create", "trial")
	s.state("app", "trial")
	s.replace("keelson.yaml", "releases:", shared)
	s.ok("apply", "--branch", "trial")
	s.equal(s.doctor("--changed-since", "main").finds().Examined.Releases, 1)
	git("restore", ".")
	s.doctor().findsAbout("$NS/")
	s.ok("claims", "release", "--branch", "trial")
	s.doctor().findsAbout("$NS/", "release-orphan release $NS/trial")

	s.alpha().useRole("reader", `[{apiGroups: [""], resources: [secrets, configmaps], verbs: [get, list]}]`)
	s.doctor().findsAbout("$NS/").has("whether undeclared releases are orphans")
}

func TestDoctorLeadsFromAFailedSoakToARollbackAndItsHold(t *testing.T) {
	f := newFleet(t, "rollout: {waves: [1], soak: 1h}", "eu", "us").installed()
	f.change("web", "two")
	run := f.start("apply").awaitText("waiting for the soak")
	f.breaks("eu", "web", "two")
	run.wait().exits(1)
	f.follow(f.doctor("-l", "name=web").findsAbout("release", "release-soak-failed release $NS-eu/web").says("release-soak-failed"))
	f.runs("web", "two one one")
	f.follow(f.doctor("-l", "name=web").finds("release-held release $NS-eu/web").says("release-held", "rolled back"))
	f.doctor("-l", "name=web").finds()
}
