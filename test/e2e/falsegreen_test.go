package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

func selfRemoving(document string) string { return withSpec(document, "ttlSecondsAfterFinished: 0") }

func TestAFailedJobThatIsGoneRunsAgain(t *testing.T) {
	t.Parallel()
	for name, document := range map[string]string{
		"it removed itself": selfRemoving(job("migrate", "fail-crash")),
		"it was deleted":    job("migrate", "fail-crash"),
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			k := s.alpha()
			s.chart("app", document)
			s.chart("after", configMap("after", "a: one"))
			s.state("app", "after, needs: [app]")
			s.fails("apply").has("BackoffLimitExceeded")
			if name == "it was deleted" {
				k.delete("Job/migrate")
			}
			s.eventually(func() bool { return !k.exists("Job/migrate") }, "the Job to go")
			s.run("status").has("Missing")
			s.fails("apply").has("it is gone and has not passed, so it runs again", "BackoffLimitExceeded")
			k.hasNo("ConfigMap/after")
			s.equal(k.revisions("app"), "failed")
		})
	}
}

func TestAJobThatVanishesBeforeItIsWatchedKeepsItsOutcome(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		document string
		code     int
	}{
		"a failure":        {job("migrate", "fail-crash"), 1},
		"a success":        {job("migrate", "migrate"), 0},
		"a hook's failure": {hook(job("migrate", "fail-crash"), "pre-install"), 1},
		"a hook's success": {hook(job("migrate", "migrate"), "pre-install"), 0},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			k := s.alpha()
			s.app(selfRemoving(c.document))
			k.record().before(func(r *http.Request) bool { return isWatch(r) && strings.HasSuffix(r.URL.Path, "/jobs") }, func() {
				s.eventually(func() bool { return !k.exists("Job/migrate") }, "the Job to go")
			})
			if apply := s.run("apply").exits(c.code); c.code != 0 {
				apply.has("BackoffLimitExceeded")
			} else {
				s.clean()
				s.ok("apply").lacks("not gated")
			}
		})
	}
}

func isWatch(r *http.Request) bool { return r.URL.Query().Get("watch") == "true" }

func TestAJobWhoseEndNoGateHasSeenIsNotCalledHealthy(t *testing.T) {
	s := newStory(t)
	s.chart("app", selfRemoving(job("migrate", "fail-crash")))
	s.state("app, wait: false")
	s.ok("apply")
	s.eventually(func() bool { return !s.alpha().exists("Job/migrate") }, "the Job to go")
	s.state("app")
	health := s.ok("apply", "--output", "json").target("app").Health
	s.equal(health.Status, "")
	s.equal(health.NotGated, []string{s.expand("Job $NS/migrate")})
}

func TestAWorkloadThatIsHeldBackHasNotRolledOut(t *testing.T) {
	t.Parallel()
	web := func(image string) string { return deployment("web", 1, "image: "+image) }
	db := func(image string) string {
		return strings.Replace(database(1, "1Gi", ""), "image: db", "image: "+image, 1)
	}
	for name, c := range map[string]struct {
		chart                func(image string) string
		object, hold, resume string
	}{
		"paused":    {web, "Deployment/web", "spec: {paused: true}", "spec: {paused: null}"},
		"at zero":   {web, "Deployment/web", "spec: {replicas: 0}", "spec: {replicas: 1}"},
		"partition": {db, "StatefulSet/db", "spec: {updateStrategy: {rollingUpdate: {partition: 1}}}", "spec: {updateStrategy: null}"},
		"on delete": {db, "StatefulSet/db", "spec: {updateStrategy: {type: OnDelete, rollingUpdate: null}}",
			"spec: {updateStrategy: null}"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStory(t)
			k := s.alpha()
			s.app(c.chart("one"))
			s.ok("apply")
			k.edit(c.object, c.hold)
			s.eventually(func() bool { return s.run("apply").code == 0 }, "an unchanged release to pass")

			s.app(c.chart("two"))
			field, _, _ := strings.Cut(strings.TrimPrefix(c.hold, "spec: {"), ":")
			s.fails("apply", "--timeout", "3").has("spec." + field)
			s.fails("apply", "--timeout", "1").has("spec." + field)
			k.edit(c.object, c.resume)
			s.equal(s.ok("apply", "--output", "json").target("app").Health.Status, "Healthy")
		})
	}
}

func TestAWorkloadThatTheStateHoldsBackIsSuspended(t *testing.T) {
	s := newStory(t)
	for _, c := range [][2]string{{"one", "Healthy"}, {"two", "Suspended"}} {
		s.app(withSpec(strings.Replace(database(1, "1Gi", ""), "image: db", "image: "+c[0], 1), "updateStrategy: {type: OnDelete}"))
		s.equal(s.ok("apply", "--output", "json").target("app").Health.Status, c[1])
	}
}

