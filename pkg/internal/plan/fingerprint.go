package plan

import "github.com/keelson/keelson/pkg/internal/diff"

// Masked texts cannot be compared: every password reads "(hidden)". So the planner adds
// fingerprints, which are keyed hashes of the real values. The key is in no plan, so the reader of
// a plan cannot test a guess against them.

// StepFingerprint identifies what a step was planned from.
type StepFingerprint struct {
	// KeySource names the object in the cluster whose UID is part of the key, if there is one.
	KeySource KeySource
	// KeyCheck is equal in two steps if their keys are. It is empty if no key could be made, and
	// the step then has no other fingerprints.
	KeyCheck string
	// Inputs stands for the chart, the values and the settings that decide what is written.
	Inputs string
	// BaseRevision is the newest revision that was not written under this plan's ID.
	BaseRevision int
	// Unstable are the fields that differ from one render to the next. Fingerprints leave them out.
	Unstable []UnstableField
}

// KeySource is one of the release's revisions, a namespace, or neither.
type KeySource struct {
	Revision  int
	Namespace string
}

// UnstableField names its object by the place where it is rendered, since the name may be random.
type UnstableField struct {
	Slot string
	Path diff.Path
}

// ObjectFingerprint identifies one write.
type ObjectFingerprint struct {
	// Identity stands for the object's kind and name or, if the name is unstable, for its slot.
	Identity string
	// Content stands for the object as it is rendered.
	Content string
	// Fields has one entry for each field that is patched, made from its path and both its values.
	Fields []string
	// Losses has one entry for each thing of someone else's that the write takes: a hand edit that
	// it overwrites, or the ownership of the object.
	Losses []string
	// Contested is set when something else in the run may create the object first.
	Contested bool
	// Leftover is set on an object with an unstable name that an earlier try of this plan created.
	Leftover bool
}
