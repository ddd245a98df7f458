package guard

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

type object = map[string]any

func ref(apiVersion, kind string) model.Ref {
	return model.Ref{APIVersion: apiVersion, Kind: kind, Namespace: "apps", Name: "data"}
}

func only(o Object) Release { return Release{Action: plan.Upgrade, Objects: []Object{o}} }

func deleting(apiVersion, kind string, live object) Release {
	return only(Object{Ref: ref(apiVersion, kind), Change: plan.Delete, Live: live})
}

func deletingSome(deleted, stored int) Release {
	r := Release{Action: plan.Upgrade, StoredObjects: stored}
	for i := range deleted {
		ref := model.Ref{APIVersion: "v1", Kind: "ConfigMap", Name: strconv.Itoa(i)}
		r.Objects = append(r.Objects, Object{Ref: ref, Change: plan.Delete})
	}
	return r
}

func with(r Release, change func(*Release)) Release {
	change(&r)
	return r
}

func applicationSet(generator string, preserve bool) object {
	return object{"spec": object{"generators": []any{generator}, "syncPolicy": object{"preserveResourcesOnDeletion": preserve}}}
}

func updating(live, result object) Release {
	return only(Object{Ref: ref("argoproj.io/v1alpha1", "ApplicationSet"), Change: plan.Update, Live: live, Result: result})
}

// guardCase is allowed if says is empty. Otherwise it has one refusal, which only flag lifts.
type guardCase struct {
	name       string
	release    Release
	says, flag string
}

func deletionCases() []guardCase {
	const flag = model.AllowDeleteFlag
	claim, configMap := ref("v1", "PersistentVolumeClaim"), ref("v1", "ConfigMap")
	withClaims := object{"spec": object{"volumeClaimTemplates": []any{"data"}}}
	unrendered := func(r *Release) { r.UnselectedErr = errors.New("no chart") }
	return []guardCase{
		{"a ConfigMap", deleting("v1", "ConfigMap", nil), "", ""},
		{"a claim", deleting("v1", "PersistentVolumeClaim", nil), "its data may go with it", flag},
		{"a volume", deleting("v1", "PersistentVolume", nil), "its data may go with it", flag},
		{"a namespace", deleting("v1", "Namespace", nil), "everything in it", flag},
		{"a CRD", deleting("apiextensions.k8s.io/v1", "CustomResourceDefinition", nil), "every object of its kind", flag},
		{"a StatefulSet with no claims", deleting("apps/v1", "StatefulSet", nil), "", ""},
		{"a StatefulSet with claims", deleting("apps/v1", "StatefulSet", withClaims), "holds data", flag},
		{"an Application", deleting("argoproj.io/v1alpha1", "Application", nil), "Argo CD may delete", flag},
		{"another group's Application", deleting("example.org/v1", "Application", nil), "", ""},
		{"a protected kind", only(Object{Ref: configMap, Change: plan.Delete, Protected: true}), "a health bundle protects", flag},
		{"a replace", only(Object{Ref: configMap, Change: plan.Replace, Immutable: []string{"data"}}), "data cannot be changed", flag},
		{"a hook with data", only(Object{Ref: claim, Change: plan.Create, RerunHook: "pre-upgrade"}), "it is a pre-upgrade hook", flag},
		{"a hook with none", only(Object{Ref: configMap, Change: plan.Create, RerunHook: "pre-upgrade"}), "", ""},
		{"a mounted claim", only(Object{Ref: claim, MountedBy: "db-0"}), "while the pod db-0 uses it", ""},
		{"a claim whose pods cannot be listed", only(Object{Ref: claim, PodsErr: errors.New("forbidden")}), "cannot be listed", ""},
		{"four of five objects", deletingSome(4, 5), "", ""},
		{"half of a release", deletingSome(5, 10), "", ""},
		{"most of a release", deletingSome(5, 9), "deletes 5 of the release's 9 objects", flag},
		{"all of a release that is uninstalled", with(deletingSome(9, 9), func(r *Release) { r.Action = plan.Uninstall }), "", ""},
		{"most of a failed revision", with(deletingSome(5, 9), func(r *Release) { r.Undoing = true }), "", ""},
		{"an object that may have moved", with(deletingSome(1, 9), unrendered), "may have moved", flag},
		{"nothing, beside a broken release", with(deletingSome(0, 9), unrendered), "", ""},
		{"a generator", updating(applicationSet("a", false), applicationSet("b", false)), "a generator is changed", flag},
		{
			"a generator, with a new policy", updating(applicationSet("a", false), applicationSet("b", true)),
			"is not set in the cluster", flag,
		},
		{"a generator whose workloads stay", updating(applicationSet("a", true), applicationSet("b", true)), "", ""},
	}
}

