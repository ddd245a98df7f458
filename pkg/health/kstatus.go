package health

import (
	"cmp"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/cli-utils/pkg/kstatus/status"
)

// byKstatus judges a kind with no check of its own. kstatus calls every object current in
// which it sees nothing wrong, so Healthy is returned only where a condition confirms it.
func byKstatus(kind Match, object map[string]any) Result {
	if kind == (Match{"policy", "PodDisruptionBudget"}) {
		return Result{} // its status is about other objects' pods
	}
	conditions := conditionsOf(object)
	generation, _ := integerAt(object, "metadata", "generation")
	// kstatus gets only what it can read, in the types that it insists on, and in one order:
	// it stops at the first condition that decides.
	var readable []any
	backed := false
	for _, name := range []string{"Stalled", "Reconciling", "Ready"} {
		c := conditions.get(name)
		if c.Status == "" {
			continue
		}
		if c.observedGeneration > 0 && c.observedGeneration < generation && (name == "Ready" || c.Status == "True") {
			return Result{Progressing, waitingFor(generation), ByKstatus}
		}
		backed = backed || name == "Ready" && c.Status == "True" || name == "Reconciling" && c.Status == "False"
		readable = append(readable, map[string]any{"type": name, "status": c.Status, "message": c.describe()})
	}
	if observed, ok := integerAt(object, "status", "observedGeneration"); ok && observed < generation {
		return Result{Progressing, waitingFor(generation), ByKstatus}
	}
	computed, err := status.Compute(&unstructured.Unstructured{Object: map[string]any{"status": map[string]any{"conditions": readable}}})
	switch {
	case err != nil:
		return Result{Unknown, err.Error(), ByKstatus}
	case computed.Status == status.FailedStatus:
		return Result{Degraded, computed.Message, ByKstatus}
	case computed.Status != status.CurrentStatus:
		return Result{Progressing, computed.Message, ByKstatus}
	case backed:
		return Result{Healthy, conditions.get("Ready").Message, ByKstatus}
	default:
		return Result{}
	}
}

// condition is an entry of status.conditions. Its Status is True, False, Unknown or "".
type condition struct {
	Type, Status, Reason, Message string

	observedGeneration int64
}

func (c condition) describe() string {
	if c.Reason != "" && c.Message != "" {
		return c.Reason + ": " + c.Message
	}
	return cmp.Or(c.Message, c.Reason, c.Type+" is "+c.Status)
}

type conditionList []condition

// get returns the condition of a type, or a zero one.
func (l conditionList) get(name string) condition {
	for _, c := range l {
		if c.Type == name {
			return c
		}
	}
	return condition{}
}

// conditionsOf is lenient, since a custom resource's status can have any shape.
func conditionsOf(object map[string]any) conditionList {
	items, _ := fieldAt(object, "status", "conditions").([]any)
	var list conditionList
	for _, item := range items {
		entry, _ := item.(map[string]any)
		c := condition{Type: textAt(entry, "type"), Reason: textAt(entry, "reason"), Message: textAt(entry, "message")}
		c.observedGeneration, _ = integerAt(entry, "observedGeneration")
		switch entry["status"] {
		case "True", "true", true:
			c.Status = "True"
		case "False", "false", false:
			c.Status = "False"
		default:
			c.Status = "Unknown"
		}
		list = append(list, c)
	}
	return list
}

func fieldAt(object map[string]any, path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(object, path...) // nil when there is no such path
	return value
}

func textAt(object map[string]any, path ...string) string {
	text, _ := fieldAt(object, path...).(string)
	return text
}

func integerAt(object map[string]any, path ...string) (int64, bool) {
	switch value := fieldAt(object, path...).(type) {
	case int64:
		return value, true
	case int:
		return int64(value), true
	case float64:
		return int64(value), true
	case string: // as Argo Rollouts writes its observedGeneration
		number, err := strconv.ParseInt(value, 10, 64)
		return number, err == nil
	default:
		return 0, false
	}
}
