package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"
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
