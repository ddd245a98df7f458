package health

import (
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func parse(t *testing.T, text string) map[string]any {
	t.Helper()
	var object map[string]any
	if err := yaml.Unmarshal([]byte("{"+strings.NewReplacer("True", `"True"`, "False", `"False"`).Replace(text)+"}"), &object); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return object
}

// These are the beginnings of objects, in YAML's flow style.
const (
	seen       = "metadata: {generation: 2}, "
	deployment = seen + "apiVersion: apps/v1, kind: Deployment, "
	stateful   = seen + "apiVersion: apps/v1, kind: StatefulSet, "
	daemons    = seen + "apiVersion: apps/v1, kind: DaemonSet, "
	replicas   = seen + "apiVersion: apps/v1, kind: ReplicaSet, "
	pod        = "apiVersion: v1, kind: Pod, "
	job        = "apiVersion: batch/v1, kind: Job, "
	claim      = "apiVersion: v1, kind: PersistentVolumeClaim, "
	service    = "apiVersion: v1, kind: Service, "
	ingress    = "apiVersion: networking.k8s.io/v1, kind: Ingress, "
	scaler     = "apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, "
	api        = "apiVersion: apiregistration.k8s.io/v1, kind: APIService, "
	definition = "apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, "
	workflow   = "apiVersion: argoproj.io/v1alpha1, kind: Workflow, "
	custom     = seen + "apiVersion: example.org/v1, kind: Widget, "
	able       = "{type: AbleToScale, status: True}"
)

type verdictCase struct {
	object  string
	status  Status
	message string
}

// checkVerdicts judges each object with its conditions in every order.
func checkVerdicts(t *testing.T, cases []verdictCase) {
	t.Helper()
	checker, _ := NewChecker()
	for _, test := range cases {
		object := parse(t, test.object)
		conditions, _ := fieldAt(object, "status", "conditions").([]any)
		for order := range orders(conditions) {
			if len(order) > 0 {
				object["status"].(map[string]any)["conditions"] = order
			}
			got := checker.Check(t.Context(), object)
			if got.Status != test.status || !strings.Contains(got.Message, test.message) || (got.Status == "") != (got.By == ByNothing) {
				t.Errorf("%s:\ngot %+v, want %s %q", test.object, got, test.status, test.message)
			}
		}
	}
}

func TestVerdictsOnWorkloads(t *testing.T) {
	checkVerdicts(t, []verdictCase{
		{deployment + "status: {observedGeneration: 2, replicas: 1, updatedReplicas: 1, availableReplicas: 1}", Healthy, ""},
		{deployment + "spec: {replicas: 0}, status: {observedGeneration: 2}", Healthy, ""},
		{"apiVersion: apps/v1, kind: Deployment, spec: {replicas: 0}", Progressing, "generation 1"},
		{deployment + "status: {observedGeneration: 1, conditions: [{type: Progressing, reason: ProgressDeadlineExceeded}]}",
			Progressing, "generation 2"},
		{deployment + "status: {observedGeneration: 2, conditions: [{type: Progressing, reason: ProgressDeadlineExceeded}]}",
			Degraded, "deadline"},
		{deployment + "status: {observedGeneration: 2, conditions: [{type: ReplicaFailure, status: True, message: quota}]}",
			Progressing, "0 of 1 pods are updated; quota"},
		{deployment + "status: {observedGeneration: 2, replicas: 2, updatedReplicas: 1, availableReplicas: 1}", Progressing, "still old"},
		{deployment + "status: {observedGeneration: 2, replicas: 1, updatedReplicas: 1}", Progressing, "available"},
		{deployment + "spec: {paused: true}, status: {observedGeneration: 2}", Suspended, ""},
		{deployment + "spec: {replicas: many}", Unknown, "not a valid Deployment"},

		{stateful + "status: {observedGeneration: 2, readyReplicas: 1, updatedReplicas: 1}", Healthy, ""},
		{stateful + "status: {observedGeneration: 1, readyReplicas: 1, updatedReplicas: 1}", Progressing, "generation"},
		{stateful + "spec: {updateStrategy: {rollingUpdate: {partition: 0}}}, status: {observedGeneration: 2, " +
			"readyReplicas: 1, updatedReplicas: 1, currentRevision: a, updateRevision: b}", Progressing, "revision b"},
		{stateful + "spec: {updateStrategy: {rollingUpdate: {}}}, status: {observedGeneration: 2, readyReplicas: 1, " +
			"currentRevision: a, updateRevision: b}", Progressing, "updated"},
		{stateful + "spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}, status: {observedGeneration: 2, " +
			"readyReplicas: 3, updatedReplicas: 1, currentRevision: a, updateRevision: b}", Healthy, ""},
		{stateful + "spec: {updateStrategy: {type: OnDelete}}, status: {observedGeneration: 2, readyReplicas: 1, " +
			"currentRevision: a, updateRevision: b}", Healthy, "OnDelete"},
		{stateful + "spec: {updateStrategy: {type: OnDelete}}, status: {observedGeneration: 2}", Progressing, "ready"},
		{stateful + "spec: {minReadySeconds: 9}, status: {observedGeneration: 2, readyReplicas: 1, updatedReplicas: 1}",
			Progressing, "available"},
		{stateful + "status: {observedGeneration: 2, replicas: 2, readyReplicas: 2, updatedReplicas: 2}", Progressing, "scaling down"},

		{daemons + "status: {observedGeneration: 2}", Healthy, ""},
		{daemons + "status: {observedGeneration: 2, desiredNumberScheduled: 1, numberAvailable: 1}", Progressing, "updated"},
		{daemons + "spec: {updateStrategy: {type: OnDelete}}, status: {observedGeneration: 2, desiredNumberScheduled: 1}",
			Progressing, "available"},
		{daemons + "spec: {updateStrategy: {type: OnDelete}}, status: {observedGeneration: 2, desiredNumberScheduled: 1, " +
			"numberAvailable: 1}", Healthy, "OnDelete"},
		{replicas + "status: {observedGeneration: 2, availableReplicas: 1}", Healthy, ""},
		{replicas + "status: {observedGeneration: 2}", Progressing, "available"},
		{replicas + "status: {observedGeneration: 2, conditions: [{type: ReplicaFailure, status: True, message: quota}]}",
			Degraded, "quota"},

		{pod + "status: {phase: Running, conditions: [{type: Ready, status: True}]}", Healthy, ""},
		{pod + "status: {phase: Running}", Progressing, "ready"},
		{pod + "status: {phase: Running, containerStatuses: [{name: app, lastState: {terminated: {exitCode: 3}}}]}", Degraded, "code 3"},
		{pod + "status: {phase: Pending, initContainerStatuses: [{name: init, state: {waiting: {reason: CrashLoopBackOff}}}]}",
			Degraded, "init: CrashLoopBackOff"},
		{pod + "spec: {restartPolicy: Never}, status: {phase: Pending, containerStatuses: [{state: {waiting: {reason: ErrImagePull}}}]}",
			Degraded, "ErrImagePull"},
		{pod + "spec: {restartPolicy: OnFailure}, status: {phase: Running, " +
			"containerStatuses: [{state: {waiting: {reason: CrashLoopBackOff}}}]}", Progressing, "complete"},
		{pod + "status: {phase: Succeeded}", Healthy, ""},
		{pod + "status: {phase: Failed, containerStatuses: [{name: app, state: {terminated: {exitCode: 137, reason: OOMKilled}}}]}",
			Degraded, "OOMKilled"},
		{pod + "status: {phase: Unknown}", Unknown, ""},

		{job + "status: {conditions: [{type: Complete, status: True}, {type: Failed, status: False}]}", Healthy, ""},
		{job + "status: {conditions: [{type: Complete, status: False}]}", Progressing, ""},
		{job + "status: {conditions: [{type: Failed, status: True, reason: BackoffLimitExceeded}]}", Degraded, "BackoffLimitExceeded"},
		{job + "spec: {suspend: true}, status: {conditions: [{type: Suspended, status: True}]}", Suspended, ""},
		{job + "spec: {suspend: false}, status: {conditions: [{type: Suspended, status: True}]}", Progressing, ""},
		{job + "status: {active: 1, conditions: [{type: Suspended, status: False}]}", Progressing, "1 active"},
	})
}

func TestVerdictsOnOtherBuiltInKinds(t *testing.T) {
	checkVerdicts(t, []verdictCase{
		{claim + "status: {phase: Bound}", Healthy, ""},
		{claim + "status: {phase: Pending}", Progressing, ""},
		{claim + "status: {phase: Lost}", Degraded, ""},
		{service + "spec: {type: ClusterIP}", Healthy, ""},
		{service + "spec: {type: LoadBalancer}", Progressing, ""},
		{ingress + "status: {loadBalancer: {}}", Progressing, ""},
		{ingress + "status: {loadBalancer: {ingress: [{hostname: a}]}}", Healthy, ""},

		{scaler + "status: {}", Progressing, ""},
		{scaler + "status: {conditions: [" + able + ", {type: ScalingActive, status: False, reason: FailedGetResourceMetric}]}",
			Healthy, "FailedGetResourceMetric"},
		{scaler + "status: {conditions: [" + able + ", {type: ScalingActive, status: False, reason: InvalidSelector}]}",
			Degraded, "InvalidSelector"},
		{scaler + "status: {conditions: [{type: AbleToScale, status: False, reason: FailedGetScale}, " +
			"{type: ScalingLimited, status: True}]}", Degraded, ""},
		{scaler + "status: {conditions: [{type: AbleToScale, status: False, reason: FailedUpdateScale}]}", Progressing, ""},
		{scaler + `metadata: {annotations: {autoscaling.alpha.kubernetes.io/conditions: '[{"type": "AbleToScale", "status": True}]'}}`,
			Healthy, ""},

		{api + "status: {conditions: [{type: Available, status: True}]}", Healthy, ""},
		{api + "status: {conditions: [{type: Available, status: False, reason: MissingEndpoints}]}", Progressing, "MissingEndpoints"},
		{definition + "status: {conditions: [{type: Established, status: True}]}", Healthy, ""},
		{definition + "status: {conditions: null}", Progressing, ""},
		{definition + "status: {conditions: [{type: Established, status: True}, {type: NamesAccepted, status: False}]}", Degraded, ""},
		{workflow + "status: {phase: Error}", Degraded, ""},
	})
}

func TestVerdictsOnKindsWithoutARule(t *testing.T) {
	checkVerdicts(t, []verdictCase{
		{custom + "status: {conditions: [{type: Ready, status: True}]}", Healthy, ""},
		{custom + "status: {conditions: [{type: Ready, status: False, message: soon}]}", Progressing, "soon"},
		{custom + "status: {conditions: [{type: Ready, status: True, observedGeneration: 1}]}", Progressing, "generation 2"},
		{custom + "status: {observedGeneration: 1, conditions: [{type: Ready, status: True}]}", Progressing, "generation 2"},
		{custom + "status: {conditions: [{type: Reconciling, status: True}, {type: Stalled, status: True}, {type: Ready, status: True}]}",
			Degraded, ""},
		{custom + "status: {conditions: [{type: Reconciling, status: False}]}", Healthy, ""},
		{custom + "spec: {}", "", ""},
		{custom + "status: {phase: Failed}", "", ""},
		{custom + "status: broken", "", ""},
		{custom + "status: {conditions: [1, {type: [], status: {}}]}", "", ""},
		{custom + "status: {observedGeneration: 2, conditions: [{type: Available, status: False}]}", "", ""},
		{"apiVersion: example.org/v1, kind: Service", "", ""},
		{"apiVersion: v1, kind: ConfigMap", "", ""},
		{"apiVersion: v1, kind: Namespace, status: {phase: Active}", "", ""},
		{"apiVersion: batch/v1, kind: CronJob, status: {active: [{}]}", "", ""},
		{seen + "apiVersion: policy/v1, kind: PodDisruptionBudget, status: {observedGeneration: 1}", "", ""},
	})
}
