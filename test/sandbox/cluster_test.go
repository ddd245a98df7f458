package main

import (
	"errors"
	"fmt"
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// TestCluster tells its stories on one cluster, each in a namespace of its own.
func TestCluster(t *testing.T) {
	dir := t.TempDir()
	startServing(t, dir)
	for name, story := range map[string]func(*testing.T, user){
		"deployment":      deploymentBecomesAvailable,
		"failing-images":  imagesFailByName,
		"jobs":            jobsFinish,
		"volumes":         claimsAreBound,
		"addresses":       loadBalancersGetAnAddress,
		"tokens":          tokensAreSubjectToRBAC,
		"custom-stage":    stagesPlayOperators,
		"service-webhook": serviceWebhooksDoNotBlock,
		"url-webhook":     urlWebhooksAreCalled,
		"aggregated-apis": aggregatedAPIsBreakNothing,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := connect(t, dir)
			u.apply(t, `{apiVersion: v1, kind: Namespace, metadata: {name: %s}}`, name)
			u.namespace = name
			eventually(t, func() error {
				_, err := u.CoreV1().ServiceAccounts(name).Get(t.Context(), "default", metav1.GetOptions{})
				return err
			})
			story(t, u)
		})
	}
}

const deployment = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  replicas: 2
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      initContainers: [{name: setup, image: setup}, {name: sidecar, image: sidecar, restartPolicy: Always}]
      containers: [{name: main, image: "%[2]s", resources: {requests: {cpu: 16, memory: 64Gi}}}]
`

func deploymentBecomesAvailable(t *testing.T, u user) {
	u.apply(t, deployment, "web", "web:1").await(t, `"availableReplicas":2`)
	web := u.apply(t, deployment, "web", "web:2")
	web.await(t, `"observedGeneration":2`, `"updatedReplicas":2`, `"replicas":2`, `"availableReplicas":2`)
	web.remove(t)
	eventually(t, func() error {
		pods, err := u.CoreV1().Pods(u.namespace).List(t.Context(), metav1.ListOptions{})
		if err == nil && len(pods.Items) > 0 {
			return errors.New("the pods outlive their Deployment")
		}
		return err
	})
}

func imagesFailByName(t *testing.T, u user) {
	const (
		pod = `{apiVersion: v1, kind: Pod, metadata: {name: %s}, ` +
			`spec: {containers: [{name: fine, image: fine}, {name: main, image: "%s"}]}}`
		withInit = `{apiVersion: v1, kind: Pod, metadata: {name: init}, ` +
			`spec: {initContainers: [{name: a, image: fail-crash}], containers: [{name: b, image: fine}]}}`
		ready    = `"status":"True","type":"Ready"`
		notReady = `"status":"False","type":"Ready"`
	)
	u.apply(t, pod, "pull", "example/app:fail-pull").await(t, `"phase":"Pending"`, "ImagePullBackOff", notReady)
	u.apply(t, pod, "crash", "fail-crash:1").await(t, `"phase":"Running"`, "CrashLoopBackOff", `"exitCode":1`, notReady)
	u.apply(t, pod, "slow", "never-ready").await(t, `"phase":"Running"`, notReady)
	u.apply(t, withInit).await(t, `"phase":"Pending"`, "CrashLoopBackOff", "PodInitializing", notReady)
	eventually(t, func() error {
		events, err := u.CoreV1().Events(u.namespace).List(t.Context(), metav1.ListOptions{})
		return errors.Join(err, holds(events, "Failed to pull image", "exited with code 1"))
	})

	u.apply(t, pod, "pull", "example/app:fixed").await(t, `"phase":"Running"`, ready)
	log, err := u.CoreV1().Pods(u.namespace).GetLogs("pull", &corev1.PodLogOptions{Container: "main"}).DoRaw(t.Context())
	must(t, err)
	wantContains(t, string(log), "No container runs")
}

func jobsFinish(t *testing.T, u user) {
	const job = `
