package e2e

import (
	"strings"
	"testing"
)

// passwordOnce is a Secret that is made at the install, and read back by every upgrade.
const passwordOnce = `apiVersion: v1
kind: Secret
metadata: {name: db}
data:
{{- if .Release.IsInstall }}
  password: {{ randAlphaNum 12 | b64enc }}
{{- else }}
  password: {{ (lookup "v1" "Secret" .Release.Namespace "db").data.password }}
{{- end }}`

func TestARetryAfterAFailedInstallKeepsThePassword(t *testing.T) {
	asHelmDoes(t, "helm3", func(r releaser) {
		key := hook(secret("key", "key: {{ randAlpha 12 }}"), "pre-install")
		r.chart("app", passwordOnce, key, failingHook("post-install"))
		r.up().exits(1)
		before := r.secret("db", "password") + r.secret("key", "key")
		r.chart("app", passwordOnce, key)
		r.up().exits(0)
		r.equal(r.secret("db", "password")+r.secret("key", "key"), before)
	})
}

func TestARetryAfterAFailedGateKeepsThePasswordAndRunsThePostInstallHooks(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	chart := func(image string) {
		s.chart("app", passwordOnce, deployment("web", 1, "image: "+image), hook(configMap("schema", "a: one"), "post-install"))
	}
	chart("never-ready")
	s.state("app, wait: true, timeout: 2")
	s.fails("apply")
	k.hasNo("ConfigMap/schema")
	password := k.secret("db", "password")

	chart("web")
	s.state("app, wait: true")
	s.savePlan()
	s.applyPlan().exits(0)
	s.equal(k.secret("db", "password"), password)
	k.has("ConfigMap/schema")
	s.clean()
}

func TestAnUnchangedRetryFinishesTheInstall(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(secret("db", "password: {{ randAlpha 12 }}"), hook(secret("key", "key: {{ randAlpha 12 }}"), "pre-install"),
		hook(job("seed", "never-ready"), "post-install"))
	s.state("app, timeout: 2")
	s.fails("apply")
	before := k.secret("db", "password") + k.secret("key", "key")
	k.delete("Job/seed")
	k.delete(k.podOf("seed"))
	s.eventually(func() bool { return k.podOf("seed") == "" }, "the first Job's pod to go")

	s.state("app, timeout: 60")
	apply := s.start("apply")
	k.finishJobOnce("seed", func() {})
	apply.wait().exits(0)
	s.equal(k.secret("db", "password")+k.secret("key", "key"), before)
	s.equal(k.revisions("app"), "failed deployed")
	s.clean()
}

func TestAnInstallThatWroteNothingStartsAgain(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	settings := configMap("settings", `install: "{{ .Release.IsInstall }}", revision: "{{ .Release.Revision }}"`)
	s.app(settings, failingHook("pre-install"))
	s.fails("apply")
	s.app(settings, hook(configMap("schema", "a: one"), "pre-install"))
	s.ok("apply")
	k.has("ConfigMap/schema")
	k.is("ConfigMap/settings", "data", "map[install:true revision:1]")
	s.clean()
}

func TestARetryIsAnInstallIfTheChartMissesItsOwnObject(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(passwordOnce, configMap("settings", "a: one"), failingHook("post-install"))
	s.fails("apply")
	k.delete("Secret/db")
	s.app(passwordOnce, configMap("settings", "a: two"))
	s.ok("apply")
	s.equal(len(strings.TrimSpace(k.secret("db", "password"))), 12)
}
