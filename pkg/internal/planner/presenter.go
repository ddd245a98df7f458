package planner

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/redact"
)

// presenter makes the masked view of one release's objects.
type presenter struct {
	Display
	// namespace is the release's own.
	namespace string
	evidence  evidence
	filter    *redact.Redactor
	// shown has the objects that an earlier plan of the release showed, by their content.
	shown map[string]plan.Object
	// backporter is nil if no values are to be sought for hand edits.
	backporter *backporter
}

func newPresenter(s *scope, known evidence) presenter {
	p := presenter{
		Display:   s.planner.options.Display,
		namespace: s.id.Namespace,
		evidence:  known,
		filter:    s.masking.filter,
		shown:     map[string]plan.Object{},
	}
	if s.earlier == nil {
		return p
	}
	for _, object := range s.earlier.Objects {
		if object.Hook == "" && object.Fingerprint.Content != "" {
			p.shown[object.Fingerprint.Content] = object
		}
	}
	return p
}

// objectPresenter makes the view of one object.
type objectPresenter struct {
	presenter
	*Object
	masker diff.Masker
}

func (p presenter) object(o *Object, fingerprint plan.ObjectFingerprint) plan.Object {
	masker := diff.Masker{Ref: o.Ref, Evidence: p.evidence.versions[o.Ref.Key()], Filter: p.filter}
	view := objectPresenter{p, o, masker}
	object := plan.Object{
		Ref:         view.ref(),
		Change:      cmp.Or(o.Change, plan.Drifted),
		Hook:        o.hook,
		Note:        p.filter.Text(o.note),
		Fingerprint: fingerprint,
	}
	view.addDrift(&object)
	switch earlier := p.shown[fingerprint.Content]; {
	case isSameWrite(earlier, object): // spelling a large CRD takes a while, so it is not done again at the release's turn
		object.Hunks, object.Fields, object.After = earlier.Hunks, earlier.Fields, earlier.After
		object.LabelsOnly, object.Restarts = earlier.LabelsOnly, earlier.Restarts
	case o.Change == plan.Create:
		view.addCreation(&object)
	case o.Change == plan.Update || o.Change == plan.Replace:
		view.addUpdate(&object)
	}
	return object
}

// isSameWrite is for two objects with the same content. An update counts only for a CRD, since it shows what the server's
// dry run has made of the object, and a webhook may make something else of others by now.
func isSameWrite(earlier, now plan.Object) bool {
	return earlier.Ref == now.Ref && earlier.Change == now.Change && now.Hook == "" &&
		(now.Change == plan.Create || now.Ref.IsCRD() && slices.Equal(earlier.Fingerprint.Fields, now.Fingerprint.Fields))
}

// ref hides what a secret has put into the object's name or namespace.
func (p objectPresenter) ref() model.Ref {
	ref := p.Ref
	if p.ShowSecrets || len(p.masker.Evidence) == 0 {
		return ref
	}
	mask := func(field, text string) string {
		if text == "" {
			return ""
		}
		_, masked := p.masker.At(nil, diff.Fields("metadata", field), text)
		return redact.Untag(fmt.Sprint(masked))
	}
	ref.Name = mask("name", ref.Name)
	if ref.Namespace != p.namespace {
		ref.Namespace = mask("namespace", ref.Namespace)
	}
	return ref
}

// forLines returns the version whose lines are shown.
func (p objectPresenter) forLines(plain, masked map[string]any) map[string]any {
	if p.ShowSecrets {
		return plain
	}
	return masked
}

// forFile finishes a masked value. Files are always masked, since others read them.
func forFile(masked any) any { return plan.MapTexts(masked, redact.Untag) }

func (p objectPresenter) addCreation(object *plan.Object) {
	if !reflect.DeepEqual(p.previousHook, p.normalized) {
		before, after := p.previousHook, diff.WithoutServerFields(p.normalized)
		if before == nil {
			after = diff.WithBlanks(after, p.rendered)
		}
		object.Hunks = diff.Hunks(p.forLines(before, p.masker.Object(before)), p.forLines(after, p.masker.Object(after)), p.Context)
	}
	if p.previousHook != nil {
		object.LabelsOnly, _ = diff.LabelsOnly(diff.Changes(p.previousHook, p.normalized))
	}
	if p.Values {
		object.After, _ = forFile(p.masker.Object(diff.WithBlanks(p.Body, p.rendered))).(map[string]any)
	}
}

func (p objectPresenter) addUpdate(object *plan.Object) {
	live := diff.WithoutServerFields(p.Live)
	before, after := p.masker.Object(live), p.masker.Object(p.result)
	object.Hunks = diff.Hunks(p.forLines(live, before), p.forLines(p.result, after), p.Context)
	object.LabelsOnly, object.Restarts = diff.LabelsOnly(diff.Changes(live, p.result))
	if !p.Values {
		return
	}
	object.After, _ = forFile(after).(map[string]any)
	for _, path := range diff.Changes(before, after) {
		field := plan.Field{Path: redact.Untag(path.String()), Before: forFile(path.Get(before)), After: forFile(path.Get(after))}
		object.Fields = append(object.Fields, field)
	}
	// Hidden keys come in the order of their tags, which is another in each run.
	slices.SortStableFunc(object.Fields, func(a, b plan.Field) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(changeRank(a), changeRank(b)))
	})
}

// changeRank puts a field that goes before one that changes, and that before one that comes.
func changeRank(field plan.Field) int {
	switch {
	case field.After == nil:
		return 0
	case field.Before != nil:
		return 1
	default:
		return 2
	}
}

func (p objectPresenter) addDrift(object *plan.Object) {
	if p.deletedByHand {
		object.Drift = []plan.Drift{{Removed: true, Overwritten: p.changes(), Backport: p.backport(diff.Edit{}, diff.Edit{})}}
		return
	}
	var shown []diff.Edit
	for _, edit := range p.edits {
		masked := edit
		_, masked.Applied = p.masker.At(p.Live, edit.Path, edit.Applied)
		masked.Path, masked.Live = p.masker.At(p.Live, edit.Path, edit.Live)
		forLines := masked
		if p.ShowSecrets {
			forLines = edit
		}
		shown = append(shown, forLines)
		drift := plan.Drift{
			Path:        redact.Untag(forLines.Path.String()),
			Removed:     edit.Live == nil,
			Added:       edit.Added,
			Time:        edit.Time,
			Manager:     strings.Join(edit.Managers, ", "),
			Overwritten: p.overwrites(edit),
			Backport:    p.backport(edit, masked),
		}
		if p.Values {
			drift.Before, drift.After = forFile(masked.Applied), forFile(masked.Live)
		}
		for i, hunk := range diff.Hunks(forLines.Applied, forLines.Live, p.Context) {
			if i > 0 {
				drift.Lines = append(drift.Lines, model.Line{Op: ' ', Text: "..."})
			}
			drift.Lines = append(drift.Lines, hunk.Lines...)
		}
		object.Drift = append(object.Drift, drift)
	}
	if len(shown) > 0 && p.Change != plan.Delete {
		object.IgnoreRule = redact.Untag(diff.IgnoreRule(object.Ref, shown))
	}
}
