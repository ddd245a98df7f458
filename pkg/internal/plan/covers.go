package plan

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/model"
)

// Difference is something that a fresh plan would do, and that an approved one did not show.
type Difference struct {
	Target model.ID
	Text   string
	// Object is set when the difference is about one of the fresh step's objects.
	Object *Object
}

// Covers returns what keeps a saved plan from covering a fresh one, which is nothing if the fresh
// plan does the same or less.
func Covers(approved, fresh *Plan) (differences []Difference) {
	shown := approved.StepsByID()
	for _, step := range fresh.Steps {
		id := step.Target.ID
		found := CoversSavedStep(shown[id], step)
		if len(found) > 0 && shown[id] == nil && !approved.hasCluster(id.Cluster) {
			found = []Difference{{Target: id, Text: "the plan has no cluster or context of the name " + id.Cluster}}
		}
		differences = append(differences, found...)
	}
	return differences
}

func (p *Plan) hasCluster(name string) bool {
	return slices.ContainsFunc(p.Clusters, func(c Cluster) bool { return c.Name == name }) ||
		slices.ContainsFunc(p.Steps, func(s *Step) bool { return s.Target.ID.Cluster == name })
}

// CoversSavedStep is Covers for one target. It adds to CoversStep what may happen in the time
// between two runs. The saved step is nil if the plan had none.
func CoversSavedStep(saved, fresh *Step) []Difference {
	if saved == nil {
		return CoversStep(&Step{Target: fresh.Target, Action: None}, fresh)
	}
	approved := *saved
	// No fingerprint stands for what a post-renderer does, so only its result can be compared.
	approved.Provisional = saved.Provisional && !fresh.PostRendered
	differences := CoversStep(&approved, fresh)
	newest := fresh.Fingerprint.BaseRevision
	if len(differences) == 0 && fresh.Action == Uninstall && !fresh.Blocked() && newest > saved.Fingerprint.BaseRevision {
		text := fmt.Sprintf("it would uninstall revision %d, which was made after the plan", newest)
		return []Difference{{Target: fresh.Target.ID, Text: text}}
	}
	return differences
}

// CoversStep returns what a fresh step would do beyond one that was shown.
func CoversStep(approved, fresh *Step) []Difference {
	whole := func(text string) []Difference { return []Difference{{Target: fresh.Target.ID, Text: text}} }
	if text := newObstacle(approved, fresh); text != "" {
		return whole(text)
	}
	if !fresh.NeedsLease() || fresh.Blocked() {
		return nil
	}
	if text := incomparable(approved, fresh); text != "" {
		return whole(text)
	}
	lenient := isLenient(approved, fresh)
	var differences []Difference
	for _, o := range UnapprovedChanges(approved, fresh) {
		if text := describe(o, approved.counterpart(o), lenient); text != "" {
			differences = append(differences, Difference{Target: fresh.Target.ID, Text: text, Object: &o})
		}
	}
	if text := otherAction(approved, fresh, lenient); text != "" && len(differences) == 0 {
		return whole(text)
	}
	return differences
}

// newObstacle finds an error or a refusal that the reviewer did not see. With one, the run would
// stop on some clusters and go on with others, which is not the run that was approved.
func newObstacle(approved, fresh *Step) string {
	switch {
	case !fresh.Blocked() || approved.Blocked():
		return ""
	case fresh.Error != "":
		return "it cannot be planned now: " + fresh.Error
	default:
		return "it is refused now: " + fresh.Refusals[0].String()
	}
}

// incomparable says why the objects of two steps cannot be compared, if they cannot.
func incomparable(approved, fresh *Step) string {
	was, now := approved.Fingerprint, fresh.Fingerprint
	switch {
	case fresh.StealsClaim && (!approved.StealsClaim || approved.Claim == nil || approved.Claim.Branch != fresh.Claim.Branch):
		return "it would now override the claim of " + fresh.Claim.Holder() + ", which was not shown"
	case !fresh.Writes():
		return ""
	case approved.Blocked():
		return "the plan showed it as refused or as an error, and now it would be written"
	case !approved.Writes() && was.KeyCheck == "":
		return fmt.Sprintf("it would now %s the release, which was not shown", fresh.Action)
	case was.KeyCheck == "":
		return "the plan was made with nothing that could key its fingerprints, so a changed hidden value would go unnoticed"
	case was.KeyCheck != now.KeyCheck:
		return "it cannot be compared with the plan, because " + was.KeySource.lost()
	case len(was.Unstable) > 0 && was.Inputs != now.Inputs:
		return "its chart, values or settings have changed, and its unstable fields could hide what that does"
	default:
		return ""
	}
}

func (k KeySource) lost() string {
	const files = "its SOPS files are not those that the plan was made with"
	switch {
	case k.Revision > 0:
		return fmt.Sprintf("%s, or the record of revision %d is gone", files, k.Revision)
	case k.Namespace != "":
		return fmt.Sprintf("%s, or these credentials cannot get the namespace %s", files, k.Namespace)
	default:
		return files
	}
}

// isLenient reports whether a step may do more than was shown. Being provisional excuses what
// follows from the run's own changes, but not from other inputs or from someone else's revision.
func isLenient(approved, fresh *Step) bool {
	was, now := approved.Fingerprint, fresh.Fingerprint
	return approved.Provisional && was.Inputs == now.Inputs && was.BaseRevision == now.BaseRevision
}

