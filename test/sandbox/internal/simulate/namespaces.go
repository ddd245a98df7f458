package simulate

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	kwoklog "sigs.k8s.io/kwok/pkg/log"
)

// finishNamespaces lets a namespace go when all that holds it is an aggregated
// API that does not answer. Kubernetes waits for ever, in case that API has
// objects in the namespace; here none can have.
func finishNamespaces(ctx context.Context, client kubernetes.Interface) {
	finish := func(object any) {
		namespace, ok := object.(*corev1.Namespace)
		if !ok || !heldOnlyByDiscovery(namespace) {
			return
		}
		namespace = namespace.DeepCopy()
		namespace.Spec.Finalizers = slices.DeleteFunc(namespace.Spec.Finalizers, func(f corev1.FinalizerName) bool {
			return f == corev1.FinalizerKubernetes
		})
		if _, err := client.CoreV1().Namespaces().Finalize(ctx, namespace, metav1.UpdateOptions{}); err != nil {
			kwoklog.FromContext(ctx).Warn("Could not finish deleting a namespace", "namespace", namespace.Name, "err", err)
		}
	}
	terminating := fields.OneTermEqualSelector("status.phase", string(corev1.NamespaceTerminating))
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(client.CoreV1().RESTClient(), "namespaces", metav1.NamespaceAll, terminating),
		ObjectType:    &corev1.Namespace{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: finish, UpdateFunc: func(_, object any) { finish(object) }},
		ResyncPeriod:  10 * time.Second, // The retry after a failed write.
	})
	informer.RunWithContext(ctx)
}

func heldOnlyByDiscovery(namespace *corev1.Namespace) bool {
	var obstacles []corev1.NamespaceConditionType
	for _, condition := range namespace.Status.Conditions {
		if condition.Status == corev1.ConditionTrue {
			obstacles = append(obstacles, condition.Type)
		}
	}
	return slices.Contains(namespace.Spec.Finalizers, corev1.FinalizerKubernetes) &&
		slices.Equal(obstacles, []corev1.NamespaceConditionType{corev1.NamespaceDeletionDiscoveryFailure})
}
