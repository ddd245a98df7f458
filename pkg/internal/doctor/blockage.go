package doctor

import (
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/gate"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/model"
)

// blockage is why an object keeps a sync or a deletion from ending, and what to do about it.
type blockage struct {
	evidence []string
	fix      string
}

// heldBack says what keeps an object of this cluster from being deleted.
func (s *snapshot) heldBack(ref model.Ref, object metav1.Object, conditions []any) (b blockage) {
	finalizers := object.GetFinalizers()
	for _, finalizer := range finalizers {
		b.evidence = append(b.evidence, "it waits for the finalizer "+finalizer)
	}
	switch {
	case slices.Contains(finalizers, "kubernetes.io/pvc-protection"):
		b.fix = steps("pods still use it, and it goes, with its data, when they do; to see them:", s.kubectlOn("describe", ref))
	case slices.Equal(finalizers, []string{metav1.FinalizerDeleteDependents}):
		b.fix = steps("it goes once the objects that it owns have gone, so release those:", s.kubectlOn("describe", ref))
	case slices.ContainsFunc(finalizers, isArgoFinalizer) && ref.Is(argoGroup, "Application"):
		b.fix = steps("release what blocks the deletion of "+ref.String()+":", s.kubectlOn("describe", ref))
	case len(finalizers) > 0:
		b.fix = steps(
			"start or repair the controller that owns the finalizer; only if that is gone for good, give up its cleanup:",
			s.dropFinalizers(ref),
		)
	default:
		for _, condition := range conditions {
			if ref.Is("", "Namespace") && diff.Fields("status").Text(condition) == "True" {
				b.evidence = append(b.evidence, diff.Fields("message").Text(condition))
			}
		}
		b.fix = steps("release or delete what it waits for:", s.kubectlOn("describe", ref))
	}
	return b
}

// findBlockage looks beneath a live resource, on this cluster, for which an Application may be waiting.
func (s *snapshot) findBlockage(ctx context.Context, r *resource) {
	judge := &gate.Gate{Client: s.Client}
	live := &unstructured.Unstructured{Object: r.live}
	switch {
	case live.GetDeletionTimestamp() != nil:
		r.blockage = s.deletionOf(r.ref(), live, conditionsOf(r.live))
		// A deletion in the foreground waits for the pods.
		for _, pod := range judge.Pods(ctx, r.ref(), r.live) {
			if pod.DeletionTimestamp != nil {
				beneath := s.deletionOf(model.Ref{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name}, &pod, nil)
				r.blockage = &blockage{slices.Concat(r.blockage.evidence, beneath.evidence), beneath.fix}
				break
			}
		}
	case r.awaited || r.Hook && isDeleteHook(r.live) && !r.verdict.Passes():
		what := r.ref().String()
		if r.Hook {
			what = "the hook " + what
		}
		line := fmt.Sprintf("it waits for %s on %s", what, s.Cluster.Name)
		if r.verdict.Status != "" {
			line += fmt.Sprintf(", which is %s", r.verdict)
		}
		r.blockage = &blockage{[]string{line}, steps("repair what it waits for:", s.kubectlOn("describe", r.ref()))}
		for _, line := range judge.Evidence(ctx, r.ref(), r.live) {
			r.blockage.evidence = append(r.blockage.evidence, withoutLogs(line))
		}
		if pods := judge.Pods(ctx, r.ref(), r.live); len(pods) > 0 {
			r.trouble, _ = gate.Diagnose(pods[0])
		}
	}
}

func (s *snapshot) deletionOf(ref model.Ref, object metav1.Object, conditions []any) *blockage {
	b := s.heldBack(ref, object, conditions)
	subject := fmt.Sprintf("%s on %s is being deleted", ref, s.Cluster.Name)
	for i, reason := range b.evidence {
		b.evidence[i] = subject + ": " + reason
	}
	if len(b.evidence) == 0 {
		b.evidence = []string{subject}
	}
	return &b
}

// isDeleteHook reports whether a hook runs before or after its Application is deleted.
func isDeleteHook(live map[string]any) bool {
	return strings.Contains(diff.Annotation(live, "argocd.argoproj.io/hook"), "Delete") ||
		strings.Contains(diff.Annotation(live, helm.HookAnnotation), "-delete")
}
