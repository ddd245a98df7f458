package planner

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/guard"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// The way back from a failed revision takes back all that it can. An object that cannot go back is left out and named.

// orLeave makes the failure to plan an object no error, in a request that undoes a revision.
func (s *scope) orLeave(planObject func(*Object) error) func(*Object) error {
	return func(o *Object) error {
		err := planObject(o)
		if err == nil || s.Undoes == nil {
			return err
		}
		o.leave(err.Error())
		return nil
	}
}

// leaveOthersValues keeps a way back from resetting what no revision has written. Suppose that someone rotates a password, and a
// chart reads it with lookup: the next revision records it, and the one before has the password that no longer works.
func (w *writePlanner) leaveOthersValues(o *Object, past pastObject) {
	if !w.GoesBack() || w.consent.OverwriteDrift {
		return
	}
	paths := slices.Clone(w.adopted[o.Ref.Key()])
	if o.Ref.Is("", "Secret") && past.latest != nil {
		data, _ := o.Live["data"].(map[string]any)
		for _, key := range slices.Sorted(maps.Keys(data)) {
			path := diff.Fields("data", key)
			if path.Get(past.latest.Body) == data[key] && len(diff.Managers(o.Live, path)) > 0 && !slices.ContainsFunc(paths, path.Under) {
				paths = append(paths, path)
			}
		}
	}
	for _, path := range paths {
		if !reflect.DeepEqual(path.Get(o.Body), path.Get(o.Live)) {
			o.merge.Leave = append(o.merge.Leave, path)
			w.findings.note("%s: %s stays as someone has edited it", o.Ref, path)
		}
	}
}

// keepSecretsWithData leaves the Secrets that a way back or a rename would delete, while the release's volumes stay. A database
// may have taken its password from one, and the next try would generate another. It returns why they stay, or "".
func (s *scope) keepSecretsWithData(objects []*Object) string {
	for _, o := range objects {
		holdsData := o.Ref.Is("", claimKind) || o.Ref.Is("apps", "StatefulSet") || s.protects(o.Ref)
		if holdsData && guard.KeptAfterFailure(s.consent, o.Ref, o.Body, s.protects(o.Ref)) != "" && !s.consent.DeleteAny {
			return fmt.Sprintf("%s stays, and its data may depend on it", o.Ref)
		}
	}
	return ""
}

func (o *Object) leave(why string) {
	o.Change = ""
	o.leftBecause = why
}

// leaveRefused leaves out the objects that a guard has refused, and returns the other refusals.
func (p planned) leaveRefused(refusals []plan.Refusal) []plan.Refusal {
	for _, o := range slices.Concat(p.contents.Manifest, p.contents.Deletes) {
		isAbout := func(r plan.Refusal) bool { return r.Object == o.Ref.String() }
		if i := slices.IndexFunc(refusals, isAbout); i >= 0 {
			o.leave(refusals[i].Reason)
			refusals = slices.DeleteFunc(refusals, isAbout)
		}
		for _, edit := range o.edits {
			if !o.overwrites(edit) && !edit.Added {
				p.findings.note("%s: %s stays as someone has edited it", o.Ref, edit.Path)
			}
		}
	}
	return refusals
}

// IsLeft reports whether the way back leaves the object as it is.
func (o *Object) IsLeft() bool { return o.leftBecause != "" }

// Left names each such object, with the reason.
func (c Contents) Left() (lines []string) {
	for _, o := range slices.Concat(c.Manifest, c.Deletes) {
		if o.IsLeft() {
			lines = append(lines, fmt.Sprintf("%s stays as it is: %s", o.Ref, o.leftBecause))
		}
	}
	return lines
}
