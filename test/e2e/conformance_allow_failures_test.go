package e2e

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// This file allows for the deliberate differences that concern failed revisions and the way back from them.

// wroteNothing reports whether every try of the install so far stopped at its first hooks.
func (c *comparison) wroteNothing() bool {
	return c.neverDeployed() && !slices.ContainsFunc(c.applied(), func(r storedRevision) bool { return !stoppedAtPreHook(r) }) &&
		!strings.Contains(c.before.last().Manifest, renderedAsUpgrade)
}

func installAgain(c *comparison) {
	if !c.wroteNothing() {
		return
	}
	// Neither flag may cost the earlier revisions, and only an upgrade has the others.
	c.helmArgs = slices.DeleteFunc(append([]string{"install", "--replace"}, c.helmArgs[2:]...), func(arg string) bool {
		return slices.Contains([]string{"--atomic", "--rollback-on-failure", "--cleanup-on-fail"}, arg) ||
			strings.HasPrefix(arg, "--history-max")
	})
}

// trimAfterInstall is for historyMax, which Helm's install does not have.
func trimAfterInstall(c *comparison) {
	if !c.wroteNothing() || len(c.got.Records) < c.historyMax {
		return
	}
	for len(c.want.Records) > len(c.got.Records) {
		c.helm.delete(fmt.Sprint("Secret/sh.helm.release.v1.app.v", c.want.Records[0].Version))
		c.want.Records = c.want.Records[1:]
	}
}

// keepStatuses is for a revision that Helm calls superseded, though it was never deployed or has been uninstalled.
// It is also for a rollback that a hook has stopped, which Helm leaves pending and cannot go on from.
func keepStatuses(c *comparison) {
	c.parted = c.parted || c.want.last().Info.Status == "pending-rollback" && c.got.last().Info.Status == "failed"
	c.allowInRecords(func(want *storedRevision, got storedRevision) {
		if want.Info.Status == "superseded" && got.Version == c.before.last().Version && c.before.last().Info.Status != "deployed" {
			want.Info.Status = c.before.last().Info.Status
		}
	})
}

// keepOlderObjects is for what atomic and cleanupOnFail delete under Helm, though it was there before or is to be kept.
func keepOlderObjects(c *comparison) {
	if c.keelsonRun.code == 0 || !c.step.atomic && !c.step.cleanupOnFail {
		return
	}
	for object, body := range c.got.Objects {
		if c.want.Objects[object] == nil && (policyOf(body) != "" || c.before.Objects[object] != nil) {
			c.copyToHelm(object)
			c.want.forget("delete", object)
		}
	}
}

// endAtHelmsFault is for a rollback that Helm cannot make: it sends a patch that the server refuses.
func endAtHelmsFault(c *comparison) {
	_, cause, failed := strings.Cut(c.helmRun.String(), "an error occurred while rolling back")
	if failed && (strings.Contains(cause, "must be specified for an update") || strings.Contains(cause, "spec is immutable")) {
		c.keelsonRun.has("atomic: rolled back")
		c.parted = true
	}
}

// mergeAllRevisions does for every revision that may have been written what Helm does for one.
func mergeAllRevisions(c *comparison) {
	if c.step.action == "down" {
		c.mergeInto(storedRevision{})
	}
	for _, record := range c.newRevisions() {
		if !stoppedAtPreHook(record) {
			c.mergeInto(record)
		}
	}
}

func (c *comparison) mergeInto(revision storedRevision) {
	wanted := c.documents(revision.Manifest)
	// An atomic step makes two revisions, and the second has the last word.
	final := c.documents(c.got.last().Manifest)
	merge := func(object string, old map[string]any) {
		if revision.Version == c.got.last().Version || final[object] == nil {
			c.mergeRevision(object, old, wanted[object])
		}
	}
	applied := c.applied()
	if len(applied) < 2 {
		return
	}
	for _, record := range applied {
		for object, old := range c.documents(record.Manifest) {
			merge(object, old)
			if wanted[object] == nil && final[object] == nil {
				c.deleteLeftover(object)
			}
		}
	}
}

func (c *comparison) mergeRevision(object string, old, wanted map[string]any) {
	live := &unstructured.Unstructured{Object: c.want.Objects[object]}
	isRefused := c.step.failsAt == "write" && strings.HasSuffix(object, lastWritten)
	isHookOnBoth := isHook(live) && isHook(&unstructured.Unstructured{Object: c.got.Objects[object]})
	if wanted != nil && live.Object != nil && !isHookOnBoth && c.before.Objects[object] != nil &&
		!isRefused &&
		object != "Deployment/server" { // only hooks change that one
		marked := (&unstructured.Unstructured{Object: wanted}).DeepCopy()
		for _, mark := range [][3]string{
			{"labels", "app.kubernetes.io/managed-by", "Helm"},
			{"annotations", "meta.helm.sh/release-name", "app"},
			{"annotations", "meta.helm.sh/release-namespace", c.ns},
		} {
			metadata := marked.Object["metadata"].(map[string]any)
			if metadata[mark[0]] == nil {
				metadata[mark[0]] = map[string]any{}
			}
			metadata[mark[0]].(map[string]any)[mark[1]] = mark[2]
		}
		c.patchOnHelm(object, old, marked.Object)
	}
}

// deleteLeftover is for an object that only an earlier revision has, and that Helm may have left.
func (c *comparison) deleteLeftover(object string) {
	live := c.want.Objects[object]
	switch {
	case live == nil || isHook(&unstructured.Unstructured{Object: live}) || policyOf(live) == "keep":
	case slices.ContainsFunc(c.got.Journal, func(e entry) bool { return e.Hook && e.object() == object }): // it stops Helm's hook
		c.parted = true
	case c.got.Objects[object] == nil:
		c.copyToHelm(object)
		c.got.forget("delete", object)
	case c.step.failsAt != "write" && !c.step.atomic && policyOf(live) == "" && !c.keptByChart(object):
		c.t.Fatalf("%s of an earlier revision is still there:\n%s", object, c.keelsonRun)
	}
}
