// Package health judges Kubernetes objects: with Lua checks in Argo CD's format, with rules
// for the built-in kinds, and with kstatus for the rest.
//
// [Load] reads a bundle of checks, and [NewChecker] combines bundles into a [Checker].
package health

// Status is a verdict, spelt as Argo CD spells it.
type Status string

// The statuses, from best to worst.
const (
	Healthy     Status = "Healthy"
	Suspended   Status = "Suspended"
	Progressing Status = "Progressing"
	Missing     Status = "Missing"
	Degraded    Status = "Degraded"
	Unknown     Status = "Unknown"
)

func statusNames() []string {
	return []string{string(Healthy), string(Suspended), string(Progressing), string(Missing), string(Degraded), string(Unknown)}
}

// Source says what gave a verdict.
type Source string

// The sources, in the order in which they are asked.
const (
	ByDeletion Source = "deletion"
	ByScript   Source = "script"
	ByRule     Source = "rule"
	ByKstatus  Source = "kstatus"
	// ByNothing marks an object that is not gated.
	ByNothing Source = ""
)

// Result is the verdict on one object. Status is "" exactly when By is ByNothing.
type Result struct {
	Status  Status
	Message string
	By      Source
}
