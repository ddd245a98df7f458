package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// difference is a way in which Keelson differs from Helm on purpose. Anything else is a fault.
//
// Most are allowed for by doing on Helm's side, with a flag or by hand, what Keelson does by itself.
// One that has neither function is kept out of the generated histories, unless its comment says otherwise.
type difference struct {
	// name is its heading in docs/conformance.md.
	name string
	// before runs ahead of a step, and after runs between the step and its comparison.
	before, after func(*comparison)
}

func deliberateDifferences() []difference {
	return []difference{
		{name: "Guards", before: consentToDeletes},
		{name: "Drift"},
		{name: "Health gates"},
		{name: "No revision without a change"},
		{name: "Checks come before writes", after: takeBackEarlyCRDs},
		{name: "An autoscaler takes over the count"},
		{name: "A kept hook is updated in place"},
		{name: "Client-side apply", before: applyClientSide},
		{name: "CRDs are upgraded", after: upgradeCRDs},
		{name: "Charts see the CRDs of the run"},
		{name: "A failed install starts again", before: installAgain, after: trimAfterInstall},
		{name: "A failed install is finished", after: runOwedHooks},
		{name: "A failed uninstall can be finished", after: finishUninstall},
		{name: "A failed revision stays failed", after: keepStatuses},
		{name: "A failed write stops the rest"},
		{name: "A hook that was left behind is replaced"}, // see serveOverLeftHooks
		{name: "A former hook joins the release", before: adoptFormerHooks},
		{name: "An object that becomes a hook stays", after: keepNewHooks},
		{name: "A way back removes only what the run made", after: keepOlderObjects},
		{name: "A way back is always open", after: endAtHelmsFault},
		{name: "A failed revision leaves nothing behind", after: mergeAllRevisions},
		{name: "An object that returns is brought up to date", after: takeAdoptedObjects},
		{name: "A key that leaves `stringData` goes", after: dropStaleData},
		{name: "A key with no value stays", after: keepBlanks},
		{name: "Either copy can ask to be kept", after: keepByEitherPolicy},
		{name: "Tests write no record", after: forgetTestRuns},
		{name: "The order of deletes", after: sortLeavingHooks}, // see inStableOrder too
	}
}

func TestTheManualListsTheDeliberateDifferences(t *testing.T) {
	page, err := os.ReadFile(filepath.Join(world.root, "docs/conformance.md"))
	if err != nil {
		t.Fatal(err)
	}
	var listed, allowed []string
	for _, match := range regexp.MustCompile(`(?m)^\| \*\*(.+?)\*\* \|`).FindAllStringSubmatch(string(page), -1) {
		listed = append(listed, match[1])
	}
	for _, d := range deliberateDifferences() {
		allowed = append(allowed, d.name)
	}
	if !slices.Equal(listed, allowed) {
		t.Fatalf("docs/conformance.md lists\n%q\nand the test allows\n%q", listed, allowed)
	}
}

func consentToDeletes(c *comparison) {
	if c.step.action != "test" {
		c.keelsonArgs = append(c.keelsonArgs, "--allow-delete")
	}
}

func applyClientSide(c *comparison) {
	if c.helmVersion == 4 && c.step.action == "up" {
		c.helmArgs = append(c.helmArgs, "--server-side=false")
	}
}

func (c *comparison) widgets() string { return c.expand("CustomResourceDefinition/widgets.$GROUP") }

// takeBackEarlyCRDs is for a chart that fails to render, whose crds/ Helm has installed by then.
func takeBackEarlyCRDs(c *comparison) {
	if c.keelsonRun.code != 0 && !c.recorded() && c.got.Objects[c.widgets()] == nil && c.want.Objects[c.widgets()] != nil {
		address := c.addressOf(c.widgets())
		created := c.keelson.send(http.MethodPost, path.Dir(address)+"?fieldManager=helm", c.want.Objects[c.widgets()])
		c.got.Objects[c.widgets()] = withoutAllocations(created)
		c.keelson.known[address] = c.helm.known[address]
		c.want.forget("create", c.widgets())
	}
}

func upgradeCRDs(c *comparison) {
	if c.step.action == "up" && (c.recorded() || c.step.atomic && strings.Contains(c.keelsonRun.String(), "atomic:")) {
		wanted := c.documents(c.read("charts/app/crds/widgets.yaml"))[c.widgets()]
		c.patchOnHelm(c.widgets(), wanted, wanted)
	}
}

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