func TestAChangeThatWasUndoneByHandDoesNotPass(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	undo := func() {
		k.as("kubectl").patch(types.JSONPatchType, "Deployment/web",
			"[{op: replace, path: /spec/template/spec/containers/0/image, value: one}]")
	}
	const undone = "image was edited by hand (kubectl), so it does not run this change"
	s.app(deployment("web", 1, "image: one"))
	s.ok("apply")

	s.app(deployment("web", 1, "image: never-ready"))
	apply := s.start("apply")
	s.eventually(func() bool {
		return k.field("Deployment/web", "spec template spec containers 0 image") == "never-ready"
	}, "the write")
	undo()
	apply.wait().exits(1).has(undone)
	s.fails("apply").has(undone)
	s.app(deployment("web", 1, "image: never-ready"), configMap("unrelated", "a: one"))
	s.fails("apply").has(undone)
	s.equal(k.revisions("app"), "deployed failed failed")
	k.strategicEdit("Deployment/web", "spec: {template: {spec: {containers: [{name: main, image: other}]}}}")
	k.as("terraform").strategicEdit("Deployment/web", "spec: {template: {spec: {containers: [{name: main, image: one}]}}}")
	s.fails("apply").has("(terraform), so it does not run this change")

	s.app(deployment("web", 1, "image: one"), configMap("unrelated", "a: one"))
	s.ok("apply")
	s.clean()
}

func TestAnObjectThatKeelsonDeletedIsMadeAgain(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	settings, web := configMap("settings", "a: one"), deployment("web", 1, "image: web")
	s.app(settings, web)
	s.ok("apply")
	k.edit("ConfigMap/settings", "metadata: {finalizers: [example.org/hold]}")
	s.app(web)
	s.ok("apply")

	s.app(settings, web)
	s.fails("apply", "--timeout", "1").has("is made again once it is gone", "held by the finalizers [example.org/hold]")
	k.edit("ConfigMap/settings", "metadata: {finalizers: null}")
	s.ok("apply")
	k.is("ConfigMap/settings", "data a", "one")
	s.clean()
}

func TestAGateReadsAgainBeforeItTimesOut(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(deployment("web", 1, "image: web"), hook(job("check", "check"), "post-install"))
	k.record().setIntercept(func(w http.ResponseWriter, r *http.Request) bool {
		if !isWatch(r) {
			return false
		}
		w.Header().Set("Content-Type", "application/json")
		w.(http.Flusher).Flush()
		select {
		case <-r.Context().Done():
		case <-time.After(time.Minute):
		}
		return true
	})
	s.equal(s.ok("apply", "--timeout", "10", "--output", "json").target("app").Health.Status, "Healthy")
}

func TestAClaimMayWaitForItsFirstConsumer(t *testing.T) {
	s := newStory(t)
	class := "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: $NS}, " +
		"provisioner: example.org/disks, volumeBindingMode: WaitForFirstConsumer}"
	inClass := func(name string) string {
		return strings.Replace(claim("dumps"), "spec: {", "spec: {storageClassName: "+name+", ", 1)
	}
	s.app(class, inClass("$NS"))
	health := s.ok("apply", "--output", "json").target("app").Health
	s.equal(health.Status, "Suspended")
	s.equal(health.Message, s.expand("PersistentVolumeClaim $NS/dumps is Suspended: waiting for its first consumer"))
	s.ok("status").has("Suspended")

	s.app(class, inClass("$NS"), strings.Replace(inClass("absent"), "dumps", "other", 1))
	s.fails("apply", "--timeout", "1").has("waiting for a volume to be bound")
}

func TestOldPodsDoNotVouchForANewImage(t *testing.T) {
	s := newStory(t)
	release := func(inSet, inPod string) {
		s.app(strings.Replace(deployment("web", 1, "image: "+inSet), "Deployment", "ReplicaSet", 1),
			"{apiVersion: v1, kind: Pod, metadata: {name: bare}, spec: {containers: [{name: main, image: "+inPod+"}]}}")
	}
	release("one", "one")
	s.ok("apply")
	release("fail-pull", "one")
	s.equal(s.ok("apply", "--output", "json").target("app").Health.Status, "Suspended")
	release("fail-pull", "fail-pull")
	s.fails("apply").has("Pod $NS/bare")
}

func TestAWorkloadThatSomeoneHasParkedDoesNotPassANewImage(t *testing.T) {
	t.Parallel()
	uncounted := func(image string) string {
		return strings.Replace(deployment("web", 1, "image: "+image), "  replicas: 1\n", "", 1)
	}
	for object, c := range map[string]struct {
		chart func(image string) string
		edit  string
	}{
		"Deployment/web": {func(image string) string { return uncounted(image) + "\n---\n" + autoscalerOf("web", 1) }, ""},
		"DaemonSet/web": {
			func(image string) string { return strings.Replace(uncounted(image), "Deployment", "DaemonSet", 1) },
			"spec: {template: {spec: {nodeSelector: {parked: here}}}}",
		},
	} {
		t.Run(object, func(t *testing.T) {
			s := newStory(t)
			s.app(c.chart("one"))
			s.ok("apply")
			if c.edit == "" {
				s.alpha().edit(object, "spec: {replicas: 0}", "scale")
			} else {
				s.alpha().edit(object, c.edit)
			}
			s.run("diff", "--detailed-exitcode").exits(2).has("drift:")
			s.app(c.chart("fail-crash"))
			s.fails("apply").has("so it does not run this change")
		})
	}
}

func TestAConditionFromBeforeTheWriteMustLast(t *testing.T) {
	s := newStory(t)
	k := s.alpha().as("operator")
	k.create(crd("Widget", ""))
	s.app(widget("db", "size: 1"))
	s.ok("apply")
	k.edit("Widget/db", "status: {conditions: [{type: Ready, status: 'True'}]}", "status")
	s.app(widget("db", "size: 2"))
	s.ok("apply").has("healthy, and settling")
}
