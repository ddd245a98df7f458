package planner

import (
	"context"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/model"
)

func replicas() diff.Path { return diff.Fields("spec", "replicas") }

// allowForAutoscaler keeps the replicas that a HorizontalPodAutoscaler has set from counting as a hand edit.
func (s *site) allowForAutoscaler(ctx context.Context, o *Object, leaving map[model.Key]bool) error {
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

// findAutoscaler reports whether an autoscaler scales the object, and whether one still will after this step.
func (s *site) findAutoscaler(ctx context.Context, o *Object, leaving map[model.Key]bool) (scaled, staysScaled bool, err error) {
	ref := model.Ref{APIVersion: "autoscaling/v2", Kind: "HorizontalPodAutoscaler", Namespace: o.Ref.Namespace}
	_, served := s.apis.Resource(ref)
	list, err := s.planner.client.List(ctx, ref, metav1.ListOptions{})
	if !served || cluster.Denied(err) {
		// Where they cannot be listed, the controller's own mark on the field has to do.
		scaled = slices.Contains(diff.Managers(o.Live, replicas()), "kube-controller-manager")
		return scaled, scaled, nil
	}
	if err != nil {
		return false, false, err
	}
	for _, autoscaler := range list.Items {
		target := diff.Fields("spec", "scaleTargetRef").Get(autoscaler.Object)
		if diff.Fields("kind").Text(target) != o.Ref.Kind || diff.Fields("name").Text(target) != o.Ref.Name {
			continue
		}
		ref.Name = autoscaler.GetName()
		owner, _ := s.ownerOf(autoscaler.Object)
		scaled = true
		staysScaled = staysScaled || owner != s.id || !leaving[ref.Key()]
	}
	return scaled, staysScaled, nil
}
