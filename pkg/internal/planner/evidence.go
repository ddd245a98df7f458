package planner

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/twin"
)

// knownManifest is a manifest whose hidden places are known.
type knownManifest struct {
	objects []helm.Object
	// hidden has the places of each object that has any, by its index.
	hidden map[int]*twin.Places
	// noTwin says why most of it is hidden, if it is.
	noTwin error
}

func (t twinManifests) compare(manifest *helm.Manifest, crds []helm.Object) knownManifest {
	known := knownManifest{hidden: map[int]*twin.Places{}, noTwin: t.missing}
	add := func(at slot, object helm.Object) {
		if places := t.places(at, object); places != nil {
			known.hidden[len(known.objects)] = places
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

// texts returns what is hidden, and each name that is hidden in part.
func (k knownManifest) texts() (texts []string) {
	for i, object := range k.objects {
		places := k.hidden[i]
		if places == nil {
			continue
		}
		body := diff.ForTwins(object.Body)
		texts = append(texts, places.Texts(body)...)
		metadata, _ := twin.Evidence{{Value: body, Hidden: places}}.Field("metadata")
		if name, _ := metadata.Field("name"); len(name) > 0 && name[0].Hidden != nil {
			texts = append(texts, object.Ref.Name)
		}
	}
	return texts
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
	// warnings say why more is hidden than the secrets.
	warnings []string
}

// gatherEvidence finds the hidden places of the render and of the revisions, and tells the filter what they hide.
func (p planned) gatherEvidence(ctx context.Context) evidence {
	found := evidence{versions: map[model.Key]twin.Evidence{}}
	if !p.hasHadSecrets() {
		return found
	}
	add := func(known knownManifest, manifest *helm.Manifest, what string) {
		p.masking.filter.Add(known.texts()...)
		for i, object := range known.objects {
			key := place(p.apis, p.id.Namespace, object.Ref).Key()
			found.versions[key] = append(found.versions[key], twin.Version{Value: diff.ForTwins(object.Body), Hidden: known.hidden[i]})
		}
		if manifest == p.manifest(p.decision) {
			stored := maps.Clone(known.hidden)
			count := len(manifest.AllObjects())
			maps.DeleteFunc(stored, func(i int, _ *twin.Places) bool { return i >= count })
			found.marked = helm.NewHidden(stored)
		}
		if known.noTwin != nil {
			found.warnings = append(found.warnings, fmt.Sprintf("only what is known to be public is shown of %s, since the chart "+
				"does not render with stand-ins for the secrets (%v); --show-secrets shows all of it", what, known.noTwin))
		}
	}
	if p.render != nil && (!p.decision.KeepsStored || len(p.crds) > 0) {
		add(p.knownRender(ctx, p.render.Manifest, p.render.CRDs), p.render.Manifest, "the new manifest")
	}
	for _, record := range p.recordsNewestFirst() {
		add(p.knownRevision(ctx, record), record.Manifest, fmt.Sprintf("revision %d", record.Number))
	}
	return found
}

func (p planned) hasHadSecrets() bool {
	chart, _ := p.Chart()
	hadSecrets := func(r helm.Revision) bool { return r.Hidden != nil || len(r.SecretPaths) > 0 }
	return chart.Secrets.present() || p.masking.lookups.sawSecret() || slices.ContainsFunc(p.history, hadSecrets)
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
func (p planned) knownRender(ctx context.Context, manifest *helm.Manifest, crds []helm.Object) knownManifest {
	renderer := p.twinRenderer(p.render.Input)
	if !renderer.hasSecrets() {
		return knownManifest{objects: slices.Concat(manifest.AllObjects(), crds)}
	}
	twins, _ := p.masking.renders.Do(p.render.Manifest, func() (twinManifests, error) { return renderer.manifests(ctx), nil })
	return twins.compare(manifest, crds)
}

func (p planned) knownRevision(ctx context.Context, record *helm.Record) knownManifest {
	isRender := p.render != nil && p.facts.SameAsLast && record.Number == p.history.Last().Number
	switch {
	case record.Hidden.Known() && (!isRender || !p.facts.MarksDiffer):
		return knownManifest{objects: record.AllObjects(), hidden: record.Hidden.Objects}
	case isRender:
		return p.knownRender(ctx, record.Manifest, nil)
	}
	known, _ := p.masking.revisions.Do(record.UID(), func() (knownManifest, error) { return p.renderRevisionAgain(ctx, record), nil })
	return known
}
