package plan

import (
	"slices"
	"strings"
	"testing"

	"github.com/keelson/keelson/pkg/internal/model"
)

// approvedStep updates two fields of a Deployment, creates a Service and deletes a ConfigMap.
func approvedStep() *Step {
	object := func(kind string, change Change, fields ...string) Object {
		return Object{
			Ref:         model.Ref{Kind: kind, Namespace: "web", Name: "web"},
			Change:      change,
			Fingerprint: ObjectFingerprint{Identity: kind, Content: "content", Fields: fields},
		}
	}
	s := step("prod/x/web", Upgrade)
	s.Fingerprint = StepFingerprint{KeyCheck: "key", Inputs: "inputs", BaseRevision: 1}
	s.Objects = []Object{object("Deployment", Update, "image", "replicas"), object("Service", Create), object("ConfigMap", Delete)}
	return s
}

type coversCase struct {
	name string
	// change edits two copies of approvedStep.
	change func(approved, fresh *Step)
	// says is empty if the fresh step is covered.
	says string
}

func objectCases() []coversCase {
	return []coversCase{
		{"the same plan", func(_, _ *Step) {}, ""},
		{"fewer objects", func(_, f *Step) { f.Objects = f.Objects[1:] }, ""},
		{"fewer fields", func(_, f *Step) { f.Objects[0].Fingerprint.Fields = []string{"image"} }, ""},
		{"new drift that is left alone", func(_, f *Step) { f.Objects = append(f.Objects, Object{Change: Drifted}) }, ""},
		{"only unstable fields", func(a, f *Step) { a.Objects, f.Objects[0].Fingerprint.Fields = a.Objects[1:], nil }, ""},
		{"another object", func(a, _ *Step) { a.Objects = a.Objects[1:] }, "Deployment web/web has changed"},
		{"another rendering", func(_, f *Step) { f.Objects[1].Fingerprint.Content = "other" }, "the state renders it differently"},
		{"another live value", func(_, f *Step) { f.Objects[0].Fingerprint.Fields[1] = "edited" }, "the cluster has other values"},
		{"a hand edit to overwrite", func(_, f *Step) { f.Objects[0].Fingerprint.Losses = []string{"edit"} }, "someone else's edit"},
		{"a deletion", func(_, f *Step) { f.Objects[0].Change = Delete }, "would now delete Deployment"},
		{"a deletion in another namespace", func(_, f *Step) { f.Objects[2].Ref.Namespace = "db" }, "would now delete ConfigMap db/web"},
		{"a replace", func(_, f *Step) { f.Objects[0].Change = Replace }, "would now replace Deployment"},
		{"the second half of a replace", func(a, f *Step) { a.Objects[0].Change, f.Objects[0].Change = Replace, Create }, ""},
		{"an object that became a hook", func(_, f *Step) { f.Objects[1].Hook = "pre-upgrade" }, "Service web/web has changed"},
		{"a new object that someone else made", func(_, f *Step) { f.Objects[1] = updated(f.Objects[1]) }, "would now be updated"},
		{"one that this run may make", func(a, f *Step) {
			f.Objects[1], a.Objects[1].Fingerprint.Contested = updated(f.Objects[1]), true
		}, ""},
	}
}

func updated(o Object) Object {
	o.Change = Update
	o.Fingerprint.Fields = []string{"labels"}
	return o
}

