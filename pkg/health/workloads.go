package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
)

// stale is also true for a workload that its controller has never seen.
func stale(generation, observed int64) bool { return observed < max(generation, 1) }

func wanted(replicas *int32) int32 {
	if replicas == nil {
		return 1
	}
	return *replicas
}

func progress[T int32 | int64](have, want T, state string) string {
	return fmt.Sprintf("%d of %d pods are %s", have, want, state)
}

func deploymentHealth(d *appsv1.Deployment) (Status, string) {
	status, want := d.Status, wanted(d.Spec.Replicas)
	if stale(d.Generation, status.ObservedGeneration) {
		return Progressing, waitingFor(max(d.Generation, 1))
	}
	if d.Spec.Paused {
		return Suspended, "the deployment is paused"
	}
	cause := ""
	for _, c := range status.Conditions {
		if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue {
			cause = "; " + c.Message
		}
	}
	for _, c := range status.Conditions {
		if c.Type == appsv1.DeploymentProgressing && c.Reason == "ProgressDeadlineExceeded" {
			return Degraded, "the rollout passed its progress deadline: " + progress(status.AvailableReplicas, want, "available") + cause
		}
	}
	switch {
	case status.UpdatedReplicas < want:
		return Progressing, progress(status.UpdatedReplicas, want, "updated") + cause
	case status.Replicas > status.UpdatedReplicas:
		return Progressing, progress(status.Replicas-status.UpdatedReplicas, status.Replicas, "still old") + cause
	case status.AvailableReplicas < status.UpdatedReplicas:
		return Progressing, progress(status.AvailableReplicas, status.UpdatedReplicas, "available") + cause
	default:
		return Healthy, ""
	}
}

func statefulSetHealth(s *appsv1.StatefulSet) (Status, string) {
	status, want := s.Status, wanted(s.Spec.Replicas)
	var partition int32
	if update := s.Spec.UpdateStrategy.RollingUpdate; update != nil && update.Partition != nil {
		partition = *update.Partition
	}
	switch {
	case stale(s.Generation, status.ObservedGeneration):
		return Progressing, waitingFor(max(s.Generation, 1))
	case status.ReadyReplicas < want:
		return Progressing, progress(status.ReadyReplicas, want, "ready")
	case s.Spec.MinReadySeconds > 0 && status.AvailableReplicas < want:
		return Progressing, progress(status.AvailableReplicas, want, "available")
	case status.Replicas > want:
		return Progressing, fmt.Sprintf("scaling down from %d pods to %d", status.Replicas, want)
	case s.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType:
		return Healthy, onDelete(status.UpdatedReplicas, want)
	case status.UpdatedReplicas < want-partition:
		return Progressing, progress(status.UpdatedReplicas, want-partition, "updated")
	case partition == 0 && want > 0 && status.UpdateRevision != status.CurrentRevision:
		return Progressing, "waiting for revision " + status.UpdateRevision + " to become current"
	default:
		return Healthy, ""
	}
}

func daemonSetHealth(d *appsv1.DaemonSet) (Status, string) {
	status, want := d.Status, d.Status.DesiredNumberScheduled
	rolling := d.Spec.UpdateStrategy.Type != appsv1.OnDeleteDaemonSetStrategyType
	switch {
	case stale(d.Generation, status.ObservedGeneration):
		return Progressing, waitingFor(max(d.Generation, 1))
	case rolling && status.UpdatedNumberScheduled < want:
		return Progressing, progress(status.UpdatedNumberScheduled, want, "updated")
	case status.NumberAvailable < want:
		return Progressing, progress(status.NumberAvailable, want, "available")
	default:
		return Healthy, onDelete(status.UpdatedNumberScheduled, want)
	}
}

// onDelete returns a message about the pods that the strategy OnDelete leaves outdated, or "" if there are none.
func onDelete(updated, want int32) string {
	if updated >= want {
		return ""
	}
	return progress(updated, want, "updated") + "; with the strategy OnDelete, the others change when they are deleted"
}

func replicaSetHealth(object map[string]any) (Status, string) {
	generation, _ := integerAt(object, "metadata", "generation")
	observed, _ := integerAt(object, "status", "observedGeneration")
	available, _ := integerAt(object, "status", "availableReplicas")
	want, set := integerAt(object, "spec", "replicas")
	if !set {
		want = 1
	}
	switch failure := conditionsOf(object).get("ReplicaFailure"); {
	case stale(generation, observed):
		return Progressing, waitingFor(max(generation, 1))
	case failure.Status == "True":
		return Degraded, failure.describe()
	case available < want:
		return Progressing, progress(available, want, "available")
	default:
		return Healthy, ""
	}
}

func podHealth(p *corev1.Pod) (Status, string) {
	containers := slices.Concat(p.Status.InitContainerStatuses, p.Status.ContainerStatuses)
	switch p.Status.Phase {
	case corev1.PodSucceeded:
		return Healthy, p.Status.Message
	case corev1.PodFailed:
		return Degraded, cmp.Or(p.Status.Message, exitOf(containers), "the pod failed")
	case corev1.PodPending, corev1.PodRunning, "":
	default:
		return Unknown, cmp.Or(p.Status.Message, fmt.Sprintf("unknown phase %q", p.Status.Phase))
	}
	forever := p.Spec.RestartPolicy == corev1.RestartPolicyAlways || p.Spec.RestartPolicy == ""
	for _, c := range containers {
		// A pod that runs to completion is meant to try again after a crash.
		if w := c.State.Waiting; w != nil && failing(w.Reason) && (forever || w.Reason != "CrashLoopBackOff") {
			return Degraded, "container " + c.Name + ": " + condition{Reason: w.Reason, Message: w.Message}.describe()
		}
	}
	if p.Status.Phase != corev1.PodRunning {
		return Progressing, cmp.Or(p.Status.Message, "waiting for the pod to start")
	}
	if !forever {
		return Progressing, "waiting for the pod to complete"
	}
	if slices.ContainsFunc(p.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	}) {
		return Healthy, ""
	}
	for _, c := range p.Status.ContainerStatuses {
		if last := c.LastTerminationState.Terminated; last != nil && !c.Ready {
			return Degraded, fmt.Sprintf("container %s is not ready after it exited with code %d", c.Name, last.ExitCode)
		}
	}
	return Progressing, "waiting for the pod to be ready"
}

func failing(reason string) bool {
	return strings.HasPrefix(reason, "Err") || strings.HasSuffix(reason, "Error") ||
		strings.HasSuffix(reason, "BackOff") || reason == "InvalidImageName"
}

func exitOf(containers []corev1.ContainerStatus) string {
	for _, c := range containers {
		if end := c.State.Terminated; end != nil && end.ExitCode != 0 {
			return strings.TrimSuffix(fmt.Sprintf("container %s exited with code %d: %s", c.Name, end.ExitCode, end.Reason), ": ")
		}
	}
	return ""
}
