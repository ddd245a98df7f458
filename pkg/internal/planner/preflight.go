package planner

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/guard"
	"github.com/keelson/keelson/pkg/internal/memo"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// preflight asks the server whether it would accept each write of one release.
type preflight struct {
	*site
	// wanted has the keys of the release's objects and hooks.
	wanted           map[model.Key]bool
	createsNamespace bool
	// pendingKinds are those whose CRD this release is about to write.
	pendingKinds map[schema.GroupKind]bool
	// missingNamespaceProbes has the first answer for each kind in a namespace that is not there yet.
	missingNamespaceProbes memo.Map[model.Ref, struct{}]
}

// expectDefinitions notes the kinds of the CRDs that change among the objects.
func (p *preflight) expectDefinitions(objects []*Object) {
	for _, o := range objects {
		if o.Ref.IsCRD() && o.changes() {
			for kind := range cluster.KindsOf(o.Body) {
				p.pendingKinds[kind.GroupKind()] = true
			}
		}
	}
}

// definitionPending reports whether the object's CRD is yet to be written, so that the server
// cannot judge the object.
func (p *preflight) definitionPending(o *Object) bool {
	resource, known := p.apis.Resource(o.Ref)
	return !known || resource.Planned || p.pendingKinds[groupKind(o.Ref)]
}

// postpone leaves the check of an object to the moment when it is written.
func (p *preflight) postpone(o *Object) {
	o.Unchecked = p.validates()
	p.findings.markProvisional()
}

// checkKind accepts a kind that is served, or that this run may yet bring.
func (p *preflight) checkKind(o *Object) error {
	resource, known := p.apis.Resource(o.Ref)
	if known && !resource.Planned {
		return nil
	}
	definer, defined := p.planner.selected.definer(o.Ref, p.Request)
	served, servedOtherwise := p.apis.Served(o.Ref)
	switch {
	case known && defined && (definer == p.id || p.upcoming.targets.has(definer)):
		p.dependOn(definer)
		return nil
	case p.upcoming.prerequisites || !p.validates():
		p.findings.markProvisional()
		return nil
	case servedOtherwise:
		return fmt.Errorf("the cluster does not serve %s in %s; use a version of the chart that renders %s",
			o.Ref.Kind, o.Ref.APIVersion, served.APIVersion)
	default:
		return fmt.Errorf("the cluster does not know the kind %s in %s; "+
			"list the release that installs its CRD under needs, and select it too",
			o.Ref.Kind, o.Ref.APIVersion)
	}
}

func (p *preflight) checkCreate(ctx context.Context, o *Object) error {
	if p.definitionPending(o) {
		p.postpone(o)
		return nil
	}
	if !p.validates() {
		return nil
	}
	// The server checks permission, and then the namespace, before it looks at the object. So in a
	// namespace that is missing, one object of each kind tells all that there is to learn.
	var err error
	if p.createsNamespace && o.Ref.Namespace == p.id.Namespace {
		kind := model.Ref{APIVersion: o.Ref.APIVersion, Kind: o.Ref.Kind}
		_, err = p.missingNamespaceProbes.Do(kind, func() (struct{}, error) { return struct{}{}, p.dryCreate(ctx, o) })
	}
	if !cluster.MissingNamespace(err) {
		err = p.dryCreate(ctx, o)
	}
	if cluster.MissingNamespace(err) {
		return p.checkWithoutNamespace(ctx, o)
	}
	return p.interpret(o, err)
}

// checkWithoutNamespace is for a new object whose namespace does not exist yet.
func (p *preflight) checkWithoutNamespace(ctx context.Context, o *Object) error {
	namespace := namespaceRef(o.Ref.Namespace)
	provider, provided := p.upcoming.targets.provider(namespace.Key(), p.id)
	if !provided {
		provider, provided = p.upcoming.targets.namespaces[namespace.Name]
	}
	switch {
	case namespace.Name == p.id.Namespace || p.wanted[namespace.Key()] || p.upcoming.prerequisites:
		p.findings.markProvisional()
	case provided:
		p.dependOn(provider)
	default:
		return fmt.Errorf("the namespace %s does not exist; create it, or list the release that does under needs", namespace.Name)
	}
	// What is wrong with the object itself shows in any namespace.
	elsewhere := o.Ref
	elsewhere.Namespace = metav1.NamespaceDefault
	body := diff.Fields("metadata", "namespace").Set(o.Creation(cluster.StrictDryRun), elsewhere.Namespace)
	if _, err := p.planner.client.Create(ctx, elsewhere, body, cluster.StrictDryRun); cluster.Malformed(err) {
		return p.interpret(o, err)
	}
	return nil
}