// runOwedHooks takes the post-install hooks that Keelson has run with those of the upgrade out of the comparison.
func runOwedHooks(c *comparison) {
	if !c.neverDeployed() || c.wroteNothing() || !c.recorded() {
		return
	}
	for i, hook := range c.got.last().Hooks {
		if !slices.Contains(hook.Events, "post-install") || slices.Contains(hook.Events, "post-upgrade") {
			continue
		}
		if c.keelsonRun.code == 0 && !c.step.noHooks && hook.LastRun.Phase != "Succeeded" {
			c.t.Fatalf("the post-install hook %s has not run:\n%s", hook.Name, c.keelsonRun)
		}
		for object := range c.documents(hook.Manifest) {
			isOwed := func(e entry) bool { return e.object() == object }
			if slices.ContainsFunc(c.got.Journal, isOwed) {
				c.got.Journal, c.want.Journal = slices.DeleteFunc(c.got.Journal, isOwed), slices.DeleteFunc(c.want.Journal, isOwed)
				c.copyToHelm(object)
			}
		}
		if strings.Contains(hook.Manifest, scalesAnnotation) && hook.LastRun.Phase != "" {
			c.copyToHelm("Deployment/server")
		}
		c.allowInRecords(func(want *storedRevision, got storedRevision) {
			if got.Version == c.got.last().Version {
				want.Hooks[i].LastRun = hook.LastRun
			}
		})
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

func forgetTestRuns(c *comparison) {
	c.allowInRecords(func(want *storedRevision, got storedRevision) {
		if c.step.action == "test" {
			for i := range want.Hooks {
				want.Hooks[i].LastRun = got.Hooks[i].LastRun
			}
		}
	})
}

// finishUninstall compares an uninstall whose hook failed only once both tools have finished it without hooks.
func finishUninstall(c *comparison) {
	if c.step.action != "down" || c.keelsonRun.code == 0 {
		return
	}
	c.keelsonRun.has("--no-hooks")
	c.keelson.ok(append(c.keelsonArgs, "--no-hooks")...)
	c.helm.helm(fmt.Sprint("helm", c.helmVersion), "uninstall", "app", "--no-hooks", "--ignore-not-found")
	for side, first := range map[*side]*snapshot{c.helm: &c.want, c.keelson: &c.got} {
		second := side.snapshot()
		second.Journal = append(first.Journal, second.Journal...)
		*first = second
	}
}

// serveOverLeftHooks lets Helm's create of a hook succeed where an earlier copy is in the way: it updates
// a CRD, and deletes any other copy first.
func (d *side) serveOverLeftHooks(w http.ResponseWriter, request *http.Request) {
	body := peek(request)
	object := &unstructured.Unstructured{}
	// Helm 4 applies the hooks of an uninstall, a rollback and a test server-side, whatever the flags say.
	applies := strings.Contains(request.Header.Get("Content-Type"), "apply-patch")
	if request.Method != http.MethodPost && !applies || object.UnmarshalJSON(body) != nil || !isHook(object) {
		d.recorder.server.ServeHTTP(w, request)
		return
	}
	address := request.URL.Path
	if !applies {
		address = path.Join(address, object.GetName())
	}
	switch old := d.send(http.MethodGet, address, nil); {
	case old == nil || !isHook(old):
	case object.GetKind() == "CustomResourceDefinition":
		text, _ := d.send(http.MethodPatch, address+"?fieldManager=helm", object.Object).MarshalJSON() // it was read from JSON
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(text) // Helm reports a broken connection
		return
	default:
		d.send(http.MethodDelete, address+"?propagationPolicy=Background", nil)
		d.noteDelete(address)
		d.eventually(func() bool { return d.send(http.MethodGet, address, nil) == nil }, address+" to go")
	}
	d.recorder.server.ServeHTTP(w, request)
}

// formerHooks returns the live objects that are hooks of an applied revision, as that revision had them.
func (c *comparison) formerHooks() map[string]map[string]any {
	former := map[string]map[string]any{}
	for _, record := range c.applied() {
		for _, hook := range record.Hooks {
			maps.Copy(former, c.documents(hook.Manifest))
		}
	}
	maps.DeleteFunc(former, func(object string, _ map[string]any) bool {
		return !isHook(&unstructured.Unstructured{Object: c.before.Objects[object]})
	})
	return former
}

func adoptFormerHooks(c *comparison) {
	former, adopts := c.formerHooks(), false
	for _, p := range c.chart.parts {
		object := c.expand(p.rule.kind + "/" + p.name)
		if p.events != nil || !isHook(&unstructured.Unstructured{Object: c.before.Objects[object]}) {
			continue
		}
		if former[object] == nil { // both tools refuse it
			return
		}
		adopts = true
	}
	if adopts && c.step.action == "up" {
		c.helmArgs = append(c.helmArgs, "--take-ownership")
	}
}

// keepNewHooks is for an object that left the manifest, and that Helm deletes just after a hook has made it anew.
func keepNewHooks(c *comparison) {
	for _, record := range slices.Concat(c.applied(), c.newRevisions()) {
		for object := range c.documents(record.Manifest) {
			made := slices.ContainsFunc(c.got.Journal, func(e entry) bool { return e.Hook && e.Verb == "create" && e.object() == object })
			if made && c.want.Objects[object] == nil && c.got.Objects[object] != nil {
				c.copyToHelm(object)
			}
			if made { // a second run of the hook finds its object only on Keelson's side
				isNoRun := func(e entry) bool { return e.object() == object && (e.Verb == "delete" || !e.Hook) }
				c.want.Journal = slices.DeleteFunc(c.want.Journal, isNoRun)
				c.got.Journal = slices.DeleteFunc(c.got.Journal, isNoRun)
			}
		}
	}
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

// takeAdoptedObjects is for an object that was there before the chart had it, as a hook or because it was kept. Helm leaves
// more of its old fields than Keelson does. So Helm's side gets Keelson's object, and the chart must then change nothing in it.
func takeAdoptedObjects(c *comparison) {
	for _, revision := range c.newRevisions() {
		for object := range c.documents(revision.Manifest) {
			before := &unstructured.Unstructured{Object: c.before.Objects[object]}
			wasWritten := c.exists() && !c.neverDeployed() && c.documents(c.applied()[0].Manifest)[object] != nil && !isHook(before)
			isUnwritten := stoppedAtPreHook(revision) || strings.HasSuffix(object, lastWritten)
			if before.Object == nil || wasWritten || isUnwritten || c.got.Objects[object] == nil || c.want.Objects[object] == nil {
				continue
			}
			c.copyToHelm(object)
			if wanted := c.documents(c.got.last().Manifest)[object]; wanted != nil {
				asHook := map[string]any{"metadata": map[string]any{"annotations": map[string]any{"helm.sh/hook": "any"}}}
				c.mergeRevision(object, asHook, withoutNulls(wanted).(map[string]any))
			}
		}
	}
}

// withoutNulls copies a tree without its keys that have no value, which a patch would take for removals.
func withoutNulls(tree any) any {
	switch tree := tree.(type) {
	case map[string]any:
		fields := map[string]any{}
		for name, field := range tree {
			if field != nil {
				fields[name] = withoutNulls(field)
			}
		}
		return fields
	case []any:
		items := make([]any, len(tree))
		for i, item := range tree {
			items[i] = withoutNulls(item)
		}
		return items
	}
	return tree
}

func dropStaleData(c *comparison) {
	for object, written := range c.documents(c.got.last().Manifest) {
		has := func(tree map[string]any, field string) bool {
			_, found, _ := unstructured.NestedFieldNoCopy(tree, field, staleKey)
			return found
		}
		if has(c.want.Objects[object], "data") && !has(c.got.Objects[object], "data") && !has(written, "stringData") {
			patch := map[string]any{"data": map[string]any{staleKey: nil}}
			c.want.Objects[object] = withoutAllocations(c.helm.send(http.MethodPatch, c.addressOf(object)+"?fieldManager=helm", patch))
		}
	}
}

func keepByEitherPolicy(c *comparison) {
	for object, body := range c.got.Objects {
		keptByLive := c.step.action == "down" && policyOf(body) != ""
		if c.want.Objects[object] == nil && !isHook(&unstructured.Unstructured{Object: body}) && (keptByLive || c.keptByChart(object)) {
			c.copyToHelm(object)
			c.want.forget("delete", object)
		}
	}
}

func (c *comparison) keptByChart(object string) bool {
	return slices.ContainsFunc(c.applied(), func(r storedRevision) bool {
		policy := policyOf(c.documents(r.Manifest)[object])
		return policy == "keep" || policy != "" && (c.step.action == "down" || c.step.atomic)
	})
}

func policyOf(object map[string]any) string {
	return (&unstructured.Unstructured{Object: object}).GetAnnotations()["helm.sh/resource-policy"]
}

// sortLeavingHooks is for an object that has left the manifest, and whose place a hook of a failed revision has taken.
func sortLeavingHooks(c *comparison) {
	for _, record := range c.applied() {
		for object := range c.documents(record.Manifest) {
			for _, s := range []*snapshot{&c.want, &c.got} {
				i := slices.IndexFunc(s.Journal, func(e entry) bool { return e.object() == object })
				if i >= 0 && s.Journal[i].Verb == "delete" {
					s.Journal[i].Hook = false
				}
			}
		}
	}
}

// keepBlanks is for the empty values that an install makes of nulls, and that Helm's next upgrade removes.
func keepBlanks(c *comparison) {
	var manifests []map[string]map[string]any
	for _, record := range c.newRevisions() {
		manifests = append(manifests, c.documents(record.Manifest))
	}
	for object, got := range c.got.Objects {
		want := c.want.Objects[object]
		if want == nil || c.before.Objects[object] == nil && !c.step.atomic || reflect.DeepEqual(got, want) {
			continue
		}
		got, want = runtime.DeepCopyJSON(got), runtime.DeepCopyJSON(want)
		for _, documents := range manifests {
			withoutBlanks(got, documents[object])
			withoutBlanks(want, documents[object])
		}
		if reflect.DeepEqual(got, want) {
			c.copyToHelm(object)
		}
	}
}

// withoutBlanks removes from a live tree the empty values that are null in the written one, and the maps that are empty then.
func withoutBlanks(live, written any) any {
	switch live := live.(type) {
	case map[string]any:
		fields, _ := written.(map[string]any)
		for name, value := range live {
			field, named := fields[name]
			inner, isMap := withoutBlanks(value, field).(map[string]any)
			if named && field == nil && (value == "" || value == "0" || value == nil) || isMap && len(inner) == 0 {
				delete(live, name)
			}
		}
	case []any:
		items, _ := written.([]any)
		for i := range min(len(live), len(items)) {
			withoutBlanks(live[i], items[i])
		}
	}
	return live
}
