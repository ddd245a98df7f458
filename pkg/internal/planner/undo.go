package planner

import (
	"fmt"
	"slices"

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

// keepSecretsWithData leaves a failed revision's new Secrets while its new volumes stay. A database may have taken
// its password from one, and the next try would generate another. It returns why they stay, or "".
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