// checkUpdate asks the server what a patch would make of the object, and sets the object's change.
// Where the server cannot be asked, the local merge stands in for its answer.
func (p *preflight) checkUpdate(ctx context.Context, o *Object, comparison *diff.Comparison) error {
	var result map[string]any
	var err error
	switch {
	case p.definitionPending(o):
		p.postpone(o)
	case p.validates():
		result, err = p.dryPatch(ctx, o, comparison.Patch(false), cluster.StrictDryRun)
	default:
		result, err = p.dryPatch(ctx, o, comparison.Patch(false), cluster.DryRun)
	}
	comparison.DropAdoptedEdits(result)
	o.immutable = cluster.ImmutableFields(err)
	if losesHeadlessness(o.Ref, o.Live, comparison.Merged) {
		o.immutable = append(o.immutable, "spec.clusterIP")
	}
	if o.immutable != nil {
		return p.checkReplace(ctx, o, comparison)
	}
	o.merged = comparison.Merged
	o.result = comparison.Merged
	if result != nil {
		o.result = diff.WithoutAllocations(diff.WithoutServerFields(result), o.Live, o.Body)
	}
	for _, path := range comparison.Unheeded(result) {
		o.unheeded = true
		p.findings.warn("%s: the server or a webhook keeps %s as it is, so that change has no effect", o.Ref, path)
	}
	if len(diff.Changes(diff.WithoutServerFields(o.Live), o.result)) > 0 {
		o.Change = plan.Update
	}
	if !p.validates() {
		return nil
	}
	return p.interpret(o, err)
}

// losesHeadlessness is for a Service that is to get an address. The server takes that patch, and keeps the None.
func losesHeadlessness(ref model.Ref, live, merged map[string]any) bool {
	address := diff.Fields("spec", "clusterIP")
	return ref.Is("", "Service") && address.Text(live) == corev1.ClusterIPNone && address.Text(merged) == "" &&
		diff.Fields("spec", "type").Text(merged) != string(corev1.ServiceTypeExternalName)
}

// checkReplace makes sure that nothing is deleted unless its successor would be accepted.
func (p *preflight) checkReplace(ctx context.Context, o *Object, comparison *diff.Comparison) error {
	o.Change = plan.Replace
	o.Body = comparison.Replacement()
	o.merged = comparison.Merged
	o.result = diff.WithoutAllocations(comparison.Merged, o.Body)
	o.note = guard.ReplaceReason(o.immutable)
	if !p.validates() {
		return nil
	}
	err := p.dryCreate(ctx, o)
	if cluster.AlreadyAllocated(err) { // by the object that is replaced
		return nil
	}
	return p.interpret(o, err)
}

func (p *preflight) checkDelete(ctx context.Context, o *Object) error {
	if !p.planner.options.NeedsWriteAccess {
		return nil
	}
	if err := p.planner.client.Delete(ctx, o.Ref, "", cluster.DryRun); cluster.Denied(err) {
		return p.interpret(o, err)
	}
	return nil
}

// checkHook counts only the hook's own faults, since its admission may depend on the hooks before it.
func (p *preflight) checkHook(ctx context.Context, o *Object) error {
	if !p.validates() || p.definitionPending(o) {
		return nil
	}
	if err := p.dryCreate(ctx, o); cluster.Malformed(err) || cluster.Denied(err) {
		return p.interpret(o, err)
	}
	return nil
}

// interpret returns an error if a failed dry run means that the real write would fail.
func (p *preflight) interpret(o *Object, err error) error {
	if err == nil {
		return nil
	}
	definer, _ := p.upcoming.targets.definer(o.Ref, p.Request)
	switch {
	case cluster.Denied(err) && p.planner.options.NeedsWriteAccess:
		return fmt.Errorf("%w; grant it, or run diff, which needs no write permission", err)
	case cluster.Denied(err):
	case p.upcoming.targets.changingKinds[groupKind(o.Ref)] && definer != p.id: // the new CRD may accept it
		p.dependOn(definer)
	case cluster.Malformed(err):
		return errors.New("the API server rejects it: " + cluster.Describe(err))
	case cluster.MissingReference(err): // to something that is written before it
	case cluster.WebhookUnavailable(err): // this very release may be the webhook's repair
		p.findings.warn("%s could not be checked in advance: %s", o.Ref, cluster.Describe(err))
	case p.upcoming.prerequisites:
		p.findings.warn("%s is rejected for now, and is checked again after the needs: %s", o.Ref, cluster.Describe(err))
	case cluster.Unanswered(err):
		return fmt.Errorf("dry run: %w", err)
	default:
		return fmt.Errorf("the API server rejects it: %s; if that is only because the rest of the release is not there yet, "+
			"set disableValidation: true", cluster.Describe(err))
	}
	return nil
}
