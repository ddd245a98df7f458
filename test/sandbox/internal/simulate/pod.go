package simulate

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The words in an image name that make its container misbehave.
const (
	failPull   = "fail-pull"
	failCrash  = "fail-crash"
	neverReady = "never-ready"
)

// podPatch returns the merge patch that takes a pod, as a stage's template sees
// it, straight to the state that it would settle in.
func podPatch(object any, ip string) (string, error) {
	data, err := json.Marshal(object)
	if err != nil {
		return "", err
	}
	var pod corev1.Pod
	if err := json.Unmarshal(data, &pod); err != nil {
		return "", err
	}
	patch, err := json.Marshal(struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Status   corev1.PodStatus  `json:"status"`
	}{
		// The UID keeps a late patch off a StatefulSet's next pod of the same name.
		Metadata: metav1.ObjectMeta{UID: pod.UID},
		Status:   podStatus(&pod, ip, metav1.Now()),
	})
	return string(patch), err
}

func podStatus(pod *corev1.Pod, ip string, now metav1.Time) corev1.PodStatus {
	status := corev1.PodStatus{StartTime: pod.Status.StartTime, PodIP: pod.Status.PodIP}
	if status.StartTime == nil {
		status.StartTime = &now
		status.PodIP = ip
	}
	restarts := pod.Spec.RestartPolicy == corev1.RestartPolicyAlways

	initialized := true
	for _, container := range pod.Spec.InitContainers {
		state := waiting(container, "PodInitializing", "")
		if initialized {
			sidecar := container.RestartPolicy != nil && *container.RestartPolicy == corev1.ContainerRestartPolicyAlways
			state = containerStatus(container, !restarts || !sidecar, restarts, now)
			initialized = succeeded(state) || sidecar && state.State.Running != nil
			state.Ready = state.Ready || succeeded(state)
		}
		status.InitContainerStatuses = append(status.InitContainerStatuses, state)
	}
	for _, container := range pod.Spec.Containers {
		state := waiting(container, "PodInitializing", "")
		if initialized {
			state = containerStatus(container, !restarts, restarts, now)
		}
		status.ContainerStatuses = append(status.ContainerStatuses, state)
	}
	status.Phase = phase(status)
	status.Conditions = conditions(pod, status, initialized, now)
	return status
}

// containerStatus is where a container settles. A finite one exits when its work
// is done; one that restarts is tried again when it crashes.
func containerStatus(container corev1.Container, finite, restarts bool, now metav1.Time) corev1.ContainerStatus {
	status := corev1.ContainerStatus{Name: container.Name, Image: container.Image, Started: new(false)}
	crash := &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error", StartedAt: now, FinishedAt: now}
	stuck := strings.Contains(container.Image, neverReady)
	switch {
	case strings.Contains(container.Image, failPull):
		return waiting(container, "ImagePullBackOff", fmt.Sprintf("Back-off pulling image %q", container.Image))
	case strings.Contains(container.Image, failCrash) && restarts:
		status = waiting(container, "CrashLoopBackOff", "back-off restarting failed container "+container.Name)
		status.LastTerminationState.Terminated = crash
		status.RestartCount = 3
	case strings.Contains(container.Image, failCrash):
		status.State.Terminated = crash
	case finite && !stuck:
		status.State.Terminated = &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: now, FinishedAt: now}
	default:
		status.State.Running = &corev1.ContainerStateRunning{StartedAt: now}
		status.Started = new(true)
		status.Ready = !stuck
	}
	return status
}

func waiting(container corev1.Container, reason, message string) corev1.ContainerStatus {
	return corev1.ContainerStatus{
		Name: container.Name, Image: container.Image, Started: new(false),
		State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: reason, Message: message}},
	}
}

func succeeded(s corev1.ContainerStatus) bool {
	return s.State.Terminated != nil && s.State.Terminated.ExitCode == 0
}

func phase(status corev1.PodStatus) corev1.PodPhase {
	crashed := func(s corev1.ContainerStatus) bool { return s.State.Terminated != nil && !succeeded(s) }
	neverRan := func(s corev1.ContainerStatus) bool { return s.State.Waiting != nil && s.RestartCount == 0 }
	alive := func(s corev1.ContainerStatus) bool { return s.State.Terminated == nil }
	switch {
	case slices.ContainsFunc(status.InitContainerStatuses, crashed):
		return corev1.PodFailed
	case slices.ContainsFunc(status.ContainerStatuses, neverRan):
		return corev1.PodPending
	case slices.ContainsFunc(status.ContainerStatuses, alive):
		return corev1.PodRunning
	case slices.ContainsFunc(status.ContainerStatuses, crashed):
		return corev1.PodFailed
	default:
		return corev1.PodSucceeded
	}
}

func conditions(pod *corev1.Pod, status corev1.PodStatus, initialized bool, now metav1.Time) []corev1.PodCondition {
	var unready []string
	for _, s := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		if !s.Ready {
			unready = append(unready, s.Name)
		}
	}
	reason, message := "ContainersNotReady", fmt.Sprintf("containers with unready status: %v", unready)
	switch status.Phase {
	case corev1.PodSucceeded:
		reason = "PodCompleted"
		message = ""
	case corev1.PodFailed:
		reason = "PodFailed"
		message = ""
	}
	condition := func(kind corev1.PodConditionType, holds bool, reason, message string) corev1.PodCondition {
		if holds {
			return corev1.PodCondition{Type: kind, Status: corev1.ConditionTrue, LastTransitionTime: now}
		}
		return corev1.PodCondition{Type: kind, Status: corev1.ConditionFalse, LastTransitionTime: now, Reason: reason, Message: message}
	}
	list := []corev1.PodCondition{
		condition(corev1.PodScheduled, true, "", ""),
		condition(corev1.PodInitialized, initialized, "ContainersNotInitialized", ""),
		condition(corev1.ContainersReady, len(unready) == 0, reason, message),
		condition(corev1.PodReady, len(unready) == 0, reason, message),
	}
	for _, gate := range pod.Spec.ReadinessGates {
		list = append(list, condition(gate.ConditionType, true, "", ""))
	}
	return list
}