func indirectCases() []guardCase {
	const flag = model.AllowDeleteFlag
	claim, login := Dependent{Ref: ref("v1", "PersistentVolumeClaim")}, Dependent{Ref: ref("v1", "Secret")}
	taking := func(change plan.Change, dependents ...Dependent) Release {
		return only(Object{Ref: ref("example.org/v1", "Database"), Change: change, Dependents: dependents})
	}
	volume := func(phase, policy string) object {
		return object{"spec": object{"persistentVolumeReclaimPolicy": policy}, "status": object{"phase": phase}}
	}
	reclaiming := func(phase string) Release {
		live, result := volume(phase, "Retain"), volume("", "Delete")
		return only(Object{Ref: ref("v1", "PersistentVolume"), Change: plan.Update, Live: live, Result: result})
	}
	pruning := func(pruned, declared int) Release {
		return Release{Action: plan.Uninstall, Prune: Prune{Pruned: pruned, Declared: declared, All: pruned + declared}}
	}
	return []guardCase{
		{"an owner", taking(plan.Delete, claim, login), "delete PersistentVolumeClaim apps/data, Secret apps/data", flag},
		{"the owner of what is kept", taking(plan.Delete, Dependent{Ref: login.Ref, Kept: true}), "in spite of", ""},
		{"a failed read", only(Object{Change: plan.Delete, LossErr: errors.New("no answer")}), "not known whether data goes", flag},
		{"a generated key", only(Object{Ref: login.Ref, Change: plan.Update, Generated: []string{"password"}}), "(password)", flag},
		{"a volume snapshot", deleting("snapshot.storage.k8s.io/v1", "VolumeSnapshot", nil), "its data may go with it", flag},
		{"the policy of a released volume", reclaiming("Released"), "wipes it", flag},
		{"the policy of a bound volume", reclaiming("Bound"), "", ""},
		{"half of the releases", pruning(2, 2), "", ""},
		{"most releases", pruning(3, 2), "prunes 3 of the 5 releases", flag},
		{"the last release", pruning(1, 0), "prunes 1 of the 1 release", flag},
	}
}

func editCases() []guardCase {
	const flag = model.OverwriteDriftFlag
	deployment := ref("apps/v1", "Deployment")
	kept := []diff.Edit{{Path: diff.Fields("spec", "replicas"), Managers: []string{"kubectl"}}}
	conflict := []diff.Edit{{Path: diff.Fields("spec", "replicas"), Managers: []string{"kubectl"}, Conflict: true}}
	replace := only(Object{Ref: deployment, Change: plan.Replace, Edits: kept})
	replace.Consent.DeleteSome = []string{"Deployment/data"}
	return []guardCase{
		{"an edit that stays", only(Object{Ref: deployment, Change: plan.Update, Edits: kept}), "", ""},
		{"an edit in conflict", only(Object{Ref: deployment, Change: plan.Update, Edits: conflict}), "by hand (kubectl)", flag},
		{"an edit that a replace loses", replace, "the replacement would lose", flag},
		{
			"an object that someone deleted", only(Object{Ref: deployment, Change: plan.Create, DeletedByHand: true}),
			"someone deleted", flag,
		},
		{"a helm rollback that failed", Release{Record: Record{Number: 3, WouldRestore: 2}}, "put revision 2 back", flag},
	}
}

