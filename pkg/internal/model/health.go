package model

// Health is a target's verdict. Status is empty when it was not judged, or has no gated object.
type Health struct {
	Status  string
	Message string
	Passes  bool
	// NotGated are the custom resources that have no check, and the objects that the state exempts.
	NotGated []string
}

// ResourcePolicyAnnotation is Helm's annotation that keeps an object from being deleted.
const ResourcePolicyAnnotation = "helm.sh/resource-policy"

// RemovesItself reports whether the object is a Job that is deleted some time after it has ended.
func RemovesItself(ref Ref, object map[string]any) bool {
	spec, _ := object["spec"].(map[string]any)
	return ref.Is("batch", "Job") && spec["ttlSecondsAfterFinished"] != nil
}

// RunsOnce reports whether the object is a Job, or a Pod that is not started again once it has ended.
func RunsOnce(ref Ref, object map[string]any) bool {
	spec, _ := object["spec"].(map[string]any)
	return ref.Is("batch", "Job") || ref.Is("", "Pod") && (spec["restartPolicy"] == "Never" || spec["restartPolicy"] == "OnFailure")
}
