package e2e

import "testing"

// lookedUpPassword is generated once, and read back from the cluster after that.
const lookedUpPassword = `apiVersion: v1
kind: Secret
metadata: {name: db}
data:
  password: {{ dig "data" "password" (randAlpha 9 | b64enc) (lookup "v1" "Secret" .Release.Namespace "db") }}`

func TestAtomicLeavesWhatTheFailedRevisionOnlyRecorded(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.chart("app", lookedUpPassword, configMap("settings", "a: one, b: one"))
	s.state("app, atomic: true")
	s.ok("apply")
	k.edit("Secret/db", "stringData: {password: rotated-password}")
	k.edit("ConfigMap/settings", "data: {a: fixed}")

	s.chart("app", lookedUpPassword, configMap("settings", "a: fixed, b: two"), failingHook("post-upgrade"))
	s.fails("apply").
		has("rolled back to revision 1", "Secret $NS/db: data.password stays as someone has edited it").
		lacks("rotated-password")
	s.equal(k.secret("db", "password"), "rotated-password")
	k.is("ConfigMap/settings", "data", "map[a:fixed b:one]")
}

func TestARollbackLeavesARotatedPassword(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	s.app(lookedUpPassword, configMap("settings", "a: one"))
	s.ok("apply")
	k.edit("Secret/db", "stringData: {password: rotated-password}")
	s.app(lookedUpPassword, configMap("settings", "a: two"))
	s.ok("apply")
	s.ok(rollbackApp()...).has("data.password stays as someone has edited it")
	s.equal(k.secret("db", "password"), "rotated-password")
	k.is("ConfigMap/settings", "data a", "one")
}

func TestARollbackOrARenameLeavesThePasswordOfDataThatStays(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	const stays = "Secret $NS/db stays: PersistentVolumeClaim $NS/data stays, and its data may depend on it"
	once := `{{ if not (lookup "v1" "Secret" .Release.Namespace "db") }}` + "\n" +
		secret("db", "password: {{ randAlpha 9 }}") + "\n{{ end }}"
	s.app(claim("data"))
	s.ok("apply")
	s.app(claim("data"), once)
	s.ok("apply")
	password := k.secret("db", "password")
	s.ok(rollbackApp()...).has(stays)
	s.ok(rollbackApp("--to", "2")...)
	s.ok("unhold", "-l", "name=app")

	s.replace("keelson.yaml", "name: app}", "name: shop, renamedFrom: app}")
	s.ok("apply").has(stays)
	s.equal(k.secret("db", "password"), password)
}

func TestARenameLosesNoHandEdit(t *testing.T) {
	s := newStory(t)
	k := s.alpha()
	named := configMap("{{ .Release.Name }}", "a: one")
	s.app(deployment("web", 1, "image: one"), named)
	s.ok("apply")
	s.app(deployment("web", 1, "image: never-ready"), named)
	s.fails("apply", "--timeout", "2")
	k.strategicEdit("Deployment/web", "spec: {template: {spec: {containers: [{name: main, image: one}]}}}")
	k.edit("ConfigMap/app", "data: {a: fixed}")

	s.replace("keelson.yaml", "name: app}", "name: shop, renamedFrom: app}")
	s.fails("apply").has("ConfigMap $NS/app: data.a was edited by hand", "the state deletes the object")
	s.replace("keelson.yaml", "renamedFrom: app}", "renamedFrom: app, allowDelete: [ConfigMap/app]}")
	s.fails("apply").has("so it does not run this change")
	k.is("Deployment/web", mainContainer+"image", "one")
}
