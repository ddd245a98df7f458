package planner

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/guard"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/memo"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// Kubernetes deletes for us: the garbage collector takes what has lost its last owner, and a StatefulSet
// may take its claims. dependentFinder finds the Secrets and claims that a release's writes would lose so.
type dependentFinder struct {
	*site
	// going has the objects that are deleted or replaced, by UID.
	going map[string]*Object
	// lists has the Secrets or the claims of a namespace, and owners each owner that was read.
	lists  memo.Map[model.Ref, []metav1.PartialObjectMetadata]
	owners memo.Map[model.Ref, map[string]any]
}

const claimKind = "PersistentVolumeClaim"

func (s *site) findDependents(ctx context.Context, objects []*Object) {
	f := &dependentFinder{site: s, going: map[string]*Object{}}
	for _, o := range objects {
		if o.goes() {
			f.going[diff.Meta(o.Live, "uid")] = o
		}
	}
	inParallel(objects, func(o *Object) error {
		switch {
		case o.Ref.IsCRD() || o.Ref.Is("", "Namespace"): // consent to these is consent to all that they hold
		case o.Ref.Is("apps", "StatefulSet") && o.goes():
			o.lossErr = f.findOwned(ctx, o)
			if o.lossErr == nil {
				o.lossErr = f.findTemplateClaims(ctx, o)
			}
		case o.goes():
			o.lossErr = f.findOwned(ctx, o)
		case o.Ref.Is("apps", "StatefulSet") && o.Change == plan.Update && guard.ScalesDownWithClaims(o.Live, o.result):
			o.lossErr = f.findTemplateClaims(ctx, o)
		}
		if o.Ref.Is("autoscaling", "HorizontalPodAutoscaler") && (o.Change == plan.Create || o.Change == plan.Update) {
			o.lossErr = f.findClaimsBeyondBound(ctx, o, objects)
		}
		for _, dependent := range o.dependents {
			if s.consent.MayDelete(dependent.Ref) {
				s.findings.warn("%s is deleted by Kubernetes with this change to %s", dependent.Ref, o.Ref)
			}
		}
		return nil
	})
}

func (o *Object) goes() bool {
	return o.Change == plan.Delete || o.Change == plan.Replace || o.rerunHook
}

func (f *dependentFinder) list(ctx context.Context, kind, namespace string) ([]metav1.PartialObjectMetadata, error) {
	ref := model.Ref{APIVersion: "v1", Kind: kind, Namespace: namespace}
	return f.lists.Do(ref, func() ([]metav1.PartialObjectMetadata, error) {
		var options metav1.ListOptions
		if kind == "Secret" {
			options.FieldSelector = "type!=" + helm.RecordType
		}
		return f.planner.client.ListMetadata(ctx, ref, options)
	})
}

// add leaves out what is on its way already.
func (f *dependentFinder) add(o *Object, kind string, item metav1.PartialObjectMetadata) {
	dependent := guard.Dependent{
		Ref:  model.Ref{APIVersion: "v1", Kind: kind, Namespace: item.Namespace, Name: item.Name},
		Kept: guard.IsKeepPolicy(item.Annotations[model.ResourcePolicyAnnotation]),
	}
	// What a failed revision's own new objects have made, the way back may take.
	isOfThisRun := f.Undoes != nil && o.Change == plan.Delete && kind == "Secret" && !dependent.Kept
	if item.DeletionTimestamp == nil && f.going[string(item.UID)] == nil && !isOfThisRun && !slices.Contains(o.dependents, dependent) {
		o.dependents = append(o.dependents, dependent)
	}
}

func (f *dependentFinder) findOwned(ctx context.Context, o *Object) error {
	// Operators make their kinds own data, directly or not. Of Kubernetes' own, only a StatefulSet does so by itself.
	likelyOwner := !diff.IsBuiltIn(o.Live) || o.Ref.Is("apps", "StatefulSet")
	for _, kind := range []string{"Secret", claimKind} {
		items, err := f.list(ctx, kind, o.Ref.Namespace)
		if cluster.Denied(err) && !likelyOwner {
			f.findings.warn("these credentials cannot list %ss, so it is not known whether a deleted object owns one", kind)
			continue
		}
		if err != nil {
			return fmt.Errorf("list the %ss: %w", kind, err)
		}
		for _, item := range items {
			causes, err := f.causes(ctx, item.Namespace, item.OwnerReferences, maxOwnerDepth)
			if cluster.Denied(err) && !likelyOwner {
				f.findings.warn("these credentials cannot read the owner of a %s, so it is not known whether that goes too", kind)
			} else if err != nil {
				return fmt.Errorf("read the owner of %s %s: %w", kind, item.Name, err)
			}
			if slices.Contains(causes, o) {
				f.add(o, kind, item)
			}
		}
	}
	return nil
}

