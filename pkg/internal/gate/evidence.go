package gate

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/keelson/keelson/pkg/internal/cluster"
	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/model"
)

// Evidence is a help: it is kept short, and what cannot be read in time is left out.
const (
	evidenceTimeout = 10 * time.Second
	maxPods         = 3
	maxEvents       = 5
	logLines        = 20
)

// Pods returns the pods of a workload, newest first.
func (g *Gate) Pods(ctx context.Context, ref model.Ref, live map[string]any) []corev1.Pod {
	options, ok := podsOf(ref, live)
	if !ok {
		return nil
	}
	list, err := g.Client.Core.Pods(ref.Namespace).List(ctx, options)
	if err != nil {
		return nil
	}
	slices.SortStableFunc(list.Items, func(a, b corev1.Pod) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	return list.Items
}

// Evidence tells what lies beneath an unhealthy object: the states of its pods, the log of one
// that crashed, and the warning events.
func (g *Gate) Evidence(ctx context.Context, ref model.Ref, live map[string]any) (lines []string) {
	if live == nil {
		return nil
	}
	ctx = cluster.WithPatience(ctx, evidenceTimeout)
	involved := map[string]bool{diff.Meta(live, "uid"): true}
	var seen, logs []string
	for _, pod := range g.Pods(ctx, ref, live) {
		trouble, text := Diagnose(pod)
		if trouble == "" || slices.Contains(seen, text) || len(seen) == maxPods {
			continue
		}
		seen, involved[string(pod.UID)] = append(seen, text), true
		lines = append(lines, fmt.Sprintf("pod %s: %s", pod.Name, text))
		if isLeftBehind(pod, ref, live) {
			lines = append(lines, fmt.Sprintf("pod %s has an older template, and a StatefulSet may not replace a pod that is not ready; "+
				"delete that pod", pod.Name))
		}
		if trouble == CrashLoop && logs == nil {
			logs = g.podLogs(ctx, pod)
		}
	}
	return slices.Concat(lines, g.warnings(ctx, ref, involved), logs)
}

func isLeftBehind(pod corev1.Pod, ref model.Ref, live map[string]any) bool {
	wanted := diff.Fields("status", "updateRevision").Text(live)
	return ref.Is("apps", "StatefulSet") && wanted != "" && pod.Labels[appsv1.StatefulSetRevisionLabel] != wanted
}

func (g *Gate) warnings(ctx context.Context, ref model.Ref, involved map[string]bool) (lines []string) {
	namespace := cmp.Or(ref.Namespace, metav1.NamespaceDefault)
	list, err := g.Client.Core.Events(namespace).List(ctx, metav1.ListOptions{FieldSelector: "type=Warning"})
	if err != nil {
		return nil
	}
	at := func(e corev1.Event) time.Time {
		return cmp.Or(e.LastTimestamp.Time, e.EventTime.Time, e.CreationTimestamp.Time)
	}
	slices.SortStableFunc(list.Items, func(a, b corev1.Event) int { return at(b).Compare(at(a)) })
	for _, event := range list.Items {
		about := event.InvolvedObject
		// A quota or a policy that refuses the pods is reported on the Deployment's ReplicaSet.
		withoutHash := about.Name[:max(0, strings.LastIndex(about.Name, "-"))]
		ownSet := ref.Kind == "Deployment" && about.Kind == "ReplicaSet" && withoutHash == ref.Name
		own := about.UID == "" && about.Kind == ref.Kind && about.Name == ref.Name
		line := fmt.Sprintf("event on %s %s: %s", about.Kind, about.Name, joinReason(event.Reason, event.Message))
		if (involved[string(about.UID)] || own || ownSet) && !slices.Contains(lines, line) && len(lines) < maxEvents {
			lines = append(lines, line)
		}
	}
	return lines
}

// Logs returns the last lines that a hook's newest pod wrote.
func (g *Gate) Logs(ctx context.Context, o Object) []string {
	if pods := g.Pods(ctx, o.Ref, o.Live); len(pods) > 0 {
		return g.podLogs(ctx, pods[0])
	}
	return nil
}

func (g *Gate) podLogs(ctx context.Context, pod corev1.Pod) (lines []string) {
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if c.Ready && pod.Status.Phase != corev1.PodSucceeded {
			continue
		}
		restarted := c.State.Terminated == nil && c.RestartCount > 0
		options := &corev1.PodLogOptions{Container: c.Name, TailLines: new(int64(logLines)), Previous: restarted}
		text, err := g.Client.Core.Pods(pod.Namespace).GetLogs(pod.Name, options).DoRaw(ctx)
		if err != nil {
			continue
		}
		for line := range strings.Lines(string(text)) {
			lines = append(lines, fmt.Sprintf("log of %s: %s", c.Name, strings.TrimRight(line, "\r\n")))
		}
	}
	return lines
}
