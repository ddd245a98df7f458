package gate

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/model"
)

// Trouble is why a pod is not ready.
type Trouble string

// The troubles that have a remedy of their own.
const (
	ImagePull     Trouble = "image-pull"
	CrashLoop     Trouble = "crash-loop"
	NotReady      Trouble = "not-ready"
	NoCapacity    Trouble = "no-capacity"
	UnboundVolume Trouble = "unbound-volume"
	OtherTrouble  Trouble = "other"
)

// patience is how many graces a trouble may last before it fails the gate, or 0 if only the
// timeout does. A container often crashes a few times while what it needs starts, and an
// autoscaler may take minutes to bring a node.
func (t Trouble) patience() time.Duration {
	switch t {
	case ImagePull:
		return 2
	case CrashLoop:
		return 9
	default:
		return 0
	}
}

// Diagnose says what is wrong with a pod. The trouble is empty if nothing is, or nothing yet.
func Diagnose(pod corev1.Pod) (Trouble, string) {
	if pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodSucceeded {
		return "", ""
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodScheduled && condition.Status == corev1.ConditionFalse {
			text := joinReason(condition.Reason, condition.Message)
			if strings.Contains(strings.ToLower(text), "persistentvolumeclaim") {
				return UnboundVolume, text
			}
			return NoCapacity, text
		}
	}
	trouble, text := Trouble(""), ""
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if c.Ready {
			continue
		}
		if failure, why := containerFailure(c); failure != "" {
			return failure, why
		}
		if c.State.Running != nil && trouble == "" {
			trouble, text = NotReady, fmt.Sprintf("container %s is running but not ready", c.Name)
		}
	}
	return trouble, text
}

// containerFailure says why a container does not start or keeps ending, if that is so.
func containerFailure(c corev1.ContainerStatus) (Trouble, string) {
	waiting, ended := c.State.Waiting, c.State.Terminated
	if ended == nil {
		ended = c.LastTerminationState.Terminated
	}
	switch {
	case waiting != nil && strings.Contains(waiting.Reason, "Image"):
		return ImagePull, fmt.Sprintf("container %s (image %s): %s", c.Name, c.Image, joinReason(waiting.Reason, waiting.Message))
	case waiting != nil && waiting.Reason == "CrashLoopBackOff" || ended != nil && ended.ExitCode != 0:
		text := fmt.Sprintf("container %s: ", c.Name)
		if waiting != nil {
			text += waiting.Reason + ", "
		}
		if ended != nil {
			text += fmt.Sprintf("exit code %d (%s), ", ended.ExitCode, joinReason(ended.Reason, ended.Message))
		}
		return CrashLoop, text + model.Count(int(c.RestartCount), "restart")
	case waiting != nil && waiting.Reason != "ContainerCreating" && waiting.Reason != "PodInitializing":
		return OtherTrouble, fmt.Sprintf("container %s: %s", c.Name, joinReason(waiting.Reason, waiting.Message))
	default:
		return "", ""
	}
}

func joinReason(reason, message string) string {
	return strings.Trim(reason+": "+strings.Join(strings.Fields(message), " "), ": ")
}

// podsOf selects a workload's pods, or a pod itself.
func podsOf(ref model.Ref, live map[string]any) (metav1.ListOptions, bool) {
	if ref.Is("", "Pod") {
		return metav1.ListOptions{FieldSelector: "metadata.name=" + ref.Name}, true
	}
	field, _ := diff.Fields("spec", "selector").Get(live).(map[string]any)
	var selector metav1.LabelSelector
	isWorkload := ref.Group() == "apps" || ref.Group() == "batch"
	if !isWorkload || len(field) == 0 || runtime.DefaultUnstructuredConverter.FromUnstructured(field, &selector) != nil {
		return metav1.ListOptions{}, false
	}
	parsed, err := metav1.LabelSelectorAsSelector(&selector)
	if err != nil {
		return metav1.ListOptions{}, false
	}
	return metav1.ListOptions{LabelSelector: parsed.String()}, true
}

// lastWrite is when we last wrote the object, by the server's clock.
func lastWrite(live map[string]any) (at time.Time) {
	for _, entry := range (&unstructured.Unstructured{Object: live}).GetManagedFields() {
		if entry.Manager == cluster.FieldManager && entry.Time != nil && entry.Time.After(at) {
			at = entry.Time.Time
		}
	}
	return at
}

// podWatch is the worst trouble among the pods that were made since our write.
type podWatch struct {
	problem  string
	patience time.Duration
	since    time.Time
}

func (p *podWatch) see(pods []corev1.Pod, written time.Time) {
	var worst podWatch
	for _, pod := range pods {
		trouble, text := Diagnose(pod)
		// A Job's failed pods stay around while it tries again.
		if trouble == "" || trouble == NotReady || pod.Status.Phase == corev1.PodFailed || pod.CreationTimestamp.Time.Before(written) {
			continue
		}
		if patience := trouble.patience(); worst.problem == "" || patience > 0 && (worst.patience == 0 || patience < worst.patience) {
			worst = podWatch{problem: text, patience: patience, since: time.Now()}
		}
	}
	if worst.problem != "" && p.problem != "" && worst.patience == p.patience {
		worst.since = p.since
	}
	*p = worst
}
