package planner

import (
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// shownTests returns the test hooks of the revision that the plan stores, if they were asked for.
// They are only shown, and never written.
func (p planned) shownTests() (tests []*Object) {
	if !p.planner.options.Display.Tests || p.record == nil {
		return nil
	}
	previous := p.previousHooks()
	for _, hook := range p.record.HooksFor(helm.Test().Pre) {
		for _, object := range hook.Objects {
			o := p.unownedObject(object, p.id.Namespace)
			o.Change = plan.Create
			o.hook = plan.TestHook
			o.previousHook = previous[o.Ref.Key()]
			tests = append(tests, o)
		}
	}
	return tests
}
