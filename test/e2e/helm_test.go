package e2e

import (
	"strings"
	"testing"
)

func TestHelmWorksOnOurRecords(t *testing.T) {
	t.Parallel()
	for _, helm := range []string{"helm3", "helm4"} {
		t.Run(helm, func(t *testing.T) {
			s := newStory(t)
			k := s.alpha()
			s.chart("app", configMap("settings", "colour: {{ .Values.colour }}"),
				hook(job("migrate", "migrate:1"), "pre-install,pre-upgrade"))
			s.write("charts/app/templates/NOTES.txt", "Painted {{ .Values.colour }}.")
			s.state("app, values: [{colour: red}]")
			s.ok("apply")
			s.state("app, values: [{colour: green}]")
			s.ok("apply")

			s.helm(helm, "list").has("app", "deployed", "app-1.0.0")
			s.helm(helm, "history", "app").has("superseded", "Install complete", "deployed", "Upgrade complete")
			s.helm(helm, "get", "all", "app").has("colour: green", "name: migrate", "Painted green.")
			s.helm(helm, "rollback", "app", "1")
			k.is("ConfigMap/settings", "data colour", "red")
			s.helm(helm, "upgrade", "app", "./charts/app", "--reuse-values", "--set", "colour=blue")
			k.is("ConfigMap/settings", "data colour", "blue")
			s.helm(helm, "uninstall", "app")
			k.hasNo("ConfigMap/settings")
		})
	}
}

func TestHelmsReleasesAreAdoptedWithNoDiff(t *testing.T) {
	t.Parallel()
	for _, helm := range []string{"helm3", "helm4"} {
		t.Run(helm, func(t *testing.T) {
			s := newStory(t)
			k := s.alpha()
			s.chart("app", configMap("settings", "a: one, b: two"), secret("login", "user: someone"),
				deployment("web", 1, `image: "web:1", resources: {requests: {cpu: 0.5}}`),
				hook(job("migrate", "migrate:1"), "post-install"))
			s.state("app")
			s.helm(helm, "install", "app", "./charts/app", "--create-namespace", "--wait", "--labels", "team=blue")

			s.clean()
			s.ok("apply").has("adopted revision 1")
			s.equal(k.revisions("app"), "deployed")
			k.is("Secret/sh.helm.release.v1.app.v1", "metadata labels keelson.dev/state", "$NS")
			s.clean().has("No changes")

			// A field that Helm 4 applied server-side can be removed, and Helm can then carry on.
			s.replace("charts/app/templates/all.yaml", ", b: two", "")
			out := s.ok("apply")
			s.equal(strings.Contains(out.stdout, "returns to client-side apply"), helm == "helm4")
			k.is("ConfigMap/settings", "data", "map[a:one]")
			k.is("Secret/sh.helm.release.v1.app.v2", "metadata labels team", "blue")
			s.replace("charts/app/templates/all.yaml", "a: one", "a: three")
			s.helm(helm, "upgrade", "app", "./charts/app")
			k.is("ConfigMap/settings", "data", "map[a:three]")
			s.clean()
		})
	}
}

func TestWhatIsWrittenIsTheRenderThatWasShown(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(configMap("main", "token: r{{ randAlphaNum 20 }}"), hook(configMap("early", "token: r{{ randAlphaNum 20 }}"), "pre-install"))
	out := s.ok("apply")
	for _, name := range []string{"ConfigMap/main", "ConfigMap/early"} {
		token := k.field(name, "data token")
		out.has("token: " + token)
		s.helm("helm3", "get", "all", "app").has(token)
	}
}

func TestHooksRunByHelmsRules(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	weighted := func(name, events, more string) string {
		return annotated(job(name, "hook:1"), "helm.sh/hook: "+events+more)
	}
	s.app(configMap("settings", "a: one"),
		weighted("a-second", "pre-install", `, helm.sh/hook-weight: "5"`),
		weighted("b-first", "pre-install", `, helm.sh/hook-weight: "-5", helm.sh/hook-delete-policy: hook-succeeded`),
		weighted("c-after", `"post-install,post-upgrade"`, ""),
		weighted("d-test", "test", ""),
		weighted("e-leaving", "pre-delete", ""),
		strings.Replace(weighted("f-", "post-install", ""), "name: f-", "generateName: f-", 1))
	out := s.ok("apply")
	at := -1
	for _, text := range []string{"hook Job $NS/b-first", "hook Job $NS/a-second", "writing 1 object", "hook Job $NS/c-after"} {
		next := strings.Index(out.stderr, s.expand(text))
		if next <= at {
			t.Fatalf("%q is missing or out of order:\n%s", text, out)
		}
		at = next
	}
	k.has("Job/a-second", "Job/c-after")
	k.hasNo("Job/b-first", "Job/d-test", "Job/e-leaving")
	s.clean()

	first := k.field("Job/c-after", "metadata uid")
	s.ok("sync").has("hooks that run: Job c-after (post-upgrade)").lacks("a-second")
	if k.field("Job/c-after", "metadata uid") == first {
		t.Fatal("the post-upgrade hook was not made anew")
	}
	s.ok("destroy", "--yes")
	k.has("Job/e-leaving")
	k.hasNo("ConfigMap/settings")
}

func TestAFailedHookStopsTheReleaseAndIsRetried(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	migrate := func(image string) string {
		return annotated(job("migrate", image), "helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-succeeded")
	}
	s.app(configMap("settings", "a: one"), migrate("fail-crash"))
	s.fails("apply").has("alpha/$NS/app", "pre-install hook Job $NS/migrate", "BackoffLimitExceeded")
	k.hasNo("ConfigMap/settings")
	s.equal(k.revisions("app"), "failed")

	// The install hook has not done its work yet, and its failed Job is in the way.
	s.chart("app", configMap("settings", "a: one"), migrate("migrate:2"))
	s.ok("apply").has("pre-install hook")
	s.equal(k.revisions("app"), "failed deployed")
	s.clean()
}

func TestAChangedHookIsAChange(t *testing.T) {
	s := newStory(t)
	s.app(hook(job("migrate", "migrate:1"), "pre-install,pre-upgrade"))
	s.ok("apply")
	s.chart("app", hook(job("migrate", "migrate:2"), "pre-install,pre-upgrade"))
	s.run("diff", "--detailed-exitcode").exits(2).has("Job $NS/migrate (pre-upgrade hook)", "image: migrate:2")
	s.ok("apply")
	s.alpha().is("Job/migrate", "spec template spec containers 0 image", "migrate:2")
}

func TestHistoryIsCappedAtHistoryMax(t *testing.T) {
	s := newStory(t)
	s.chart("app", configMap("settings", "a: one"))
	s.state("app, historyMax: 2")
	for range 4 {
		s.ok("sync")
	}
	s.equal(s.alpha().revisions("app"), "superseded deployed")
	s.alpha().has("Secret/sh.helm.release.v1.app.v4")
}

func TestADamagedRecordIsNamedAndNotQuoted(t *testing.T) {
	s := newStory(t)
	s.app(configMap("settings", "a: one"))
	s.ok("apply")
	s.alpha().edit("Secret/sh.helm.release.v1.app.v1", "stringData: {release: not-a-release}")
	s.fails("apply").has("sh.helm.release.v1.app.v1", "damaged").lacks("not-a-release")
}
