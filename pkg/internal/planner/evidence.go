package planner

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
	"github.com/keelson/keelson/pkg/internal/twin"
)

// knownManifest is a manifest whose hidden places are known.
type knownManifest struct {
	objects []helm.Object
	// hidden has the places of each object that has any, by its index.
	hidden map[int]*twin.Places
	// noTwin says why most of it is hidden, if it is.
	noTwin error
	// alone has the objects that the twins lack.
	alone []model.Ref
}

func (t twinManifests) compare(manifest *helm.Manifest, crds []helm.Object) knownManifest {
	known := knownManifest{hidden: map[int]*twin.Places{}, noTwin: t.missing}
	t.realNames = map[origin]bool{}
	for _, object := range manifest.AllObjects() {
		t.realNames[originOf(object)] = true
	}
	add := func(at slot, object helm.Object) {
		if places := t.places(at, object); places != nil {
			known.hidden[len(known.objects)] = places
		}
		if t.missing == nil && t.counterparts(at, object) == nil {
			known.alone = append(known.alone, object.Ref)
		}
		known.objects = append(known.objects, object)
	}
	for at, object := range slots(manifest) {
		add(at, object)
	}
	for _, object := range crds {
		add("", object)
	}
	return known
}

// texts returns what is hidden.
func (k knownManifest) texts() (texts []string) {
	for i, object := range k.objects {
		if places := k.hidden[i]; places != nil {
			texts = append(texts, places.Texts(comparedForm(object.Body))...)
		}
	}
	if k.noTwin != nil {
		// Objects name each other, and the filter must not take from messages the kinds and names that the plan shows.
		texts = slices.DeleteFunc(texts, func(text string) bool {
			return slices.ContainsFunc(k.objects, func(o helm.Object) bool { return text == o.Ref.Kind || text == o.Ref.Name })
		})
	}
	return append(texts, k.names()...)
}

// names returns the names and namespaces of objects that are hidden, whole or in part.
func (k knownManifest) names() (names []string) {
	for i, object := range k.objects {
		if k.hidden[i].Touches("metadata", "name") {
			names = append(names, object.Ref.Name)
		}
		if k.hidden[i].Touches("metadata", "namespace") {
			names = append(names, object.Ref.Namespace)
		}
	}
	return names
}

// HiddenTexts returns the texts in the places that a revision has recorded as hidden.
func HiddenTexts(record *helm.Record) []string {
	if !record.Hidden.Known() {
		return nil
	}
	return knownManifest{objects: record.AllObjects(), hidden: record.Hidden.Objects}.texts()
}

// evidence is what is known about the secrets in the objects of one plan.
type evidence struct {
	// versions is empty if the release has no secrets, and never had any.
	versions map[model.Key]twin.Evidence
	// marked is the list of hidden places for the revision that the plan writes or adopts.
	marked *helm.Hidden
	// warnings say why more is hidden than the secrets. They quote only twins, so they need no filter.
	warnings []string
}

// hideNames tells the run's filter of names that depend on a secret, before any request that is logged has one.
func (s *site) hideNames(ctx context.Context) {
	if !s.hasHadSecrets() {
		return
	}
	if s.render != nil && (s.facts.Held || !s.forecast().KeepsStored) {
		s.masking.runFilter.Add(s.knownRender(ctx, s.render.Manifest, s.render.CRDs).names()...)
	}
	for _, record := range s.applied {
		if record.Hidden.Known() {
			s.masking.runFilter.Add(s.knownRevision(ctx, record).names()...)
		}
	}
}

