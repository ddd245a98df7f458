package health

import (
	"cmp"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// rule judges one of the built-in kinds. It looks conditions up by type, so their order
// plays no part.
type rule func(object map[string]any) (Status, string)

func ruleFor(kind Match) rule {
	switch kind.key() {
	case "apps/Deployment":
		return typed(deploymentHealth)
	case "apps/StatefulSet":
		return typed(statefulSetHealth)
	case "apps/DaemonSet":
		return typed(daemonSetHealth)
	case "apps/ReplicaSet", "ReplicationController":
		return replicaSetHealth
	case "Pod":
		return typed(podHealth)
	case "batch/Job":
		return jobHealth
	case "PersistentVolumeClaim":
		return claimHealth
	case "Service":
		return serviceHealth
	case "networking.k8s.io/Ingress", "extensions/Ingress":
		return addressHealth
	case "autoscaling/HorizontalPodAutoscaler":
		return autoscalerHealth
	case "apiregistration.k8s.io/APIService":
		return apiServiceHealth
	case "apiextensions.k8s.io/CustomResourceDefinition":
		return definitionHealth
	case "argoproj.io/Workflow":
		return workflowHealth
	default:
		return nil
	}
}

func typed[T any](judge func(*T) (Status, string)) rule {
	return func(object map[string]any) (Status, string) {
		var value T
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object, &value); err != nil {
			return Unknown, fmt.Sprintf("this is not a valid %s: %v", kindOf(object).Kind, err)
		}
		return judge(&value)
	}
}

func waitingFor(generation int64) string {
	return fmt.Sprintf("waiting for the controller to see generation %d", generation)
}

func jobHealth(object map[string]any) (Status, string) {
	conditions := conditionsOf(object)
	for _, outcome := range []struct {
		condition string
		status    Status
	}{{"Failed", Degraded}, {"FailureTarget", Degraded}, {"Complete", Healthy}} {
		if c := conditions.get(outcome.condition); c.Status == "True" {
			return outcome.status, c.describe()
		}
	}
	// The condition outlives the field for a moment when a Job is resumed.
	if c := conditions.get("Suspended"); c.Status == "True" && fieldAt(object, "spec", "suspend") != false {
		return Suspended, c.describe()
	}
	active, _ := integerAt(object, "status", "active")
	failed, _ := integerAt(object, "status", "failed")
	return Progressing, fmt.Sprintf("waiting for the job to complete: %d active, %d failed", active, failed)
}

func claimHealth(object map[string]any) (Status, string) {
	switch phase := corev1.PersistentVolumeClaimPhase(textAt(object, "status", "phase")); phase {
	case corev1.ClaimBound:
		return Healthy, ""
	case corev1.ClaimPending, "":
		return Progressing, "waiting for a volume to be bound"
	case corev1.ClaimLost:
		return Degraded, "the claim has lost its volume"
	default:
		return Unknown, fmt.Sprintf("unknown phase %q", phase)
	}
}

func serviceHealth(object map[string]any) (Status, string) {
	if textAt(object, "spec", "type") != string(corev1.ServiceTypeLoadBalancer) {
		return Healthy, ""
	}
	return addressHealth(object)
}

func addressHealth(object map[string]any) (Status, string) {
	if addresses, _ := fieldAt(object, "status", "loadBalancer", "ingress").([]any); len(addresses) == 0 {
		return Progressing, "waiting for a load balancer's address"
	}
	return Healthy, ""
}

// autoscalerHealth does not hold missing metrics against an autoscaler: new pods have none,
// and the release that serves them may come later.
func autoscalerHealth(object map[string]any) (Status, string) {
	conditions := conditionsOf(object)
	if v1 := textAt(object, "metadata", "annotations", "autoscaling.alpha.kubernetes.io/conditions"); v1 != "" && len(conditions) == 0 {
		if err := json.Unmarshal([]byte(v1), &conditions); err != nil {
			return Unknown, "the annotation with the conditions is not valid: " + err.Error()
		}
	}
	generation, _ := integerAt(object, "metadata", "generation")
	observed, reported := integerAt(object, "status", "observedGeneration")
	able, active := conditions.get("AbleToScale"), conditions.get("ScalingActive")
	switch {
	case reported && observed < generation:
		return Progressing, waitingFor(generation)
	case able.Status == "False" && able.Reason == "FailedGetScale":
		return Degraded, able.describe()
	case active.Status == "False" && (active.Reason == "InvalidSelector" || active.Reason == "AmbiguousSelector"):
		return Degraded, active.describe()
	case able.Status == "":
		return Progressing, "waiting for the autoscaler to find its target"
	case able.Status != "True":
		return Progressing, able.describe()
	case active.Status == "False":
		return Healthy, active.describe()
	default:
		return Healthy, ""
	}
}

func apiServiceHealth(object map[string]any) (Status, string) {
	switch available := conditionsOf(object).get("Available"); available.Status {
	case "True":
		return Healthy, ""
	case "":
		return Progressing, "waiting for the API to be available"
	default:
		return Progressing, available.describe()
	}
}

func definitionHealth(object map[string]any) (Status, string) {
	conditions := conditionsOf(object)
	if names := conditions.get("NamesAccepted"); names.Status == "False" {
		return Degraded, names.describe()
	}
	if conditions.get("Established").Status != "True" {
		return Progressing, "waiting for the definition to be established"
	}
	return Healthy, ""
}

func workflowHealth(object map[string]any) (Status, string) {
	message := textAt(object, "status", "message")
	switch phase := textAt(object, "status", "phase"); phase {
	case "Succeeded":
		return Healthy, message
	case "Failed", "Error":
		return Degraded, cmp.Or(message, "the workflow failed")
	case "", "Pending", "Running":
		return Progressing, cmp.Or(message, "waiting for the workflow to complete")
	default:
		return Unknown, fmt.Sprintf("unknown phase %q", phase)
	}
}