// otherAction compares what happens to the release as a whole.
func otherAction(approved, fresh *Step, lenient bool) string {
	const changed = "the release has changed since the plan was shown: "
	// An install that failed halfway is finished by an upgrade.
	resumes := approved.Action == Install && fresh.Action == Upgrade
	switch {
	case lenient && fresh.Action != Uninstall:
		return ""
	case fresh.Adopt && !approved.Adopt && !approved.Writes():
		return changed + "it would now be adopted"
	case !fresh.Writes():
		return ""
	case fresh.Action != approved.Action && !resumes:
		return changed + fmt.Sprintf("the action is now %s (%s)", fresh.Action, fresh.Reason)
	case fresh.Chart != approved.Chart || fresh.To != approved.To:
		return changed + fmt.Sprintf("the chart is now %s %s", fresh.Chart, fresh.To)
	case fresh.CreateNamespace && !approved.CreateNamespace:
		return changed + "its namespace would now be created"
	default:
		return ""
	}
}

// UnapprovedChanges returns the writes of a fresh step that an approved one did not show.
func UnapprovedChanges(approved, fresh *Step) (extra []Object) {
	shown := map[string][]Object{}
	for _, o := range approved.Objects {
		shown[o.Fingerprint.Identity] = append(shown[o.Fingerprint.Identity], o)
	}
	for _, o := range fresh.Objects {
		onlyUnstable := o.Change == Update && len(o.Fingerprint.Fields)+len(o.Fingerprint.Losses) == 0
		writes := o.Change != Drifted && o.Hook != TestHook
		if writes && !onlyUnstable && !slices.ContainsFunc(shown[o.Fingerprint.Identity], o.within) {
			extra = append(extra, o)
		}
	}
	return extra
}

// within reports whether a write does no more than one that was shown for the same object.
func (o Object) within(shown Object) bool {
	was, now := shown.Fingerprint, o.Fingerprint
	switch {
	case o.Hook != shown.Hook || !subset(now.Losses, was.Losses):
		return false
	case o.Change != Create && o.Ref.Namespace != shown.Ref.Namespace:
		return false // a new object's namespace is a guess while its kind is unknown, and Content has what the chart says
	case o.Change == Delete:
		return shown.Change == Delete || now.Leftover && shown.Change == Create
	case now.Content != was.Content:
		return false
	case o.Change == Create:
		return shown.Change == Create || shown.Change == Replace
	case shown.Change == Create:
		return o.Change == Update && was.Contested
	default:
		return o.Change == shown.Change && subset(now.Fields, was.Fields)
	}
}

func subset(some, all []string) bool {
	known := make(map[string]bool, len(all))
	for _, item := range all {
		known[item] = true
	}
	return !slices.ContainsFunc(some, func(item string) bool { return !known[item] })
}

// counterpart returns what the step shows for the same object, or the zero value.
func (s *Step) counterpart(o Object) Object {
	for _, shown := range s.Objects {
		if shown.Fingerprint.Identity == o.Fingerprint.Identity && shown.Hook == o.Hook && shown.Change != Drifted {
			return shown
		}
	}
	return Object{}
}

// describe words an unapproved change. It returns "" for one that a lenient step may make.
func describe(o, shown Object, lenient bool) string {
	const changed = " has changed since the plan was shown: "
	switch {
	case o.Change == Delete || o.Change == Replace && shown.Change != Replace:
		return fmt.Sprintf("it would now %s %s, which was not shown", o.Change, o.Ref)
	case !subset(o.Fingerprint.Losses, shown.Fingerprint.Losses):
		return o.Ref.String() + changed + "writing it would override someone else's edit or ownership"
	case lenient:
		return ""
	case o.Change != shown.Change:
		return o.Ref.String() + changed + fmt.Sprintf("it would now be %sd", o.Change)
	case o.Fingerprint.Content != shown.Fingerprint.Content:
		return o.Ref.String() + changed + "the state renders it differently" + visibleDifference(o, shown)
	default:
		return o.Ref.String() + changed + "the cluster has other values in the fields that are written" + visibleDifference(o, shown)
	}
}

// maxNamed is how many things one message names.
const maxNamed = 3

// visibleDifference names the fields whose masked values differ between two plans of an object.
func visibleDifference(o, shown Object) string {
	if o.After == nil || shown.After == nil {
		return ""
	}
	var paths []string
	for _, path := range diff.Changes(shown.After, o.After) {
		paths = append(paths, path.String())
	}
	for _, field := range o.Fields {
		same := func(other Field) bool {
			return other.Path == field.Path && reflect.DeepEqual(other.Before, field.Before)
		}
		if !slices.ContainsFunc(shown.Fields, same) && !slices.Contains(paths, field.Path) {
			paths = append(paths, field.Path)
		}
	}
	if len(paths) == 0 {
		return " (in a hidden value)"
	}
	return " (" + model.Few(paths, maxNamed) + ")"
}

// Dropped returns the targets that an approved plan would write and that a fresh plan leaves alone
// because their inputs have changed. Doing less is covered, but the user should hear of it.
func Dropped(approved, fresh *Plan) (targets []model.ID) {
	shown := approved.StepsByID()
	for _, step := range fresh.Steps {
		was := shown[step.Target.ID]
		if was == nil || !was.Writes() || step.Writes() || step.Blocked() {
			continue
		}
		if was.Fingerprint.KeyCheck == step.Fingerprint.KeyCheck && was.Fingerprint.Inputs != step.Fingerprint.Inputs {
			targets = append(targets, step.Target.ID)
		}
	}
	return targets
}

// SameCluster reports whether two identities are of one API server. A UID decides where both have
// one, since a cluster can have several addresses.
func SameCluster(a, b Cluster) bool {
	if a.UID != "" && b.UID != "" {
		return a.UID == b.UID
	}
	return a.Server == b.Server
}
