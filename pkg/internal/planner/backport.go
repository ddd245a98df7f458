package planner

import (
	"context"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/keelson/keelson/pkg/internal/backport"
	"github.com/keelson/keelson/pkg/internal/charts"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/redact"
)

// Each guess costs a render, so these bound the time that a hand edit adds to a plan.
const (
	maxGuessesPerEdit    = 8
	maxGuessesPerRelease = 48
)

// bodies are a render's objects, as the server would spell them.
type bodies = map[model.Key]map[string]any

// backporter finds the values with which a release's chart renders what someone has edited by hand.
type backporter struct {
	planned
	chart Chart
	// renderValues gives nil if the chart does not render with the values.
	renderValues func(map[string]any) bodies
	baseline     func() bodies
	final        func() map[string]any
	guesses      int
}

// newBackporter returns nil if no advice is wanted, or if there is no chart to ask.
func (p planned) newBackporter(ctx context.Context) *backporter {
	chart, _ := p.Chart()
	// Whoever passes --overwrite-drift has decided against the edits.
	isWanted := p.planner.options.Display.Advice && p.earlier == nil && (!p.consent.OverwriteDrift || p.options.OverwriteDrift)
	if !isWanted || p.render == nil || chart.Locate == nil || chart.Kind != charts.HelmChart {
		return nil
	}
	b := &backporter{planned: p, chart: chart, final: sync.OnceValue(p.render.FinalValues)}
	b.renderValues = func(values map[string]any) bodies {
		input := p.render.Input
		input.Values, input.PinChance = values, true
		input.Lookup = p.masking.lookups.replay(func(_ string, secret any) any { return secret })
		render, err := p.planner.options.Engine.Render(ctx, input)
		if err != nil {
			return nil
		}
		return p.normalized(render.Objects)
	}
	b.baseline = sync.OnceValue(func() bodies { return b.renderValues(chart.Values) })
	return b
}

// proof is a guess that has rendered the edit.
type proof struct {
	backport.Guess
	otherFields int
}

// find returns the guess with the fewest side effects, or nil. An edit with no path is the deletion of the object.
func (b *backporter) find(o *Object, edit diff.Edit) (best *proof, searched bool) {
	if b.guesses >= maxGuessesPerRelease || b.baseline()[o.Ref.Key()] == nil {
		return nil, false
	}
	object := b.baseline()[o.Ref.Key()]
	keys := b.planner.options.Engine.Usage(b.chart.Chart, b.options.HelmVersion).OfTemplate(o.origin.template, b.final())
	guesses := backport.Guesses(
		backport.Edit{Ref: o.Ref, Path: edit.Path, Object: object, Rendered: edit.Path.Get(object), Live: edit.Live},
		backport.Values{Keys: keys, Given: b.chart.Values, Final: b.final()},
		maxGuessesPerEdit,
	)
	for _, guess := range guesses {
		b.guesses++
		rendered := b.renderValues(guess.Apply(b.chart.Values))
		if rendered == nil || !hasEdit(rendered[o.Ref.Key()], edit) {
			continue
		}
		others, removes := b.countOthers(o, rendered)
		if removes && edit.Live != nil { // such as a probe that is left with nothing but its timeout
			continue
		}
		if best == nil || others < best.otherFields {
			best = &proof{guess, others}
		}
		if best.otherFields == 0 {
			break
		}
	}
	return best, true
}

func hasEdit(object map[string]any, edit diff.Edit) bool {
	if len(edit.Path) == 0 || object == nil {
		return len(edit.Path) == 0 && object == nil
	}
	if edit.Live != nil && edit.Path.Get(object) == nil {
		return false
	}
	return len(diff.Changes(object, edit.Path.Set(object, edit.Live))) == 0
}

// countOthers counts the fields that a render changes, besides those that were edited and those that differ in every render.
// It also reports whether it takes any away.
func (b *backporter) countOthers(edited *Object, rendered bodies) (n int, removes bool) {
	shown := b.normalized(b.render.Objects)
	for key, before := range b.baseline() {
		isEdited := key == edited.Ref.Key()
		if rendered[key] == nil {
			if !isEdited {
				n++
				removes = true
			}
			continue
		}
		excused := diff.Changes(shown[key], before)
		for _, edit := range edited.edits {
			if isEdited && hasEdit(rendered[key], edit) {
				excused = append(excused, edit.Path)
			}
		}
		for _, path := range diff.Changes(before, rendered[key]) {
			if !slices.ContainsFunc(excused, path.Overlaps) {
				n++
				removes = removes || path.Get(rendered[key]) == nil
			}
		}
	}
	for key := range rendered {
		if b.baseline()[key] == nil {
			n++
		}
	}
	return n, removes
}

// backport returns the advice for an edit, which it is given plain and masked.
func (p objectPresenter) backport(edit, masked diff.Edit) *plan.Backport {
	// A key is made of the edit's path, so one with a hidden step cannot be told.
	if p.backporter == nil || p.Change == plan.Delete || !slices.Equal(edit.Path, masked.Path) {
		return nil
	}
	found, searched := p.backporter.find(p.Object, edit)
	if !searched {
		return nil
	}
	if found == nil {
		return &plan.Backport{}
	}
	source, maskedSource := edit.Live, masked.Live
	if len(found.From) < len(edit.Path) {
		source = found.From.Get(edit.Path.Set(p.backporter.baseline()[p.Ref.Key()], edit.Live))
		_, maskedSource = p.masker.At(p.Live, found.From, source)
	}
	// What is known of the secrets covers the stored manifest then, and the render may have more.
	isUnknown := len(found.From) < len(edit.Path) && p.backporter.chart.Secrets.present() && !p.backporter.facts.SameAsLast &&
		p.backporter.decision.KeepsStored
	secret := !found.Remove && (isUnknown || !isPublic(found.Value, source, maskedSource))
	written := p.backporter.chart.Locate(found.Key, secret)
	advice := &plan.Backport{
		Key:         p.filter.Text(written.Key),
		Value:       found.Value,
		Remove:      found.Remove,
		At:          written.At,
		OtherFields: found.otherFields,
		Caution:     written.caution(found.Remove),
	}
	if written.FromStore && !found.Remove {
		advice.At = model.Position{File: "the store that " + written.At.String() + " refers to"}
	}
	if (secret || written.Secret) && found.Value != nil {
		advice.Value = redact.Mask
	}
	return advice
}

// caution says why editing that one line would not have the effect that the render has shown.
func (w Written) caution(removes bool) string {
	switch {
	case len(w.AlsoAt) > 0 && (removes || w.Moves):
		return "also remove it from " + strings.Join(w.AlsoAt, ", ")
	case w.FromStore && !removes:
		return "leave the reference as it is"
	case w.Anchored:
		return "other keys may share that line through a YAML anchor, so give this key a value of its own"
	case w.Computed:
		return "a template computes that line, perhaps for other clusters too, so change what it reads"
	default:
		return ""
	}
}

// isPublic reports whether the drift shows a value that was taken from the live one.
func isPublic(value, live, maskedLive any) bool {
	if value == nil || reflect.DeepEqual(live, maskedLive) {
		return true
	}
	// A line of a file may be public although another is not.
	text, isText := live.(string)
	maskedText, _ := maskedLive.(string)
	piece, isScalar := backport.Spell(value)
	return isText && isScalar && strings.Count(text, piece) > 0 && strings.Count(text, piece) == strings.Count(maskedText, piece)
}
