package page

import (
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"
)

// Rollout is the order of a run, as a picture.
type Rollout struct {
	// Stages go from left to right. The environments of one do not wait for each other.
	Stages [][]Phase
	Needs  Graph
}

// Phase is an environment's part in a rollout.
type Phase struct {
	Name string
	// After names the environments that it waits for, and Policy says what a failure does.
	After, Policy string
	Waves         []Wave
}

// Wave is some clusters that go together. Name is empty in an environment with no waves.
type Wave struct {
	Name     string
	Clusters []Label
	// Soak follows the wave, if it is not empty.
	Soak string
}

// Timeline shows when each release was written.
type Timeline struct {
	Length string
	Bars   []Bar
}

// Bar is one release on one cluster. Its numbers are percentages of the run. It waits until Start.
type Bar struct {
	Link
	Result       Label
	Start, Width float64
	Took, Waited string
}

// Graph is a drawing of boxes, with an arrow to each from those that it needs.
type Graph struct {
	Width, Height int
	Boxes         []Box
	// Arrows are SVG paths.
	Arrows []string
}

// Box is a release in a Graph. Needs has the names of all that it needs directly.
type Box struct {
	Link
	Tone                Tone
	Needs               []string
	X, Y, Width, Height int
}

// The measures of a drawing, in pixels.
const (
	letterWidth = 8
	boxPadding  = 20
	boxHeight   = 30
	rowGap      = 14
	columnGap   = 56
)

// Columns puts each name one column to the right of all that it waits for. A cycle is cut where it closes.
func Columns(names []string, waitsFor func(string) []string) (columns [][]string) {
	depths := map[string]int{}
	var depth func(string) int
	depth = func(name string) int {
		if _, known := depths[name]; !known {
			depths[name] = 0
			for _, earlier := range waitsFor(name) {
				depths[name] = max(depths[name], depth(earlier)+1)
			}
		}
		return depths[name]
	}
	byDepth := map[int][]string{}
	for _, name := range names {
		byDepth[depth(name)] = append(byDepth[depth(name)], name)
	}
	for _, d := range slices.Sorted(maps.Keys(byDepth)) {
		columns = append(columns, byDepth[d])
	}
	return columns
}

// Draw places the boxes. It leaves out an arrow that two others imply.
func Draw(boxes []Box) (g Graph) {
	byName := map[string]*Box{}
	var names []string
	for i, box := range boxes {
		byName[box.Text] = &boxes[i]
		names = append(names, box.Text)
	}
	x := 1
	for _, column := range Columns(names, func(name string) []string { return byName[name].Needs }) {
		width := 0
		for _, name := range column {
			width = max(width, utf8.RuneCountInString(name)*letterWidth+boxPadding)
		}
		for row, name := range column {
			box := byName[name]
			box.X, box.Y, box.Width, box.Height = x, 1+row*(boxHeight+rowGap), width, boxHeight
			g.Height = max(g.Height, box.Y+boxHeight+1)
		}
		g.Width = x + width + 1
		x += width + columnGap
	}
	for _, box := range boxes {
		implied := map[string]bool{}
		for _, need := range box.Needs {
			for _, indirect := range byName[need].Needs {
				implied[indirect] = true
			}
		}
		for _, need := range box.Needs {
			if !implied[need] {
				g.Arrows = append(g.Arrows, arrow(*byName[need], box))
			}
		}
	}
	g.Boxes = boxes
	return g
}

func arrow(from, to Box) string {
	x1, y1, x2, y2 := from.X+from.Width, from.Y+boxHeight/2, to.X, to.Y+boxHeight/2
	return fmt.Sprintf("M%d %dC%d %d %d %d %d %d", x1, y1, x1+columnGap/2, y1, x2-columnGap/2, y2, x2, y2)
}
