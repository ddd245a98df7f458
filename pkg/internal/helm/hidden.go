package helm

import (
	"encoding/json"
	"slices"

	"github.com/keelson/keelson/pkg/internal/twin"
	"github.com/keelson/keelson/pkg/internal/values"
)

const hiddenVersion = 1

// maxAnnotation leaves room for others within the 256 KiB that all annotations of an object may have.
const maxAnnotation = 64 << 10

// Hidden is the stored list of a revision's places that depend on a secret.
type Hidden struct {
	Version int `json:"version"`
	// Objects has the places of each object that has any, by its index in AllObjects.
	Objects map[int]*twin.Places `json:"objects,omitempty"`
	// Unknown is set if the revision has secrets, but their places were too many to store or cannot be read.
	Unknown bool `json:"unknown,omitempty"`
}

// NewHidden returns the list in today's format.
func NewHidden(objects map[int]*twin.Places) *Hidden {
	return &Hidden{Version: hiddenVersion, Objects: objects}
}

// Known reports whether the list is there and complete. It takes a nil.
func (h *Hidden) Known() bool { return h != nil && !h.Unknown }

func (h *Hidden) encode() string {
	if h == nil {
		return ""
	}
	text, _ := json.Marshal(h) // it has only numbers and texts
	if len(text) > maxAnnotation {
		return (&Hidden{Version: hiddenVersion, Unknown: true}).encode()
	}
	return string(text)
}

func decodeHidden(text string) *Hidden {
	if text == "" {
		return nil
	}
	var hidden Hidden
	if json.Unmarshal([]byte(text), &hidden) != nil || hidden.Version != hiddenVersion {
		return &Hidden{Version: hiddenVersion, Unknown: true}
	}
	return &hidden
}

// encodePaths shortens the paths until they fit. A shorter path covers all that lies beneath it.
func encodePaths(paths []values.Path) string {
	if len(paths) == 0 {
		return ""
	}
	text, _ := json.Marshal(paths) // lists of strings always encode
	if len(text) <= maxAnnotation {
		return string(text)
	}
	longest := len(slices.MaxFunc(paths, func(a, b values.Path) int { return len(a) - len(b) }))
	var shorter []values.Path
	for _, path := range paths {
		shorter = append(shorter, path[:min(len(path), longest-1)])
	}
	return encodePaths(slices.CompactFunc(shorter, slices.Equal))
}

// coversPaths reports whether each of the paths is among the stored ones, or lies beneath one.
func coversPaths(stored, paths []values.Path) bool {
	known := map[string]bool{}
	for _, path := range stored {
		known[path.String()] = true
	}
	isCovered := func(path values.Path) bool {
		for length := range len(path) + 1 {
			if known[path[:length].String()] {
				return true
			}
		}
		return false
	}
	return !slices.ContainsFunc(paths, func(path values.Path) bool { return !isCovered(path) })
}
