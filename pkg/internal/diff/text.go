package diff

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unique"

	"github.com/aymanbagabas/go-udiff"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/redact"
)

// Hunks is the line diff of two masked trees, written as YAML. Either may be nil.
func Hunks(before, after any, context int) []model.Hunk {
	old, changed := write(before), write(after)
	if len(old.paths) == 0 && len(changed.paths) > 0 {
		hunk := model.Hunk{Path: changed.pathAt(0), Lines: make([]model.Line, 0, len(changed.paths))}
		text := unique.Make(changed.text.String()).Value() // a fleet gets the same large CRDs on every cluster
		for line := range strings.Lines(text) {
			hunk.Lines = append(hunk.Lines, model.Line{Op: '+', Text: redact.Untag(strings.TrimSuffix(line, "\n"))})
		}
		return []model.Hunk{hunk}
	}
	oldText := old.text.String()
	unified, err := udiff.ToUnifiedDiff("", "", oldText, udiff.Lines(oldText, changed.text.String()), context)
	if err != nil {
		panic(err) // the edits come from this very text
	}
	var hunks []model.Hunk
	for _, h := range unified.Hunks {
		var hunk model.Hunk
		from, to, located := h.FromLine-1, h.ToLine-1, false
		for _, l := range h.Lines {
			// A copy, or the line would keep the whole object's text in memory.
			line := model.Line{Op: ' ', Text: strings.Clone(redact.Untag(strings.TrimSuffix(l.Content, "\n")))}
			switch l.Kind {
			case udiff.Delete:
				line.Op = '-'
			case udiff.Insert:
				line.Op = '+'
			default:
				from, to = from+1, to+1
			}
			if line.Op == '-' && !located {
				hunk.Path = old.pathAt(from)
				located = true
			} else if line.Op == '+' && !located {
				hunk.Path = changed.pathAt(to)
				located = true
			}
			hunk.Lines = append(hunk.Lines, line)
		}
		if Fields("kind").Get(before) != nil {
			hunk.Lines = trimContext(hunk.Lines)
		}
		hunks = append(hunks, hunk)
	}
	return hunks
}

// trimContext drops the context that belongs to another of the object's top-level fields.
func trimContext(lines []model.Line) []model.Line {
	changed := func(line model.Line) bool { return line.Op != ' ' }
	startsField := func(line model.Line) bool { return !strings.HasPrefix(line.Text, " ") }
	for i, line := range slices.Backward(lines[:slices.IndexFunc(lines, changed)+1]) {
		if startsField(line) {
			lines = lines[i:]
			break
		}
	}
	end := len(lines)
	for i := len(lines) - 1; !changed(lines[i]); i-- {
		if startsField(lines[i]) {
			end = i
		}
	}
	return lines[:end]
}

// writer spells a tree as YAML for people. Unlike a YAML library, it always writes embedded
// text line by line and never folds, so that a one-line change is a one-line diff.
type writer struct {
	text strings.Builder
	// paths has the place of each line: the map or list that holds it.
	paths []*place
	// sections has, for an indented line of embedded YAML, the top-level key that it is under.
	sections map[int]string
}

// place is a path stored as a linked list. That is cheaper than a Path for each line, since few lines need theirs.
type place struct {
	parent *place
	step   Segment
}

func (p *place) path() Path {
	if p == nil {
		return nil
	}
	return append(p.parent.path(), p.step)
}

func write(tree any) *writer {
	w := &writer{sections: map[int]string{}}
	if fields, ok := tree.(map[string]any); tree != nil && (!ok || fields != nil) {
		w.value(nil, "", "", tree)
	}
	return w
}

func (w *writer) pathAt(line int) string {
	if line < 0 || line >= len(w.paths) {
		return ""
	}
	return redact.Untag(strings.TrimSpace(w.paths[line].path().String() + " " + w.sections[line]))
}

func (w *writer) line(path *place, text string) {
	w.text.WriteString(text)
	w.text.WriteByte('\n')
	w.paths = append(w.paths, path)
}

