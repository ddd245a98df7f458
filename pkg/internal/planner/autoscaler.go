package planner

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
)

func replicas() diff.Path { return diff.Fields("spec", "replicas") }

// allowForAutoscaler keeps the replicas that a HorizontalPodAutoscaler has set from counting as a hand edit.
func (s *site) allowForAutoscaler(ctx context.Context, o *Object, leaving map[model.Key]bool) error {
	if parked, err := s.isParked(ctx, o); parked || err != nil {
		return err
	}
	if replicas().Get(o.Body) == nil && s.bringsAutoscaler(o) {
		o.merge.Tolerate = append(o.merge.Tolerate, replicas())
		return nil
	}
	scaled, staysScaled, err := s.findAutoscaler(ctx, o, leaving)
	switch {
	case err != nil:
		return fmt.Errorf("cannot tell whether an autoscaler sets its replicas: %w", err)
	case staysScaled || scaled && replicas().Get(o.Body) == nil:
		o.merge.Tolerate = append(o.merge.Tolerate, replicas())
	case scaled: // the count is the state's again, whatever the autoscaler left
		o.merge.Applied = slices.Clone(o.merge.Applied)
		for i, version := range o.merge.Applied {
			o.merge.Applied[i] = replicas().Set(version, replicas().Get(o.Live))
		}
	}
	return nil
}

// isParked reports whether a workload is at zero replicas beside an autoscaler that never goes there, and so has stopped. One that
// an operator such as KEDA owns does not count, since the operator may have done it.
func (s *site) isParked(ctx context.Context, o *Object) (bool, error) {
	ref := autoscalersIn(o.Ref.Namespace)
	if _, served := s.apis.Resource(ref); !served || replicas().Get(o.Live) != int64(0) {
		return false, nil
	}
	list, err := s.planner.client.List(ctx, ref, metav1.ListOptions{})
	if cluster.Denied(err) {
		return false, nil
	}
	if err != nil {
		return false, fmt.Errorf("cannot tell whether an autoscaler has set its replicas to zero: %w", err)
	}
	return slices.ContainsFunc(list.Items, func(autoscaler unstructured.Unstructured) bool {
		mayGoToZero := len(autoscaler.GetOwnerReferences()) > 0 || diff.Fields("spec", "minReplicas").Get(autoscaler.Object) == int64(0)
		return isScaleTarget(autoscaler.Object, o.Ref) && !mayGoToZero
	}), nil
}

func autoscalersIn(namespace string) model.Ref {
	return model.Ref{APIVersion: "autoscaling/v2", Kind: "HorizontalPodAutoscaler", Namespace: namespace}
}

// bringsAutoscaler reports whether a release of this run has an autoscaler for the object.
func (s *site) bringsAutoscaler(o *Object) bool {
	scales := func(object helm.Object, namespace string) bool {
		isAutoscaler := object.Ref.Is("autoscaling", "HorizontalPodAutoscaler") || object.Ref.Is("keda.sh", "ScaledObject")
		return isAutoscaler && cmp.Or(object.Ref.Namespace, namespace) == o.Ref.Namespace && isScaleTarget(object.Body, o.Ref)
	}
	for _, declarations := range s.planner.selected.objects {
		if slices.ContainsFunc(declarations, func(d declaration) bool { return scales(d.Object, d.target.ID.Namespace) }) {
			return true
		}
	}
	return slices.ContainsFunc(s.manifest(s.forecast()).Objects, func(own helm.Object) bool { return scales(own, s.id.Namespace) })
}

func isScaleTarget(autoscaler map[string]any, ref model.Ref) bool {
	target := diff.Fields("spec", "scaleTargetRef").Get(autoscaler)
	// Only a ScaledObject may leave the kind out.
	return cmp.Or(diff.Fields("kind").Text(target), "Deployment") == ref.Kind && diff.Fields("name").Text(target) == ref.Name
}

// findAutoscaler reports whether an autoscaler scales the object, and whether one still will after this step.
func (s *site) findAutoscaler(ctx context.Context, o *Object, leaving map[model.Key]bool) (scaled, staysScaled bool, err error) {
	ref := autoscalersIn(o.Ref.Namespace)
	_, served := s.apis.Resource(ref)
	list, err := s.planner.client.List(ctx, ref, metav1.ListOptions{})
	if !served || cluster.Denied(err) {
		// Where they cannot be listed, the controller's own mark on the field has to do.
		scaled = slices.Contains(diff.Managers(o.Live, replicas()), "kube-controller-manager")
		hadCount := slices.ContainsFunc(o.merge.Applied, func(version map[string]any) bool { return replicas().Get(version) != nil })
		if !scaled && hadCount && replicas().Get(o.Body) == nil {
			s.findings.warn("%s keeps its replicas, since the autoscalers cannot be listed, and one may be taking over", o.Ref)
			scaled = true
		}
		return scaled, scaled, nil
	}
	if err != nil {
		return false, false, err
	}
	for _, autoscaler := range list.Items {
		if !isScaleTarget(autoscaler.Object, o.Ref) {
			continue
		}
		ref.Name = autoscaler.GetName()
		owner, _ := s.ownerOf(autoscaler.Object)
		scaled = true
		staysScaled = staysScaled || owner != s.id || !leaving[ref.Key()]
	}
	return scaled, staysScaled, nil
}
