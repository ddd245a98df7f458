package planner

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/twin"
)

// twinManifests are what the objects of a manifest are compared with.
type twinManifests struct {
	manifests  []twinManifest
	comparison twin.Comparison
	// pinned is the real manifest with the twins' time and random texts, if that differs from the real one.
	pinned map[slot]helm.Object
	// missing says why there are no twins. Then the one manifest, if any, was rendered without the secrets.
	missing error
	// realNames has the objects that are being compared.
	realNames map[origin]bool
	// publicName returns a name without the words that are not known to be public.
	publicName func(name string) string
}

// twinManifest finds the counterpart of an object by its name or, since that may come from a secret, by its slot.
type twinManifest struct {
	named  map[origin]map[string]any
	inSlot map[slot]helm.Object
}

func newTwinManifest(render *helm.Rendered) twinManifest {
	m := twinManifest{named: map[origin]map[string]any{}, inSlot: bySlot(render.Manifest)}
	for _, object := range slices.Concat(render.CRDs, render.AllObjects()) {
		m.named[originOf(object)] = object.Body
	}
	return m
}

// counterpart passes over the object in the same slot if that is the namesake of another real one.
func (m twinManifest) counterpart(at slot, object helm.Object, realNames map[origin]bool) map[string]any {
	sameSlot := m.inSlot[at]
	body, named := m.named[originOf(object)]
	if sameSlot.Ref != object.Ref && (named || realNames[originOf(sameSlot)]) {
		return body
	}
	return sameSlot.Body
}

func (t twinRenderer) manifests(ctx context.Context) twinManifests {
	twins := t.renderTwins(ctx)
	public := t.secrets.Hidden.Without(t.input.Values)
	out := twinManifests{comparison: twin.ComparisonFor(twins.Blank, t.filter.Holds), missing: twins.Err, publicName: t.publicNames(public)}
	for _, render := range twins.Outcomes {
		out.manifests = append(out.manifests, newTwinManifest(render))
	}
	if pinned := t.renderPinned(ctx, twins); pinned != nil {
		out.pinned = bySlot(pinned.Manifest)
	}
	if twins.Err == nil {
		return out
	}
	input := t.base(twin.Variant{})
	input.Values = public
	if t.secrets.InShape {
		input.Shape = model.Shape{Namespace: input.Shape.Namespace, DeclaredNamespace: input.Shape.DeclaredNamespace}
	}
	if render, err := t.render(ctx, input); err == nil { // if not, nothing is known to be public
		out.manifests = []twinManifest{newTwinManifest(render)}
	}
	return out
}

// publicNames knows the words of the release's name, of its chart and of its public values.
func (t twinRenderer) publicNames(publicValues map[string]any) func(string) string {
	words := sync.OnceValue(func() twin.Words {
		words := maps.Clone(t.words())
		words.Add(fmt.Sprintln(t.input.ID, publicValues))
		return words
	})
	return func(name string) string {
		if name == t.input.ID.Name || name == t.input.ID.Namespace {
			return name
		}
		return words().Known(t.filter.Field(name))
	}
}

// comparedForm is the form of an object to which its hidden places refer. Revisions store those places, so no field of it may move.
func comparedForm(body map[string]any) map[string]any {
	return diff.WithoutSecretData(diff.WithBlanks(diff.Normalize(body), body))
}

// places returns what is hidden in an object.
func (t twinManifests) places(at slot, object helm.Object) *twin.Places {
	// What differs from the pinned object is only random, so their secrets are in the same places.
	if pinned, ok := t.pinned[at]; ok && twin.Congruent(comparedForm(pinned.Body), comparedForm(object.Body)) {
		object = pinned
	}
	var counterparts []any
	same := t.comparison.Suspect == nil
	for _, body := range t.counterparts(at, object) {
		// Its other nulls stay, and show that their keys are public.
		counterparts = append(counterparts, diff.WithoutSecretData(diff.WithBlanks(body, body)))
		same = same && reflect.DeepEqual(body, object.Body)
	}
	switch {
	case len(counterparts) == 0:
		return twin.Comparison{}.Compare(comparedForm(object.Body), []any{t.outline(object)})
	case same:
		return nil
	default:
		return t.comparison.Compare(comparedForm(object.Body), counterparts)
	}
}

// counterparts returns an object as each twin has it, or nil if any lacks it.
func (t twinManifests) counterparts(at slot, object helm.Object) (bodies []map[string]any) {
	for _, manifest := range t.manifests {
		body := manifest.counterpart(at, object, t.realNames)
		if body == nil {
			return nil
		}
		bodies = append(bodies, body)
	}
	return bodies
}

// outline stands in for the twin of an object that has none. It has the kind, the public words of the
// name, and the keys that most objects have.
func (t twinManifests) outline(object helm.Object) map[string]any {
	return map[string]any{
		"apiVersion": object.Ref.APIVersion,
		"kind":       object.Ref.Kind,
		"metadata": map[string]any{
			"name":        t.publicName(object.Ref.Name),
			"namespace":   t.publicName(object.Ref.Namespace),
			"labels":      nil,
			"annotations": nil,
		},
		"spec": nil,
		"data": nil,
		"type": nil,
	}
}
