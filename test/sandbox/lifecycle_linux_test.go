package main

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestKilledSupervisorTakesItsChildrenAndIsCleanedUpAfter(t *testing.T) {
	dir := t.TempDir()
	cmd, _ := startServing(t, dir)
	connect(t, dir).apply(t, `{apiVersion: v1, kind: ConfigMap, metadata: {name: old}}`)
	listening := addresses(t, dir)
	must(t, cmd.Process.Kill())
	awaitNothingLeft(t, dir, listening)

	t.Cleanup(func() { succeed(t, "down", "--dir", dir) })
	wantContains(t, succeed(t, "up", "--dir", dir, "--clusters", "one"), "is ready")
	_, err := connect(t, dir).CoreV1().ConfigMaps("default").Get(t.Context(), "old", metav1.GetOptions{})
	must(t, gone("the last sandbox's data", err))
}
