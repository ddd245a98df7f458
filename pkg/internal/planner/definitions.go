package planner

import (
	"context"
	"sync"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/model"
)

// definitions reads a cluster's CRDs. A run plans a release up to three times, and fetches the schemas again only if they
// have changed.
type definitions struct {
	client *cluster.Client
	// all lists the versions of all CRDs once for the targets that are planned together.
	all func() (map[string]string, error)
	// known has each CRD as it was last read, by its reference.
	known sync.Map
}

// lookAgain starts a plan of several targets.
func (d *definitions) lookAgain(ctx context.Context) {
	d.all = sync.OnceValues(func() (map[string]string, error) { return d.client.DefinitionVersions(ctx, "") })
}

// version returns the cluster.VersionOf a CRD, for a caller that will ask for so many.
func (d *definitions) version(ctx context.Context, name string, among int) (string, error) {
	list := func() (map[string]string, error) { return d.client.DefinitionVersions(ctx, name) }
	if d.client.APIs().ListsAllDefinitions(among) {
		list = d.all
	}
	versions, err := list()
	return versions[name], err
}

// get reads any object, or returns nil if it does not exist.
func (d *definitions) get(ctx context.Context, ref model.Ref) (map[string]any, error) {
	if known, ok := d.known.Load(ref); ok {
		crd := known.(map[string]any)
		if version, err := d.version(ctx, ref.Name, 1); err == nil && version == cluster.VersionOf(crd) {
			return crd, nil
		}
	}
	object, err := d.client.Get(ctx, ref)
	if ref.IsCRD() && object != nil {
		d.known.Store(ref, object)
	}
	return object, err
}
