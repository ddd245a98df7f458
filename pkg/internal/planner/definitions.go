package planner

import (
	"context"
	"sync"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/model"
)

// definitions reads a cluster's CRDs for one plan. A run plans a release up to three times, and fetches a schema again
// only if it has changed.
type definitions struct {
	client *cluster.Client
	// all lists the versions of all CRDs, once.
	all func() (map[string]string, error)
	// known has each CRD as the run last read it, by its reference.
	known *sync.Map
}

func (p *Planner) newDefinitions(ctx context.Context) definitions {
	all := sync.OnceValues(func() (map[string]string, error) { return p.client.DefinitionVersions(ctx, "") })
	return definitions{client: p.client, all: all, known: &p.knownCRDs}
}

// version returns the cluster.VersionOf a CRD, for a caller that will ask for so many.
func (d definitions) version(ctx context.Context, name string, among int) (string, error) {
	list := func() (map[string]string, error) { return d.client.DefinitionVersions(ctx, name) }
	if d.client.APIs().ListsAllDefinitions(among) {
		list = d.all
	}
	versions, err := list()
	return versions[name], err
}

// get returns nil for a CRD that does not exist.
func (d definitions) get(ctx context.Context, ref model.Ref, among int) (map[string]any, error) {
	loaded, _ := d.known.Load(ref)
	known, _ := loaded.(map[string]any)
	if known != nil || d.client.APIs().ListsAllDefinitions(among) {
		switch version, err := d.version(ctx, ref.Name, among); {
		case err != nil:
		case version == "":
			return nil, nil
		case version == cluster.VersionOf(known):
			return known, nil
		}
	}
	crd, err := d.client.Get(ctx, ref)
	d.known.Store(ref, crd)
	return crd, err
}
