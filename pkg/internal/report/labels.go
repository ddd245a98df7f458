package report

import (
	"regexp"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/plan"
)

// ownLabelIndent is that of the labels of the object itself.
const ownLabelIndent = 4

// inMetadata matches the path of a hunk that starts in an object's metadata, or in that of one of its templates.
var inMetadata = regexp.MustCompile(`^(spec\.([\w\[\]-]+\.)*)?metadata\b`)

// withoutVersionLabels returns an object's hunks without the new values of the labels in which charts repeat their
// version. A label that comes or goes stays, and so do those of an object that is replaced, which may be the reason.
// It reports whether it left any out, and whether one of those is in a pod template, where it restarts pods.
func withoutVersionLabels(o plan.Object) (hunks []model.Hunk, folded, restarts bool) {
	if o.Change == plan.Replace {
		return o.Hunks, false, false
	}
	for _, hunk := range o.Hunks {
		labels := versionLabels(hunk)
		if len(labels) == 0 {
			hunks = append(hunks, hunk)
			continue
		}
		folded = true
		restarts = restarts || o.Hook == "" && strings.HasPrefix(hunk.Path, "spec.template.")
		rest, end := model.Hunk{Path: hunk.Path}, 0
		for i, line := range hunk.Lines {
			if labels[i] {
				continue
			}
			rest.Lines = append(rest.Lines, line)
			// What follows the last change is its context, up to the next label.
			if line.Op != ' ' || end > 0 && end == len(rest.Lines)-1 && !labels[i-1] {
				end = len(rest.Lines)
			}
		}
		if end > 0 {
			rest.Lines = rest.Lines[:end]
			hunks = append(hunks, rest)
		}
	}
	return hunks, folded, restarts
}

// versionLabels returns the numbers of the lines that give a version label another value.
func versionLabels(hunk model.Hunk) map[int]bool {
	if !inMetadata.MatchString(hunk.Path) {
		return nil
	}
	type label struct {
		parent int
		key    string
	}
	first := slices.IndexFunc(hunk.Lines, func(line model.Line) bool { return line.Op != ' ' })
	removals, found := map[label]int{}, map[int]bool{}
	for i, line := range hunk.Lines {
		key, _, _ := strings.Cut(strings.TrimLeft(line.Text, " "), ": ")
		if line.Op == ' ' || !diff.IsVersionLabel(key) {
			continue
		}
		// A hunk that starts in the object's own metadata may reach into a pod template, where a label restarts pods.
		if strings.HasPrefix(hunk.Path, "metadata") && len(indentOf(line.Text)) > ownLabelIndent {
			continue
		}
		parent := parentOf(hunk.Lines, i)
		besideFirst := parent == parentOf(hunk.Lines, first) && indentOf(line.Text) == indentOf(hunk.Lines[first].Text)
		if parent >= 0 && strings.TrimSpace(hunk.Lines[parent].Text) != "labels:" ||
			parent < 0 && (!besideFirst || !strings.HasSuffix(hunk.Path, "metadata.labels")) {
			continue
		}
		if removal, ok := removals[label{parent, key}]; ok && line.Op == '+' {
			found[removal], found[i] = true, true
		} else if line.Op == '-' {
			removals[label{parent, key}] = i
		}
	}
	return found
}

// parentOf returns the nearest earlier line that is indented less, or -1 if the hunk has none.
func parentOf(lines []model.Line, i int) int {
	for j, line := range slices.Backward(lines[:i]) {
		if len(indentOf(line.Text)) < len(indentOf(lines[i].Text)) {
			return j
		}
	}
	return -1
}
