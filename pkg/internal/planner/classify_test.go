package planner

import (
	"testing"

	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/plan"
)

type classifyCase struct {
	facts facts
	want  decision
}

func checkDecisions(t *testing.T, cases map[string]classifyCase) {
	t.Helper()
	for name, test := range cases {
		if got := classify(test.facts); got != test.want {
			t.Errorf("%s:\n got %+v\nwant %+v", name, got, test.want)
		}
	}
}

func TestClassifyChart(t *testing.T) {
	deployed := helm.Revision{Number: 3, Status: helm.Deployed}

	checkDecisions(t, map[string]classifyCase{
		"a release that is absent is installed": {
			facts{Source: Chart{}},
			decision{Action: plan.Install, Reason: "not installed"},
		},
		"one that was uninstalled with its history kept is installed": {
			facts{Source: Chart{}, Last: helm.Revision{Number: 2, Status: helm.Uninstalled}},
			decision{Action: plan.Install, Reason: "not installed"},
		},
		"a history that cannot be read is not an absent release": {
			facts{Source: Chart{}, Unreadable: true},
			decision{Action: plan.None},
		},
		"a chart that fails to render is no unchanged release": {
			facts{Source: Chart{}, Last: deployed, RenderFailed: true},
			decision{Action: plan.Upgrade},
		},
		"the same render is left alone": {
			facts{Source: Chart{}, Last: deployed, SameAsLast: true},
			decision{Action: plan.None, KeepsStored: true},
		},
		"Helm's release with the same render is adopted": {
			facts{Source: Chart{}, Last: deployed, SameAsLast: true, MarksDiffer: true},
			decision{Action: plan.None, KeepsStored: true, Adopt: true},
		},
		"drift is kept": {
			facts{Source: Chart{}, Last: deployed, SameAsLast: true, Drifted: true},
			decision{Action: plan.None, KeepsStored: true},
		},
		"drift is overwritten with consent": {
			facts{Source: Chart{}, Last: deployed, SameAsLast: true, Drifted: true, OverwriteDrift: true},
			decision{Action: plan.Upgrade, Reason: "overwriting drift"},
		},
		"consent alone writes nothing": {
			facts{Source: Chart{}, Last: deployed, SameAsLast: true, OverwriteDrift: true},
			decision{Action: plan.None, KeepsStored: true},
		},
		"a repair keeps generated passwords": {
			facts{Source: Chart{}, Last: deployed, SameAsLast: true, Unstable: true, Drifted: true, OverwriteDrift: true},
			decision{Action: plan.Upgrade, Reason: "overwriting drift", KeepsStored: true},
		},
		"changed crds/ are an upgrade": {
			facts{Source: Chart{}, Last: deployed, SameAsLast: true, CRDsDiffer: true},
			decision{Action: plan.Upgrade, Reason: "the chart's crds/ differ from the cluster's"},
		},
		"sync upgrades the same render": {
			facts{Source: Chart{Force: true}, Last: deployed, SameAsLast: true},
			decision{Action: plan.Upgrade, Reason: "sync"},
		},
		"another manifest is an upgrade": {
			facts{Source: Chart{}, Last: deployed},
			decision{Action: plan.Upgrade, Reason: "the manifest changed"},
		},
		"a new version is named": {
			facts{Source: Chart{}, Last: deployed, VersionChanged: true},
			decision{Action: plan.Upgrade, Reason: "new chart version"},
		},
		"another chart is named": {
			facts{Source: Chart{}, Last: deployed, VersionChanged: true, FormerChart: "promtail"},
			decision{Action: plan.Upgrade, Reason: "the chart was promtail"},
		},
	})
}

func TestClassifyAfterFailureOrHelmRollback(t *testing.T) {
	deployed := helm.Revision{Number: 3, Status: helm.Deployed}
	failed := helm.Revision{Number: 3, Status: helm.Failed}
	failedItsGate := failed
	failedItsGate.Written = true
	const foreign = "revision 3 (Rollback to 1), which was not made by Keelson"

	checkDecisions(t, map[string]classifyCase{
		"a failed revision is never unchanged": {
			facts{Source: Chart{}, Last: failed},
			decision{Action: plan.Upgrade, Reason: "revision 3 is failed"},
		},
		"a pending revision is upgraded over": {
			facts{Source: Chart{}, Last: helm.Revision{Number: 3, Status: helm.PendingUpgrade}},
			decision{Action: plan.Upgrade, Reason: "revision 3 was left pending-upgrade"},
		},
		"a revision that only failed its gate is gated again": {
			facts{Source: Chart{}, Last: failedItsGate, SameAsLast: true},
			decision{
				Action: plan.Upgrade, Reason: "revision 3 is failed but fully written, so it is only gated again",
				Regate: true, KeepsStored: true,
			},
		},
		"a helm rollback stays while the state is as it was": {
			facts{Source: Chart{}, Last: deployed, Description: "Rollback to 1", OurLast: 2, SameAsOurLast: true},
			decision{Action: plan.None, Reason: "left at " + foreign, Overridden: true, KeepsStored: true},
		},
		"a helm rollback is overwritten with consent": {
			facts{Source: Chart{}, Last: deployed, Description: "Rollback to 1", OurLast: 2, SameAsOurLast: true, OverwriteDrift: true},
			decision{Action: plan.Upgrade, Reason: "the manifest changed", Note: "overwrites " + foreign},
		},
		"a helm rollback is superseded once the state changes": {
			facts{Source: Chart{}, Last: deployed, Description: "Rollback to 1", OurLast: 2},
			decision{
				Action: plan.Upgrade, Reason: "the manifest changed",
				Note: "supersedes " + foreign + ", because the state has changed since revision 2",
			},
		},
		"the guards hear of a helm rollback that failed": {
			facts{Source: Chart{}, Last: failed, OurLast: 2, SameAsOurLast: true},
			decision{Action: plan.Upgrade, Reason: "revision 3 is failed", WouldRestore: 2},
		},
	})
}

func TestClassifyRevisionOrNothing(t *testing.T) {
	deployed := helm.Revision{Number: 3, Status: helm.Deployed}
	failed := helm.Revision{Number: 3, Status: helm.Failed}

	checkDecisions(t, map[string]classifyCase{
		"a stored revision is written again": {
			facts{Source: Revision{Number: 2}, Last: failed},
			decision{Action: plan.Upgrade, Reason: "Rollback to 2", KeepsStored: true},
		},
		"a release that is not wanted is uninstalled": {
			facts{Source: Nothing{Reason: "destroy"}, Last: deployed},
			decision{Action: plan.Uninstall, Reason: "destroy"},
		},
		"one that is not wanted and absent is left": {
			facts{Source: Nothing{Reason: "destroy"}},
			decision{Action: plan.None, Reason: "not installed"},
		},
	})
}