func stepCases() []coversCase {
	provisional := func(change func(*Step)) func(approved, fresh *Step) {
		return func(approved, fresh *Step) {
			approved.Provisional = true
			fresh.Objects[0].Fingerprint.Content = "other"
			change(fresh)
		}
	}
	steal := func(s *Step, branch string) {
		s.Claiming = Claiming{Claim: &model.Claim{Branch: branch}, StealsClaim: true}
	}
	uninstall := func(revision int) func(approved, fresh *Step) {
		return func(approved, fresh *Step) {
			approved.Action = Uninstall
			fresh.Action = Uninstall
			fresh.Fingerprint.BaseRevision = revision
		}
	}
	unstable := func(approved, fresh *Step) {
		approved.Fingerprint.Unstable = []UnstableField{{}}
		fresh.Fingerprint.Inputs = "other"
	}
	return []coversCase{
		{"nothing left to do", func(_, f *Step) { f.Action, f.Objects = None, nil }, ""},
		{"the rest of an install", func(a, _ *Step) { a.Action = Install }, ""},
		{"a write where none was shown", func(a, f *Step) { a.Action, a.Objects, f.Objects = None, nil, nil }, "the action is now upgrade"},
		{"an adoption", func(a, f *Step) { a.Action, f.Action, f.Objects, f.Adopt = None, None, nil, true }, "would now be adopted"},
		{"another version", func(_, f *Step) { f.To = "2.0.0" }, "the chart is now"},
		{"a new namespace", func(_, f *Step) { f.CreateNamespace = true }, "its namespace would now be created"},
		{"a new refusal", func(_, f *Step) { f.Refusals = []Refusal{{Reason: "edited"}} }, "it is refused now: edited"},
		{"a new error", func(_, f *Step) { f.Error = "no route" }, "cannot be planned now: no route"},
		{"a refusal that is gone", func(a, _ *Step) { a.Refusals = []Refusal{{}} }, "showed it as refused"},
		{"a refusal that was shown", func(a, f *Step) { a.Refusals, f.Refusals = []Refusal{{}}, []Refusal{{}} }, ""},
		{"another key", func(_, f *Step) { f.Fingerprint.KeyCheck = "other" }, "cannot be compared"},
		{"no key", func(a, f *Step) { a.Fingerprint.KeyCheck, f.Fingerprint.KeyCheck = "", "" }, "would go unnoticed"},
		{"other inputs with the same effect", func(_, f *Step) { f.Fingerprint.Inputs = "other" }, ""},
		{"other inputs behind unstable fields", unstable, "its unstable fields could hide"},
		{"the claim that was shown", func(a, f *Step) { steal(a, "one"); steal(f, "one") }, ""},
		{"another branch's claim", func(a, f *Step) { steal(a, "one"); steal(f, "two") }, "override the claim of branch two"},
		{"provisional, with the same inputs", provisional(func(*Step) {}), ""},
		{"provisional, with other inputs", provisional(func(f *Step) { f.Fingerprint.Inputs = "other" }), "renders it differently"},
		{"provisional, after another's revision", provisional(func(f *Step) { f.Fingerprint.BaseRevision++ }), "renders it differently"},
		{"provisional, with a deletion", provisional(func(f *Step) { f.Objects[1].Change = Delete }), "would now delete Service"},
		{"provisional, with an edit", provisional(func(f *Step) { f.Objects[0].Fingerprint.Losses = []string{"edit"} }), "else's edit"},
		{"provisional, with a post-renderer", provisional(func(f *Step) { f.PostRendered = true }), "renders it differently"},
		{"the uninstall that was shown", uninstall(1), ""},
		{"an uninstall of a later revision", uninstall(2), "would uninstall revision 2"},
		{"a cluster that the plan lacks", func(a, _ *Step) { a.Target.ID.Cluster = "other" }, "no cluster or context of the name"},
		{"a target that the plan lacks", func(a, _ *Step) { a.Target.ID.Name = "other" }, "would now upgrade the release"},
	}
}

func TestCovers(t *testing.T) {
	for _, test := range slices.Concat(objectCases(), stepCases()) {
		approved, fresh := approvedStep(), approvedStep()
		test.change(approved, fresh)
		differences := Covers(&Plan{Steps: []*Step{approved}}, &Plan{Steps: []*Step{fresh}})
		switch {
		case test.says == "" && len(differences) == 0:
		case test.says != "" && len(differences) == 1 && strings.Contains(differences[0].Text, test.says):
		default:
			t.Errorf("%s: got %+v, want %q", test.name, differences, test.says)
		}
	}
}

func TestAChangeThatTheStateHasTakenBackIsReported(t *testing.T) {
	for inputs, want := range map[string]int{"inputs": 0, "other": 1} {
		fresh := approvedStep()
		fresh.Action = None
		fresh.Fingerprint.Inputs = inputs
		if got := Dropped(&Plan{Steps: []*Step{approvedStep()}}, &Plan{Steps: []*Step{fresh}}); len(got) != want {
			t.Errorf("with the inputs %q: got %v", inputs, got)
		}
	}
}
