package kubeapi

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// missingFromLibraries lists the APIs whose types have been deleted from k8s.io/api, were never in it, or have no lifecycle there.
// An alpha API may go without having been deprecated.
func missingFromLibraries() (apis []API) {
	for _, row := range []struct {
		apiVersion, kinds               string
		introduced, deprecated, removed Minor
	}{
		{"apiregistration.k8s.io/v1", "APIService", 10, 0, 0},
		{"apiregistration.k8s.io/v1beta1", "APIService", 7, 19, 22},
		{"autoscaling/v2beta1", "HorizontalPodAutoscaler", 8, 22, 25},
		{"autoscaling/v2beta2", "HorizontalPodAutoscaler", 12, 23, 26},
		{"certificates.k8s.io/v1alpha1", "PodCertificateRequest", 34, 0, 35},
		{"extensions/v1beta1", podSecurityPolicy, 2, 11, 16},
		{"node.k8s.io/v1alpha1", "RuntimeClass", 14, 0, 24},
		{"policy/v1beta1", podSecurityPolicy, 10, 21, 25},
		{"rbac.authorization.k8s.io/v1alpha1", "ClusterRole ClusterRoleBinding Role RoleBinding", 3, 17, 23},
		{"resource.k8s.io/v1alpha3", "DeviceClass ResourceClaim ResourceClaimTemplate ResourceSlice", 31, 32, 34},
		{"scheduling.k8s.io/v1alpha1", "PriorityClass", 8, 14, 23},
		{"scheduling.k8s.io/v1alpha1", "Workload", 35, 0, 36},
		{"scheduling.k8s.io/v1alpha2", "PodGroup Workload", 36, 0, 37},
		{"storagemigration.k8s.io/v1alpha1", "StorageVersionMigration", 30, 0, 35},
	} {
		for kind := range strings.FieldsSeq(row.kinds) {
			api := API{
				GroupVersionKind: schema.FromAPIVersionAndKind(row.apiVersion, kind),
				Introduced:       row.introduced, Deprecated: row.deprecated, Removed: row.removed,
			}
			if kind == podSecurityPolicy {
				api.successor = schema.GroupKind{Group: "policy", Kind: kind}
				api.Instead = "Pod Security admission, which labels on a namespace turn on"
			}
			apis = append(apis, api)
		}
	}
	return apis
}

const podSecurityPolicy = "PodSecurityPolicy"