func ownershipCases() []guardCase {
	const flag = model.TakeOwnershipFlag
	owned := func(owner Owner) Release {
		return only(Object{Ref: ref("v1", "ConfigMap"), Change: plan.Update, Owner: &owner})
	}
	return []guardCase{
		{"nobody's object", owned(Owner{}), "no release owns it", flag},
		{"a release's object", owned(Owner{Release: "apps/other"}), "the release apps/other owns it", flag},
		{"an Application's object", owned(Owner{Application: "shop"}), "Application shop owns it", flag},
		{"another state's release", Release{Record: Record{OtherState: "team"}}, `the state named "team"`, flag},
		{"a release that Helm is writing", Release{Record: Record{OtherToolBusyFor: time.Minute}}, "another tool may still", ""},
		{"an object rendered twice", Release{Duplicates: []Duplicate{{Source: "a.yaml", OtherSource: "b.yaml"}}}, "rendered twice", ""},
	}
}

func TestEachRefusalIsLiftedByItsOwnFlagAndByNoOther(t *testing.T) {
	id := model.ID{Cluster: "prod", Namespace: "apps", Name: "db"}
	all, others := model.Scope{"prod/*/db"}, model.Scope{"test/*"}
	consents := map[string]model.Consent{
		"no flag":                 {},
		"flags for other targets": {AllowDelete: others, OverwriteDrift: others, TakeOwnership: others},
		model.AllowDeleteFlag:     {AllowDelete: all},
		model.OverwriteDriftFlag:  {OverwriteDrift: all},
		model.TakeOwnershipFlag:   {TakeOwnership: all},
	}
	for _, test := range slices.Concat(deletionCases(), indirectCases(), editCases(), ownershipCases()) {
		for given, flags := range consents {
			release := test.release
			release.Consent = ConsentFor(&model.Target{ID: id, Options: model.Options{AllowDelete: release.Consent.DeleteSome}}, flags)
			refusals := Check(release)
			if test.says == "" || given == test.flag {
				if len(refusals) > 0 {
					t.Errorf("%s, with %s: refused: %v", test.name, given, refusals)
				}
				continue
			}
			if len(refusals) != 1 || !strings.Contains(refusals[0].Reason, test.says) || refusals[0].Flag != test.flag {
				t.Errorf("%s, with %s: got %+v, want one refusal that says %q", test.name, given, refusals, test.says)
			} else if test.flag != "" && !strings.HasSuffix(refusals[0].Remedy, test.flag+"='prod/apps/db'") {
				t.Errorf("%s: the remedy %q does not end in the flag for this target", test.name, refusals[0].Remedy)
			}
		}
	}
}

func TestDeletingAnEditedObjectTakesEitherConsent(t *testing.T) {
	release := only(Object{Ref: ref("v1", "ConfigMap"), Change: plan.Delete, Edits: []diff.Edit{{Path: diff.Fields("data", "a")}}})
	for _, test := range []struct {
		consent Consent
		refused bool
	}{
		{Consent{}, true},
		{Consent{OverwriteDrift: true}, false},
		{Consent{DeleteAny: true}, false},
	} {
		release.Consent = test.consent
		if refusals := Check(release); len(refusals) > 0 != test.refused {
			t.Errorf("with %+v: got %v", test.consent, refusals)
		}
	}
}

func TestAllowDeleteEntries(t *testing.T) {
	claim := ref("v1", "PersistentVolumeClaim")
	for entry, want := range map[string]bool{
		"PersistentVolumeClaim/data":       true,
		"PersistentVolumeClaim/apps/data":  true,
		"PersistentVolumeClaim/*":          true,
		"*/apps/*":                         true,
		"PersistentVolumeClaim/other/data": false,
		"PersistentVolumeClaim/dat":        false,
		"PersistentVolume/data":            false,
	} {
		if got := (Consent{DeleteSome: []string{entry}}).MayDelete(claim); got != want {
			t.Errorf("%s: got %v", entry, got)
		}
	}
}

