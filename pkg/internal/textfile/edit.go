package textfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/keelson/keelson/pkg/internal/atomicfile"
)

// Verbatim is a file that can be edited and stay as it was saved: its text still has the byte order
// mark and the line ends, and goes back into the same encoding.
type Verbatim struct {
	Path, Text string
	raw        []byte
	encoding   encoding.Encoding
}

// ReadVerbatim reads a file that Read would take.
func ReadVerbatim(path string) (*Verbatim, error) {
	raw, err := ReadRaw(path)
	if err != nil {
		return nil, err
	}
	if _, err := Clean(raw); err != nil {
		return nil, fmt.Errorf("%s: %w", Display(path), err)
	}
	file := &Verbatim{Path: path, raw: raw, encoding: encoding.Nop}
	if bytes.HasPrefix(raw, []byte{0xff, 0xfe}) {
		file.encoding = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	} else if bytes.HasPrefix(raw, []byte{0xfe, 0xff}) {
		file.encoding = unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	file.Text, err = file.encoding.NewDecoder().String(string(raw))
	return file, err
}

// LineEnd returns what ends the file's first line.
func (v *Verbatim) LineEnd() string {
	switch at := strings.IndexAny(v.Text, "\r\n"); {
	case at < 0:
		return "\n"
	case strings.HasPrefix(v.Text[at:], "\r\n"):
		return "\r\n"
	default:
		return v.Text[at : at+1]
	}
}

// Line returns the number of the line that has an offset of the text.
func (v *Verbatim) Line(offset int) int {
	before := v.Text[:offset]
	return 1 + strings.Count(before, "\n") + strings.Count(before, "\r") - strings.Count(before, "\r\n")
}

// Edit returns the edit that gives the file another text.
func (v *Verbatim) Edit(text string) Edit {
	encoded, _ := v.encoding.NewEncoder().Bytes([]byte(text)) // these encodings have every character
	return Edit{Path: v.Path, Before: v.raw, After: encoded}
}

// Edit is new content for one of the user's files.
type Edit struct {
	Path          string
	Before, After []byte
}

// Apply makes all of the edits or none. It refuses a file that has changed since it was read.
func Apply(edits []Edit) error {
	for i, edit := range edits {
		if err := edit.write(); err != nil {
			if undoErr := Undo(edits[:i]); undoErr != nil {
				return fmt.Errorf("%w; restore the files that could not be put back: %w", err, undoErr)
			}
			return fmt.Errorf("%w; no file was changed", err)
		}
	}
	return nil
}

// Undo takes back edits that were applied.
func Undo(edits []Edit) (err error) {
	for _, edit := range edits {
		err = errors.Join(err, Edit{edit.Path, edit.After, edit.Before}.write())
	}
	return err
}

func (e Edit) write() error {
	now, err := ReadRaw(e.Path)
	if err != nil {
		return err
	}
	if !bytes.Equal(now, e.Before) {
		return fmt.Errorf("%s has changed since it was read, so run the command again", Display(e.Path))
	}
	if err := atomicfile.Update(e.Path, e.After, 0o644); err != nil {
		return fmt.Errorf("%s cannot be written: %w", Display(e.Path), cmp.Or(errors.Unwrap(err), err))
	}
	return nil
}