// maxOwnerDepth is how many owners may lie between an object that goes and one that it takes along.
const maxOwnerDepth = 5

// causes returns the objects whose going leaves none of the owners. It returns nil if an owner stays.
func (f *dependentFinder) causes(ctx context.Context, namespace string, owners []metav1.OwnerReference, depth int) ([]*Object, error) {
	var causes []*Object
	for _, owner := range owners {
		if o := f.going[string(owner.UID)]; o != nil {
			causes = append(causes, o)
			continue
		}
		if depth == 0 || owner.Kind == "Pod" { // a pod's own claim is scratch space
			return nil, nil
		}
		ref, served := f.apis.Served(place(f.apis, namespace, model.Ref{APIVersion: owner.APIVersion, Kind: owner.Kind, Name: owner.Name}))
		if !served {
			return nil, nil
		}
		live, err := f.owners.Do(ref, func() (map[string]any, error) { return f.planner.client.Get(ctx, ref) })
		if err != nil {
			return nil, err
		}
		if diff.Meta(live, "uid") != string(owner.UID) {
			continue // it is gone already
		}
		above, err := f.causes(ctx, ref.Namespace, (&unstructured.Unstructured{Object: live}).GetOwnerReferences(), depth-1)
		if len(above) == 0 {
			return nil, err
		}
		causes = append(causes, above...)
	}
	return causes, nil
}

// findClaimsBeyondBound is for an autoscaler whose maximum is below the count of a StatefulSet, which it then scales down at once.
func (f *dependentFinder) findClaimsBeyondBound(ctx context.Context, autoscaler *Object, objects []*Object) error {
	name := diff.Fields("spec", "scaleTargetRef", "name").Text(autoscaler.Body)
	ref := model.Ref{APIVersion: "apps/v1", Kind: "StatefulSet", Namespace: autoscaler.Ref.Namespace, Name: name}
	if !isScaleTarget(autoscaler.Body, ref) {
		return nil
	}
	live, err := f.get(ctx, ref)
	if err != nil || live == nil {
		return err
	}
	result := live
	if i := slices.IndexFunc(objects, func(o *Object) bool { return o.Ref == ref && o.result != nil }); i >= 0 {
		result = objects[i].result
	}
	result = replicas().Set(result, diff.Fields("spec", "maxReplicas").Get(autoscaler.Body))
	if !guard.ScalesDownWithClaims(live, result) {
		return nil
	}
	claims, err := f.list(ctx, claimKind, ref.Namespace)
	for _, claim := range claims {
		if _, isLost := guard.FateOfClaim(claim.Name, plan.Update, live, result); isLost {
			f.add(autoscaler, claimKind, claim)
		}
	}
	return err
}

// findTemplateClaims goes by a StatefulSet's policy, since its controller may not have set the owners yet.
func (f *dependentFinder) findTemplateClaims(ctx context.Context, o *Object) error {
	claims, err := f.list(ctx, claimKind, o.Ref.Namespace)
	if err != nil {
		return fmt.Errorf("list its claims: %w", err)
	}
	for _, claim := range claims {
		isOwn, isLost := guard.FateOfClaim(claim.Name, o.Change, o.Live, o.result)
		isKnownLost := slices.ContainsFunc(o.dependents, func(d guard.Dependent) bool {
			return d.Ref.Kind == claimKind && d.Ref.Name == claim.Name
		})
		switch {
		case isLost:
			f.add(o, claimKind, claim)
		case !isOwn || isKnownLost:
		case o.Change == plan.Replace:
			f.findings.note("%s %s stays as it is, since a template applies only to new claims", claimKind, claim.Name)
		case o.Change == plan.Delete:
			f.findings.note("%s %s stays", claimKind, claim.Name)
		}
	}
	return nil
}