func TestWhatAFailureMustLeave(t *testing.T) {
	keep := object{"metadata": object{"annotations": object{model.ResourcePolicyAnnotation: " Keep"}}}
	for name, test := range map[string]struct {
		consent Consent
		kind    string
		body    object
		kept    bool
	}{
		"an ordinary object":            {Consent{}, "ConfigMap", nil, false},
		"a claim":                       {Consent{}, "PersistentVolumeClaim", nil, true},
		"a claim that may be deleted":   {Consent{DeleteAny: true}, "PersistentVolumeClaim", nil, false},
		"a kept object, despite a flag": {Consent{DeleteAny: true}, "ConfigMap", keep, true},
	} {
		if why := KeptAfterFailure(test.consent, ref("v1", test.kind), test.body, false); why != "" != test.kept {
			t.Errorf("%s: got %q", name, why)
		}
	}
}

func TestGuardsOfClustersBranchesAndSavedPlans(t *testing.T) {
	pipeline := model.Pipeline{
		DefaultBranch: "main",
		Environments:  []model.Environment{{Name: "test", Branches: []string{"*"}}, {Name: "production"}},
	}
	claim, namesake := &model.Claim{Branch: "theirs"}, &model.Target{}
	made := func(state, uid, server string) plan.Header {
		return plan.Header{State: state, Clusters: []plan.Cluster{{Name: "prod", UID: uid, Server: server}}}
	}
	for name, test := range map[string]struct {
		refusal *plan.Refusal
		says    string
	}{
		"no declared uid":             {WrongCluster(&model.Cluster{}, "a"), ""},
		"the declared uid":            {WrongCluster(&model.Cluster{UID: "a"}, "a"), ""},
		"another uid":                 {WrongCluster(&model.Cluster{UID: "a"}, "b"), "has uid a"},
		"an unknown uid":              {WrongCluster(&model.Cluster{UID: "a"}, ""), "has uid a"},
		"one name on two clusters":    {DefinedTwice([]Namesake{{Target: namesake}}), ""},
		"two names for one cluster":   {DefinedTwice([]Namesake{{Target: namesake, SameServer: true}}), "defined twice"},
		"a branch in test":            {ClosedEnvironment(pipeline, "test", "mine"), ""},
		"main in production":          {ClosedEnvironment(pipeline, "production", "main"), ""},
		"a branch in production":      {ClosedEnvironment(pipeline, "production", "mine"), "which admits main"},
		"a fresh branch":              {StaleBranch("mine", "main", "a", "a"), ""},
		"a stale branch":              {StaleBranch("mine", "main", "a", "b"), "main has changed it"},
		"no claim":                    {Claimed(model.ID{}, nil, false), ""},
		"a claim":                     {Claimed(model.ID{}, claim, false), "branch theirs"},
		"a stolen claim":              {Claimed(model.ID{}, claim, true), ""},
		"a plan for this cluster":     {SavedPlan(made("p", "a", "x"), made("p", "a", "y")), ""},
		"a plan for another state":    {SavedPlan(made("p", "a", "x"), made("", "a", "x")), `is for the state "p"`},
		"a plan for a rebuilt one":    {SavedPlan(made("p", "a", "x"), made("p", "b", "x")), "is another cluster"},
		"a plan with only an address": {SavedPlan(made("p", "", "x"), made("p", "a", "x")), ""},
		"a plan with another address": {SavedPlan(made("p", "", "x"), made("p", "a", "y")), "is another cluster"},
	} {
		if test.refusal == nil != (test.says == "") || test.refusal != nil && !strings.Contains(test.refusal.Reason, test.says) {
			t.Errorf("%s: got %v, want %q", name, test.refusal, test.says)
		}
	}
}
