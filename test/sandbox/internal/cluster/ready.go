package cluster

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
)

// awaitReady waits for the work of each component. The controller manager and
// the scheduler have no port to ask, and the work is the better proof anyway.
func (c *Cluster) awaitReady(ctx context.Context, client kubernetes.Interface) error {
	if err := c.await(ctx, "the nodes", simulation, func() error { return nodesReady(ctx, client) }); err != nil {
		return err
	}
	err := c.await(ctx, "the default service account", controllerManager, func() error {
		_, err := client.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
		return err
	})
	if err != nil {
		return err
	}

	pods := client.CoreV1().Pods(metav1.NamespaceSystem)
	probe := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "sandbox-probe"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "probe", Image: "probe"}}},
	}
	err = c.await(ctx, "a first pod", scheduler, func() error {
		pod, err := pods.Get(ctx, probe.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			pod, err = pods.Create(ctx, probe, metav1.CreateOptions{})
		}
		if err == nil && pod.Status.Phase != corev1.PodRunning {
			return fmt.Errorf("it is %s on node %q", pod.Status.Phase, pod.Spec.NodeName)
		}
		return err
	})
	if err != nil {
		return err
	}
	return pods.Delete(ctx, probe.Name, *metav1.NewDeleteOptions(0))
}

func nodesReady(ctx context.Context, client kubernetes.Interface) error {
	nodes, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	for _, node := range nodes.Items {
		if !slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
			return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
		}) {
			return fmt.Errorf("%s is not Ready", node.Name)
		}
	}
	return nil
}
