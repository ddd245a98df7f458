package twin

import (
	"iter"
	"slices"
	"strings"
	"unicode/utf8"
)

// Line is a hidden line of a text, of which the first Head and the last Tail bytes are public.
type Line struct {
	Index int `json:"index"`
	Head  int `json:"head,omitempty"`
	Tail  int `json:"tail,omitempty"`
}

func (l Line) middle(line string) string { return line[l.Head : len(line)-l.Tail] }

// hole stands for the hidden part of a line. It is equal to nothing in a manifest.
const hole = "\x00"

// linesOf yields the hidden lines of a text. Places that do not fit the text hide all of it.
func (p *Places) linesOf(lines []string) iter.Seq2[string, Line] {
	return func(yield func(string, Line) bool) {
		if p == nil {
			return
		}
		hidden := p.Lines
		misfit := func(l Line) bool {
			return min(l.Index, l.Head, l.Tail) < 0 || l.Index >= len(lines) || l.Head+l.Tail > len(lines[l.Index])
		}
		if len(hidden) == 0 || slices.ContainsFunc(hidden, misfit) {
			hidden = make([]Line, len(lines))
			for i := range hidden {
				hidden[i].Index = i
			}
		}
		for _, l := range hidden {
			if !yield(lines[l.Index], l) {
				return
			}
		}
	}
}

func isBlank(line string) bool { return strings.TrimSpace(line) == "" }

func count(lines []string) map[string]int {
	counts := make(map[string]int, len(lines))
	for _, line := range lines {
		counts[line]++
	}
	return counts
}

// compareTexts hides each line that some twin lacks, or has less often.
func (c Comparison) compareTexts(actual string, twins []string) *Places {
	if !slices.ContainsFunc(twins, func(twin string) bool { return twin != actual }) && !c.suspects(actual) {
		return nil
	}
	lines := strings.Split(actual, "\n")
	counts := count(lines)
	twinCounts := make([]map[string]int, len(twins))
	twinFrames := make([]frames, len(twins))
	for i, twin := range twins {
		twinLines := strings.Split(twin, "\n")
		twinCounts[i] = count(twinLines)
		twinFrames[i] = newFrames(slices.DeleteFunc(twinLines, func(line string) bool { return counts[line] > 0 }))
	}
	var hidden []Line
	for i, line := range lines {
		lacking := func(twin map[string]int) bool { return twin[line] < counts[line] }
		if isBlank(line) && len(lines) > 1 || !slices.ContainsFunc(twinCounts, lacking) && !c.suspects(line) {
			continue
		}
		at := Line{}
		if c.Suspect == nil {
			at = narrowest(line, twinFrames)
		}
		at.Index = i
		hidden = append(hidden, at)
	}
	// With no hidden line, the difference is in the order of the lines, or in those that are missing.
	if len(hidden) == 0 && isBlank(actual) || len(hidden) == 1 && len(lines) == 1 && hidden[0] == (Line{}) {
		return all()
	}
	if len(hidden) == 0 {
		return nil
	}
	return &Places{Lines: hidden}
}

// narrowest returns the head and the tail that a line has in common with a line of each twin.
func narrowest(line string, twins []frames) Line {
	at := Line{Head: len(line), Tail: len(line)}
	for _, twin := range twins {
		around := twin.around(line)
		at.Head = min(at.Head, around.Head)
		at.Tail = min(at.Tail, around.Tail)
	}
	return at
}

// frames are sorted lines that hold no secret. They tell how much of a similar line can be shown.
type frames []string

func newFrames(lines []string) frames {
	slices.Sort(lines)
	return slices.Compact(lines)
}

// maxTried bounds the frames with the same head whose tails are tried.
const maxTried = 8

// around returns the longest head that a line has in common with a frame, and their common tail.
// Both stop between words, so that they cannot reach into a secret that starts or ends like its stand-in.
func (f frames) around(line string) (at Line) {
	next, _ := slices.BinarySearch(f, line)
	for _, frame := range f[max(0, next-1):min(len(f), next+1)] {
		at.Head = max(at.Head, commonHead(line, frame))
	}
	head := line[:at.Head]
	first, _ := slices.BinarySearch(f, head)
	for _, frame := range f[first:min(len(f), first+maxTried)] {
		if rest, ok := strings.CutPrefix(frame, head); ok {
			at.Tail = max(at.Tail, commonTail(line[at.Head:], rest))
		}
	}
	return at
}

func commonHead(a, b string) (length int) {
	for i, c := range a {
		end := i + utf8.RuneLen(c)
		if c == utf8.RuneError || end > len(b) || a[i:end] != b[i:end] {
			break
		}
		if isSeparator(c) {
			length = end
		}
	}
	return length
}

func commonTail(a, b string) (length int) {
	for from := len(a); from > 0; {
		c, size := utf8.DecodeLastRuneInString(a[:from])
		from -= size
		matched := len(a) - from
		if matched > len(b) || a[from:from+size] != b[len(b)-matched:][:size] {
			break
		}
		if isSeparator(c) && !isPadding(a[from:]) {
			length = matched
		}
	}
	return length
}

// isPadding reports whether a tail starts with the end of a base64 text, which tells of its length.
func isPadding(tail string) bool {
	rest := strings.TrimLeft(tail, "=")
	next, _ := utf8.DecodeRuneInString(rest)
	return len(rest) < len(tail) && isSeparator(next)
}
