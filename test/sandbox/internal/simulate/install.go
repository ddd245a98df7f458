// Package simulate plays everything that a cluster has besides its control plane:
// kubelets, storage, load balancers and the pod network. KWOK drives most of it.
package simulate

import (
	"context"
	_ "embed"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/kwok/kustomize/crd"
	"sigs.k8s.io/kwok/pkg/apis/v1alpha1"
	"sigs.k8s.io/kwok/pkg/client/clientset/versioned"
	"sigs.k8s.io/yaml"
)

// nodeCount lets a three-replica chart with hard anti-affinity be scheduled.
const nodeCount = 3

//go:embed stages.yaml
var stagesYAML string

// Install creates the nodes, the default StorageClass and the stages. It fails
// until the API server serves the Stage kind, and is safe to repeat.
func Install(ctx context.Context, config *rest.Config) error {
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	err = client.Discovery().RESTClient().Post().AbsPath("/apis/apiextensions.k8s.io/v1/customresourcedefinitions").
		SetHeader("Content-Type", "application/yaml").Body(crd.Stage).Do(ctx).Error()
	if failed(err) {
		return fmt.Errorf("create the Stage CRD: %w", err)
	}
	for i := range nodeCount {
		if _, err := client.CoreV1().Nodes().Create(ctx, node(i+1), metav1.CreateOptions{}); failed(err) {
			return fmt.Errorf("create a node: %w", err)
		}
	}
	if _, err := client.StorageV1().StorageClasses().Create(ctx, storageClass(), metav1.CreateOptions{}); failed(err) {
		return fmt.Errorf("create the storage class: %w", err)
	}

	kwok, err := versioned.NewForConfig(config)
	if err != nil {
		return err
	}
	var stages []v1alpha1.Stage
	if err := yaml.UnmarshalStrict([]byte(stagesYAML), &stages); err != nil {
		return fmt.Errorf("read stages.yaml: %w", err)
	}
	for _, stage := range stages {
		if _, err := kwok.KwokV1alpha1().Stages().Create(ctx, &stage, metav1.CreateOptions{}); failed(err) {
			return fmt.Errorf("create stage %s: %w", stage.Name, err)
		}
	}
	return nil
}

func failed(err error) bool { return err != nil && !apierrors.IsAlreadyExists(err) }

func node(number int) *corev1.Node {
	name := fmt.Sprintf("node-%d", number)
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			corev1.LabelHostname:     name,
			corev1.LabelOSStable:     "linux",
			corev1.LabelArchStable:   "amd64",
			corev1.LabelTopologyZone: fmt.Sprintf("zone-%d", number),
		}},
		Status: corev1.NodeStatus{
			Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: fmt.Sprintf("10.0.0.%d", number)}},
		},
	}
}

func storageClass() *storagev1.StorageClass {
	return &storagev1.StorageClass{
		ObjectMeta: metav1.ObjectMeta{
			Name:        "standard",
			Annotations: map[string]string{"storageclass.kubernetes.io/is-default-class": "true"},
		},
		Provisioner:          "sandbox.keelson.invalid",
		AllowVolumeExpansion: new(true),
	}
}
