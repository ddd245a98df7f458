package plan

import (
	"time"

	"github.com/keelson/keelson/pkg/internal/model"
)

// Change is what happens, or has happened, to an object.
type Change string

// The changes. Drifted is an edit by someone else to an object that the run leaves alone.
const (
	Create  Change = "create"
	Update  Change = "update"
	Replace Change = "replace"
	Delete  Change = "delete"
	Drifted Change = "drift"
)

// Object is one object's part of a step.
type Object struct {
	Ref    model.Ref
	Change Change
	// Hook is the event at which a Helm hook runs. It is empty for other objects.
	Hook string
	// Note qualifies the change, such as the immutable field that forces a replace.
	Note  string
	Hunks []model.Hunk
	// Fields are those that an update or a replace changes, and After is the object once it is
	// written. Both are filled in only for a plan that is to be printed as JSON.
	Fields []Field
	After  map[string]any
	// LabelsOnly is set when nothing but chart and version labels change, and Restarts when some
	// of those are in a pod template.
	LabelsOnly bool
	Restarts   bool
	Drift      []Drift
	// IgnoreRule is the ignoreDifferences entry that would hide Drift.
	IgnoreRule  string
	Fingerprint ObjectFingerprint
}

// Field is one changed value. Before or After is nil where the field is absent.
type Field struct {
	Path          string
	Before, After any
}

// Drift is a field that someone else changed or removed. An empty Path is the whole object.
type Drift struct {
	Path string
	// Lines go from the applied value to the live one.
	Lines []model.Line
	// Before is the applied value and After the live one, both masked. Only JSON has them.
	Before, After any
	// Backport is nil if no value was sought that would keep the edit.
	Backport *Backport
	// Added is set for a field that the state does not have, and Removed for one that the cluster does not.
	Added, Removed bool
	// Manager is the field manager that made the edit, where the server recorded it.
	Manager string
	// Time is when that manager last wrote the object, or zero.
	Time time.Time
	// Overwritten is set when the run puts the field back.
	Overwritten bool
}

// Backport is a change to a release's values with which the chart renders a hand edit. Key is empty if none was found.
type Backport struct {
	Key string
	// Value is masked. With Remove there is none, and the key is to be taken out.
	Value  any
	Remove bool
	// At is where the key is written. Its Line is 0 if the key is yet to be added to that file.
	At model.Position
	// OtherFields counts the fields that the value changes besides the edited one.
	OtherFields int
	// Caution is what else the user must do or know, if anything.
	Caution string
}

// MapTexts returns a copy of a JSON tree in which f has been applied to every key and text.
func MapTexts(tree any, f func(string) string) any {
	switch tree := tree.(type) {
	case string:
		return f(tree)
	case []any:
		items := make([]any, len(tree))
		for i, item := range tree {
			items[i] = MapTexts(item, f)
		}
		return items
	case map[string]any:
		if tree == nil {
			return nil
		}
		fields := make(map[string]any, len(tree))
		for name, field := range tree {
			fields[f(name)] = MapTexts(field, f)
		}
		return fields
	default:
		return tree
	}
}

// TestHook is the Hook of a chart's test. A plan may show one, and never runs it.
const TestHook = "test"
