package e2e

import "testing"

func TestHelmAndKeelsonLeaveTheSameSnapshot(t *testing.T) {
	s := newStory(t)
	s.app(configMap("settings", "a: one"), hook(job("migrate", "ok"), "pre-install"), deployment("web", 1, "image: web"))
	helm, keelson := besideHelm(s)
	helm.helm("helm3", "install", "app", "charts/app", "--create-namespace")
	keelson.ok("apply")
	s.equal(keelson.snapshot(), helm.snapshot())
}