apiVersion: batch/v1
kind: Job
metadata: {name: %[1]s}
spec:
  backoffLimit: 0
  template: {spec: {restartPolicy: %[2]s, containers: [{name: main, image: %[1]s}]}}
`
	stuck := u.apply(t, job, "never-ready", "Never")
	u.apply(t, job, "fine", "OnFailure").await(t, `"type":"Complete"`, `"succeeded":1`)
	u.apply(t, job, "fail-crash", "Never").await(t, `"type":"Failed"`, `"failed":1`)
	eventually(t, func() error {
		pods, err := u.CoreV1().Pods(u.namespace).List(t.Context(), metav1.ListOptions{LabelSelector: "job-name=never-ready"})
		return errors.Join(err, holds(pods, `"phase":"Running"`))
	})
	stuck.await(t, `"active":1`)
	stuck.remove(t)
}

func claimsAreBound(t *testing.T, u user) {
	const claim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, ` +
		`spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: %s}}}}`
	u.apply(t, claim, "1Gi").await(t, `"phase":"Bound"`, "1Gi")
	data := u.apply(t, claim, "2Gi")
	data.await(t, `"phase":"Bound"`, "2Gi")
	bound, err := u.CoreV1().PersistentVolumeClaims(u.namespace).Get(t.Context(), "data", metav1.GetOptions{})
	must(t, err)
	data.remove(t)
	eventually(t, func() error {
		_, err := u.CoreV1().PersistentVolumes().Get(t.Context(), bound.Spec.VolumeName, metav1.GetOptions{})
		return gone("the volume", err)
	})

	u.apply(t, `
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 2
  serviceName: db
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: db, image: db}]}
  volumeClaimTemplates:
    - {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
`).await(t, `"readyReplicas":2`)
}

func loadBalancersGetAnAddress(t *testing.T, u user) {
	u.apply(t, `{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {type: LoadBalancer, ports: [{port: 80}]}}`).
		await(t, `"ip":"192.0.2.`)
	u.apply(t,
		`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web}, `+
			`spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}`).
		await(t, `"ip":"192.0.2.`)
}

func tokensAreSubjectToRBAC(t *testing.T, u user) {
	token, err := u.CoreV1().ServiceAccounts(u.namespace).
		CreateToken(t.Context(), "default", &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	must(t, err)
	config := rest.CopyConfig(u.config)
	config.BearerToken = token.Status.Token
	list := func() error {
		_, err := kubernetes.NewForConfigOrDie(config).CoreV1().Pods(u.namespace).List(t.Context(), metav1.ListOptions{})
		return err
	}
	if err := list(); !apierrors.IsForbidden(err) {
		t.Fatalf("want Forbidden, got %v", err)
	}
	u.apply(t, `
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: view}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: view}
subjects: [{kind: ServiceAccount, name: default}]
`)
	eventually(t, list)
}

// stagesPlayOperators creates the stage before its CRD, which KWOK alone cannot handle.
func stagesPlayOperators(t *testing.T, u user) {
	u.apply(t, `
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: bucket-ready}
spec:
  resourceRef: {apiGroup: example.org/v1, kind: Bucket}
  selector:
    matchExpressions:
      - jq: {key: '.status.observedGeneration != .metadata.generation', operator: In, values: ["true"]}
  steps:
    - patch:
        subresource: status
        root: status
        template: |
          observedGeneration: {{ .metadata.generation }}
          conditions: [{type: Ready, status: "True"}]
`)
	u.apply(t, `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: buckets.example.org}
spec:
  group: example.org
  scope: Namespaced
  names: {kind: Bucket, plural: buckets}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`)
	for generation := 1; generation <= 2; generation++ {
		u.apply(t, `{apiVersion: example.org/v1, kind: Bucket, metadata: {name: logs}, spec: {size: %d}}`, generation).
			await(t, fmt.Sprintf(`"observedGeneration":%d`, generation), `"type":"Ready"`)
	}
}
