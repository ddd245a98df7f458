package planner

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
)

// surroundings are the cluster as a target will find it at its turn.
type surroundings struct {
	apis *cluster.APIs
	// get reads a live object, or nil if there is none.
	get      func(context.Context, model.Ref) (map[string]any, error)
	upcoming upcoming
}

// site is a request in its surroundings. It turns a manifest's objects into those of the cluster.
type site struct {
	recordsCompared
	surroundings
}

// place gives an object the namespace that it will have.
func place(apis *cluster.APIs, namespace string, ref model.Ref) model.Ref {
	resource, known := apis.Resource(ref)
	if served, ok := apis.Served(ref); ok && !known {
		resource, known = apis.Resource(served)
	}
	ref.Namespace = cmp.Or(ref.Namespace, namespace)
	if known && !resource.Namespaced {
		ref.Namespace = ""
	}
	return ref
}

// keys returns the names that the objects have in the cluster.
func (s *site) keys(objects []helm.Object) map[model.Key]bool {
	keys := make(map[model.Key]bool, len(objects))
	for _, object := range objects {
		keys[place(s.apis, s.id.Namespace, object.Ref).Key()] = true
	}
	return keys
}

// normalized returns the objects as the server would spell them, by the names that they have in the cluster.
func (s *site) normalized(objects []helm.Object) map[model.Key]map[string]any {
	bodies := make(map[model.Key]map[string]any, len(objects))
	for _, object := range objects {
		bodies[place(s.apis, s.id.Namespace, object.Ref).Key()] = diff.Normalize(object.Body)
	}
	return bodies
}

// unownedObject places a hook or an object of crds/, which belong to no release.
func (s *site) unownedObject(object helm.Object, namespace string) *Object {
	o := &Object{
		Ref:        place(s.apis, namespace, object.Ref),
		origin:     originOf(object),
		rendered:   object.Body,
		normalized: diff.Normalize(object.Body),
	}
	var placed any
	if o.Ref.Namespace != "" {
		placed = o.Ref.Namespace
	}
	o.setBody(diff.Fields("metadata", "namespace").Set(o.normalized, placed))
	o.merge.Ignore = diff.RulesFor(slices.Concat(s.options.IgnoreDifferences, s.Ignore), o.Ref)
	o.merge.Overwrite = s.consent.OverwriteDrift
	o.merge.KeepEdits = s.Undoes != nil
	o.merge.ByHooks = func(edit diff.Edit) bool { return s.madeByHooks(o.Ref, edit) }
	return o
}

// ownedObject places an object of a release's manifest, and gives it Helm's marks of ownership.
func (s *site) ownedObject(object helm.Object, owner model.ID) *Object {
	o := s.unownedObject(object, owner.Namespace)
	o.setBody(withOwner(o.Body, owner))
	return o
}

// storedObject is ownedObject for a stored revision, whose API version may be gone by now.
func (s *site) storedObject(object helm.Object, owner model.ID) *Object {
	o := s.ownedObject(object, owner)
	if served, _ := s.apis.Served(o.Ref); served != o.Ref {
		o.Ref = served
		o.setBody(diff.Fields("apiVersion").Set(o.Body, served.APIVersion))
	}
	return o
}

func (o *Object) setBody(body map[string]any) {
	o.Body = body
	o.merge.Desired = body
}

// setBaseline says what may have been applied to the object.
func (o *Object) setBaseline(p pastObject) {
	o.merge.Applied = p.versions
	o.proven = p.proven
	o.merge.FormerBlanks, o.merge.NewBlanks = diff.ChangedBlanks(p.blanks, o.rendered)
	o.merge.HelmsBlanks = p.helmsBlanks
}

// read fetches the live object, at whichever version of its kind is served.
func (s *site) read(ctx context.Context, o *Object) error {
	ref, served, err := s.apis.Reachable(o.Ref)
	if served && o.Ref.Name != "" {
		o.Live, err = s.get(ctx, ref)
	}
	return err
}

// past has the objects of the revisions that may have been applied.
type past struct {
	byKey map[model.Key]*pastObject
	order []model.Key
}

// pastObject is one object in those revisions.
type pastObject struct {
	latest *Object
	// versions has the object as each revision had it, or nil where it had none.
	versions []map[string]any
	// proven is the version that was deployed, if any was.
	proven map[string]any
	// blanks are those of all versions, and helmsBlanks those of the versions that Keelson did not write.
	blanks, helmsBlanks []diff.Blank
	// written is set when some revision certainly wrote the object.
	written bool
	// settled is set when the object was certainly written as it is stored. Only then does its
	// absence mean that someone deleted it.
	settled bool
}

func (s *site) pastOf(records []*helm.Record, owner model.ID) past {
	p := past{byKey: map[model.Key]*pastObject{}}
	for i, record := range records {
		for _, object := range record.Objects {
			o := s.storedObject(object, owner)
			key := o.Ref.Key()
			if p.byKey[key] == nil {
				p.byKey[key] = &pastObject{versions: make([]map[string]any, len(records))}
				p.order = append(p.order, key)
			}
			p.byKey[key].latest = o
			p.byKey[key].versions[i] = o.Body
			p.byKey[key].proven = p.byKey[key].versions[0]
			blanks := diff.Blanks(o.rendered)
			p.byKey[key].blanks = append(p.byKey[key].blanks, blanks...)
			if !record.Ours {
				p.byKey[key].helmsBlanks = append(p.byKey[key].helmsBlanks, blanks...)
			}
		}
	}
	return p
}

// ownPast returns the past of the request's own release.
func (s *site) ownPast() past {
	p := s.pastOf(s.applied, s.id)
	deployed := p
	if s.deployed && s.previous != s.applied[0] {
		deployed = s.pastOf([]*helm.Record{s.previous}, s.id)
	}
	for _, object := range p.byKey {
		object.proven = deployed.of(object.latest.Ref).proven
		if !s.deployed {
			object.proven = nil
		}
		oldest, first := s.applied[0], object.versions[0]
		varies := slices.ContainsFunc(object.versions[1:], func(v map[string]any) bool { return !reflect.DeepEqual(v, first) })
		object.written = (s.deployed || oldest.Written) && first != nil
		object.settled = (oldest.Status == helm.Deployed || oldest.Written) && !varies && s.history.Last().Status != helm.Uninstalling
		if model.RunsOnce(object.latest.Ref, object.latest.Body) { // it may be gone because it failed
			object.settled = object.settled && reflect.DeepEqual(object.proven, first)
		}
	}
	return p
}

// of returns an object's past, which is empty if no revision had it.
func (p past) of(ref model.Ref) pastObject {
	if object := p.byKey[ref.Key()]; object != nil {
		return *object
	}
	return pastObject{}
}