// value writes a value after lead, which is "key:", a list's "-" or nothing. indent is
// that of the lines that follow.
func (w *writer) value(path *place, lead, indent string, value any) {
	var parent *place
	if path != nil {
		parent = path.parent
	}
	start := lead
	if lead != "" {
		start += " "
	}
	// The first child shares the line of a list's dash, but not that of a key.
	first := func() string {
		if strings.HasSuffix(lead, ":") {
			w.line(parent, lead)
			return indent
		}
		return start
	}
	fields, _ := value.(map[string]any)
	items, _ := value.([]any)
	switch text, _ := value.(string); {
	case len(fields) > 0:
		prefix := first()
		for _, name := range slices.SortedFunc(maps.Keys(fields), fieldOrder) {
			w.value(&place{path, Segment{Name: name}}, prefix+scalar(name)+":", indent+"  ", fields[name])
			prefix = indent
		}
	case len(items) > 0:
		prefix := first()
		for i, item := range items {
			step := Segment{Indexed: true, Index: i}
			if name, ok := itemKey("name", item); ok {
				step = Segment{By: "name", Name: name}
			}
			w.value(&place{path, step}, prefix+"-", indent+"  ", item)
			prefix = indent
		}
	case strings.Contains(text, "\n"):
		body, ended := strings.CutSuffix(text, "\n")
		if ended {
			w.line(parent, start+"|")
		} else {
			w.line(parent, start+"|-")
		}
		section := ""
		for line := range strings.SplitSeq(body, "\n") {
			if strings.HasPrefix(line, " ") {
				w.sections[len(w.paths)] = section
			} else if line != "" {
				section = opensSection.FindString(line)
			}
			w.line(path, indent+line)
		}
	default:
		w.line(parent, start+scalar(value))
	}
}

func fieldOrder(a, b string) int {
	rank := func(name string) int {
		return slices.Index([]string{"metadata", "name", "kind", "apiVersion"}, name)
	}
	return cmp.Or(rank(b)-rank(a), cmp.Compare(a, b))
}

var opensSection = regexp.MustCompile(`^[^\s#-]\S*:$`)

// needsQuotes matches a text that YAML would not read back as the same text.
var needsQuotes = regexp.MustCompile(strings.Join([]string{
	`^$`,
	`^[\s!&*?|>'"%@{}\[\],#\x60]`, // it starts with an indicator; \x60 is the backtick
	`[\s:]$|: | #|^- |[[:cntrl:]]`,
	`^(?i:true|false|null|yes|no|on|off|~|-)$`,
	`^[-+]?\.?[0-9][0-9_]*\.?[0-9]*([eE][-+]?[0-9]+)?$`,
}, "|"))

// isWord is a fast check that spares most texts the regular expression. A word starts with a letter,
// is none of YAML's keywords, and has no character that could end it early.
func isWord(text string) bool {
	if text == "" || text[0]|0x20 < 'a' || text[0]|0x20 > 'z' || text[len(text)-1] == ' ' {
		return false
	}
	isKeyword := func(keyword string) bool { return strings.EqualFold(text, keyword) }
	return !slices.ContainsFunc([]string{"true", "false", "null", "yes", "no", "on", "off"}, isKeyword) &&
		!strings.ContainsFunc(text, func(c rune) bool { return c < ' ' || c == 0x7f || c == ':' || c == '#' })
}

func scalar(value any) string {
	switch value := value.(type) {
	case nil:
		return "null"
	case map[string]any:
		return "{}"
	case []any:
		return "[]"
	case string:
		if !isWord(value) && needsQuotes.MatchString(value) {
			return strconv.Quote(value)
		}
		return value
	default:
		return fmt.Sprint(value)
	}
}

// IsVersionLabel reports whether charts repeat their version in the label.
func IsVersionLabel(key string) bool {
	return key == "helm.sh/chart" || key == "chart" || key == "app.kubernetes.io/version"
}

// LabelsOnly reports whether nothing changes but the labels in which charts repeat their
// version, and whether some of those are in a template, where they restart pods.
func LabelsOnly(changes []Path) (only, restarts bool) {
	for _, path := range changes {
		n := len(path)
		if n < 3 || path[n-3].Name != "metadata" || path[n-2].Name != "labels" || !IsVersionLabel(path[n-1].Name) {
			return false, false
		}
		restarts = restarts || path.Under(Fields("spec", "template"))
	}
	return len(changes) > 0, restarts
}
