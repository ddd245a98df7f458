package gate

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson/keelson/pkg/internal/model"
)

const logLines = 30

// Logs returns the last lines that a hook's newest pod wrote. Logs are a help, so what
// cannot be read is left out.
func (g *Gate) Logs(ctx context.Context, ref model.Ref) (lines []string) {
	options := metav1.ListOptions{LabelSelector: "job-name=" + ref.Name}
	if ref.Is("", "Pod") {
		options = metav1.ListOptions{FieldSelector: "metadata.name=" + ref.Name}
	} else if !ref.Is("batch", "Job") {
		return nil
	}
	pods := g.Client.Core.Pods(ref.Namespace)
	list, err := pods.List(ctx, options)
	if err != nil || len(list.Items) == 0 {
		return nil
	}
	pod := slices.MaxFunc(list.Items, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		text, err := pods.GetLogs(pod.Name, &corev1.PodLogOptions{Container: container.Name, TailLines: new(int64(logLines))}).DoRaw(ctx)
		if err != nil {
			continue
		}
		for line := range strings.Lines(string(text)) {
			lines = append(lines, fmt.Sprintf("log of %s: %s", container.Name, strings.TrimRight(line, "\r\n")))
		}
	}
	return lines
}