// gatherEvidence finds the hidden places of the render and of the revisions, and tells the filter what they hide.
func (p planned) gatherEvidence(ctx context.Context) evidence {
	found := evidence{versions: map[model.Key]twin.Evidence{}}
	if !p.hasHadSecrets() {
		return found
	}
	var texts []string
	var alone []model.Ref
	add := func(known knownManifest, manifest *helm.Manifest, what string) {
		texts = append(texts, known.texts()...)
		p.masking.runFilter.Add(known.names()...)
		for i, object := range known.objects {
			key := place(p.apis, p.id.Namespace, object.Ref).Key()
			found.versions[key] = append(found.versions[key], twin.Version{Value: comparedForm(object.Body), Hidden: known.hidden[i]})
		}
		if manifest == p.manifest(p.decision) {
			stored := maps.Clone(known.hidden)
			count := len(manifest.AllObjects())
			maps.DeleteFunc(stored, func(i int, _ *twin.Places) bool { return i >= count })
			found.marked = helm.NewHidden(stored)
		}
		if known.noTwin != nil {
			found.warnings = append(found.warnings, fmt.Sprintf("only what is known to be public is shown of %s, since the chart "+
				"does not render with stand-ins for the secrets (%v); %s", what, known.noTwin, showMore))
		}
		alone = append(alone, known.alone...)
	}
	if p.render != nil && (!p.decision.KeepsStored || slices.ContainsFunc(p.crds, (*Object).changes)) {
		add(p.knownRender(ctx, p.render.Manifest, p.render.CRDs), p.render.Manifest, "the new manifest")
	}
	for _, record := range p.recordsNewestFirst() {
		add(p.knownRevision(ctx, record), record.Manifest, fmt.Sprintf("revision %d", record.Number))
	}
	// Comparisons consult the filter, so it learns last: what one manifest hides is not thereby a secret in the next.
	p.masking.filter.Add(texts...)
	if kinds := p.changingKinds(alone); len(kinds) > 0 {
		found.warnings = append(found.warnings, fmt.Sprintf("a secret decides whether some objects exist (%s), "+
			"so their contents are hidden; %s", strings.Join(kinds, ", "), showMore))
	}
	return found
}

const showMore = "move settings that are no secret to a values file, or pass --show-secrets"

// changingKinds returns the kinds of those objects that the plan creates or updates.
func (p planned) changingKinds(refs []model.Ref) (kinds []string) {
	keys := map[model.Key]bool{}
	for _, ref := range refs {
		keys[place(p.apis, p.id.Namespace, ref).Key()] = true
	}
	for _, o := range p.contents.all() {
		if keys[o.Ref.Key()] && o.changes() && o.Change != plan.Delete && !o.Ref.Is("", "Secret") {
			kinds = append(kinds, o.Ref.Kind)
		}
	}
	slices.Sort(kinds)
	return slices.Compact(kinds)
}

// hasSecrets reports whether the release has secrets of its own, or its chart has read a Secret so far.
func (s *scope) hasSecrets() bool {
	chart, _ := s.Chart()
	return chart.Secrets.present() || s.masking.lookups.sawSecret()
}

func (o observed) hasHadSecrets() bool {
	hadSecrets := func(r helm.Revision) bool { return r.Hidden != nil || len(r.SecretPaths) > 0 || o.masking.isBlindTo(r) }
	return o.hasSecrets() || slices.ContainsFunc(o.history, hadSecrets)
}

// recordsNewestFirst returns the revisions whose objects the plan may show. The one that it keeps comes first.
func (p planned) recordsNewestFirst() (records []*helm.Record) {
	all := slices.Concat([]*helm.Record{p.previous}, p.applied)
	if p.decision.KeepsStored {
		all = append(all, p.stored)
	}
	for _, record := range slices.Backward(all) {
		if record != nil && !slices.Contains(records, record) {
			records = append(records, record)
		}
	}
	return records
}

// knownRender compares a manifest with the twins of the render.
func (r rendered) knownRender(ctx context.Context, manifest *helm.Manifest, crds []helm.Object) knownManifest {
	renderer := r.twinRenderer(r.render.Input)
	if !renderer.hasSecrets() {
		return knownManifest{objects: slices.Concat(manifest.AllObjects(), crds)}
	}
	known, _ := r.masking.manifests.Do(manifest, func() (knownManifest, error) {
		return renderer.manifests(ctx).compare(manifest, crds), nil
	})
	return known
}

func (s *site) knownRevision(ctx context.Context, record *helm.Record) knownManifest {
	isRender := s.render != nil && s.facts.SameAsLast && record.Number == s.history.Last().Number
	switch {
	case record.Hidden.Known() && (!isRender || !s.facts.MarksDiffer):
		return knownManifest{objects: record.AllObjects(), hidden: record.Hidden.Objects}
	case isRender:
		return s.knownRender(ctx, record.Manifest, nil)
	}
	known, _ := s.masking.revisions.Do(record.UID(), func() (knownManifest, error) { return s.renderRevisionAgain(ctx, record), nil })
	return known
}
