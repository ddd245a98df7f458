package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// This file allows for the deliberate differences that concern hooks.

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
