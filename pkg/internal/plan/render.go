package plan

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
)

// render renders the next revision, unless that has been done for the same APIs.
func (b *builder) render(ctx context.Context, apis *cluster.APIs) {
	names := apis.Names()
	if len(b.errs) > 0 || b.Input.Remove != "" || b.rendered != nil && slices.Equal(names, b.renderedFor) {
		return
	}
	b.apis, b.renderedFor = apis, names
	input := helm.Input{
		ID: b.id, Chart: b.Input.Chart, Values: b.Input.Values, Shape: b.Input.Shape, SkipSchema: b.options.SkipSchemaValidation,
		Capabilities: helm.Capabilities{KubeVersion: apis.Version, Minor: apis.Minor, APIVersions: names},
		Revision:     b.History.Last().Number + 1, Install: b.FirstInstall, Lookup: b.lookup(ctx),
	}
	if b.rendered, b.renderErr = b.Planner.options.Engine.Render(ctx, input); b.renderErr == nil {
		b.ownCRDs = b.rendered.CRDs
	} else {
		b.ownCRDs, _ = b.Planner.options.Engine.CRDs(input) // renderErr tells the story
	}
}

// Render renders a target against the cluster as it is, for `template --validate`.
func (p *Planner) Render(ctx context.Context, input Input) (*helm.Rendered, error) {
	b := p.newBuilder(input)
	if err := b.load(ctx); err != nil {
		return nil, err
	}
	b.render(ctx, b.apis)
	b.render(ctx, b.apis.With(b.definitions()))
	return b.rendered, b.renderErr
}

func (b *builder) lookup(ctx context.Context) helm.Lookup {
	return func(ref model.Ref) (map[string]any, error) {
		b.lookedUp = true
		resource, known := b.apis.Resource(ref)
		switch {
		case resource.Planned || !known && !b.atTurn && (len(b.Input.Needs) > 0 || b.Target.Stage > 1):
			return nil, nil // the kind is yet to come
		case resource.Namespaced && ref.Namespace == "" && ref.Name != "":
			return nil, nil // as in Helm
		case ref.Name == "":
			list, err := b.Planner.Client.List(ctx, ref, metav1.ListOptions{})
			if err != nil {
				return nil, err
			}
			for _, item := range list.Items {
				if item.Object["type"] != helm.RecordType {
					b.secrets.Add(diff.SecretValues(item.Object)...)
				}
			}
			return list.UnstructuredContent(), nil
		}
		object, err := b.Planner.Client.Get(ctx, ref)
		b.secrets.Add(diff.SecretValues(object)...)
		return object, err
	}
}

// definitions returns the CRDs that the target brings.
func (b *builder) definitions() (crds []map[string]any) {
	var objects []helm.Object
	if b.options.CRDs != model.CRDsSkip {
		objects = slices.Clone(b.ownCRDs)
	}
	if b.rendered != nil {
		objects = append(objects, allObjects(b.rendered.Manifest)...)
	}
	for _, object := range objects {
		if object.Ref.IsCRD() {
			crds = append(crds, object.Body)
		}
	}
	return crds
}

func allObjects(manifest *helm.Manifest) []helm.Object {
	objects := slices.Clone(manifest.Objects)
	for _, hook := range manifest.Hooks {
		objects = append(objects, hook.Objects...)
	}
	return objects
}
