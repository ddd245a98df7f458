package charts

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/keelson/keelson/pkg/internal/memo"
)

var (
	topLevelKey = regexp.MustCompile(`^[A-Za-z]\w*:( |$)`)
	chartKey    = regexp.MustCompile(`^"?([\w.+/-]+)"?:( \[\]| null)?$`)
)

// indexEntry is the little that is needed of one version of a chart.
type indexEntry struct {
	Version string
	Digest  string
	URLs    []string
	Removed bool
	// Deprecated is of any type, so that an odd value does not make the index unreadable.
	Deprecated any
}

// index is a repository's index.yaml.
//
// Parsing a large one takes seconds and many times its size in memory, for the sake of
// one chart among hundreds. Index generators all write block style, so the text is cut
// into entries by indentation and only the wanted ones are parsed. Anything unexpected
// falls back to parsing it whole.
type index struct {
	// pieces holds the text of each chart's entries; it is nil if the text cannot be cut.
	pieces map[string][][]byte
	whole  func() (map[string][]indexEntry, error)
	charts memo.Map[string, []indexEntry]
}

func newIndex(data []byte) *index {
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	return &index{
		pieces: cutIndex(data),
		whole:  sync.OnceValues(func() (map[string][]indexEntry, error) { return parseIndex(data) }),
	}
}

// entries returns the chart's versions that can be downloaded.
func (x *index) entries(name string) ([]indexEntry, error) {
	return x.charts.Do(name, func() ([]indexEntry, error) {
		entries, ok := x.parsePieces(name)
		if !ok {
			all, err := x.whole()
			if err != nil {
				return nil, err
			}
			entries = slices.Clone(all[name])
		}
		return slices.DeleteFunc(entries, func(e indexEntry) bool { return e.Removed || e.Version == "" || len(e.URLs) == 0 }), nil
	})
}

func (x *index) names() []string {
	if x.pieces != nil {
		return slices.Collect(maps.Keys(x.pieces))
	}
	all, _ := x.whole()
	return slices.Collect(maps.Keys(all))
}

// parsePieces fails on a piece that is not whole, such as one with an alias to another.
func (x *index) parsePieces(name string) ([]indexEntry, bool) {
	var entries []indexEntry
	for _, piece := range x.pieces[name] {
		var one []indexEntry
		if yaml.Unmarshal(piece, &one) != nil {
			return nil, false
		}
		entries = append(entries, one...)
	}
	return entries, x.pieces != nil
}

func parseIndex(data []byte) (map[string][]indexEntry, error) {
	var file struct {
		APIVersion string `yaml:"apiVersion"`
		Entries    map[string][]indexEntry
	}
	// The parser's error is dropped because it quotes what the server sent.
	if json.Unmarshal(data, &file) != nil && yaml.Unmarshal(data, &file) != nil {
		return nil, errors.New("it cannot be parsed")
	}
	if file.APIVersion == "" && file.Entries == nil {
		return nil, errors.New("it has no entries")
	}
	return file.Entries, nil
}

// cutIndex returns the text of each list item under entries, by chart, or nil.
func cutIndex(data []byte) map[string][][]byte {
	c := cutter{data: data, pieces: map[string][][]byte{}}
	offset := 0
	for line := range bytes.Lines(data) {
		text := bytes.TrimLeft(line, " ")
		indent := len(line) - len(text)
		text = bytes.TrimRight(text, " \r\n")
		if len(text) > 0 && text[0] != '#' && !c.line(text, indent, offset) {
			return nil
		}
		offset += len(line)
	}
	c.endItem(len(data))
	if len(c.pieces) == 0 {
		return nil
	}
	return c.pieces
}

type cutter struct {
	data   []byte
	pieces map[string][][]byte

	inEntries bool
	// chartIndent and itemIndent are 0 until the first line of their kind.
	chartIndent, itemIndent int
	chart                   string
	// itemStart is the offset of the open item, or 0.
	itemStart int
}

// line takes the next line that has content, and reports whether it fits the layout.
func (c *cutter) line(text []byte, indent, offset int) bool {
	isItem := text[0] == '-' && (len(text) == 1 || text[1] == ' ')
	switch {
	case indent == 0:
		c.endItem(offset)
		c.inEntries = string(text) == "entries:"
		return topLevelKey.Match(text) || string(text) == "..." || string(text) == "---" && len(c.pieces) == 0
	case !c.inEntries:
		return true
	case c.itemStart > 0 && indent > c.itemIndent:
		return true
	case isItem:
		c.endItem(offset)
		if c.itemIndent == 0 {
			c.itemIndent = indent
		}
		c.itemStart = offset
		return c.chart != "" && indent == c.itemIndent && indent >= c.chartIndent
	default:
		c.endItem(offset)
		if c.chartIndent == 0 {
			c.chartIndent = indent
		}
		match := chartKey.FindSubmatch(text)
		if match == nil || indent != c.chartIndent {
			return false
		}
		c.chart = string(match[1])
		c.itemIndent = 0
		_, repeated := c.pieces[c.chart]
		c.pieces[c.chart] = nil
		return !repeated
	}
}

func (c *cutter) endItem(offset int) {
	if c.itemStart > 0 {
		c.pieces[c.chart] = append(c.pieces[c.chart], c.data[c.itemStart:offset])
		c.itemStart = 0
	}
}
