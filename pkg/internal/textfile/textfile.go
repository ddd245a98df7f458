// Package textfile reads the files that people edit, so that every parser sees
// UTF-8 with Unix line ends whatever the editor saved.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// MaxSize is the size of the largest file that is read.
const MaxSize = 32 << 20

// ErrTooLarge is about a text of more than MaxSize bytes.
var ErrTooLarge = fmt.Errorf("larger than the limit of %d MiB", MaxSize>>20)

// Read returns the file's text. Errors name the file, and wrap fs.ErrNotExist
// when it is missing.
func Read(path string) ([]byte, error) {
	data, err := ReadRaw(path)
	if err != nil {
		return nil, err
	}
	data, err = Clean(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", Display(path), err)
	}
	return data, nil
}

// ReadRaw is Read for a file whose bytes must stay as they are.
func ReadRaw(path string) ([]byte, error) {
	data, err := readLimited(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", Display(path), err)
	}
	return data, nil
}

func readLimited(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(io.LimitReader(f, MaxSize+1))
	if len(data) > MaxSize {
		return nil, ErrTooLarge
	}
	return data, err
}

const byteOrderMark = "\ufeff"

// Clean decodes UTF-16, drops byte order marks and turns CRLF and CR into LF.
func Clean(data []byte) ([]byte, error) {
	if bytes.HasPrefix(data, []byte{0xff, 0xfe}) || bytes.HasPrefix(data, []byte{0xfe, 0xff}) {
		decoded, err := unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Bytes(data)
		// The decoder puts U+FFFD in place of half a character.
		if err != nil || bytes.ContainsRune(decoded, utf8.RuneError) {
			return nil, errors.New("its UTF-16 is cut short, or mixed with another encoding; save the file as UTF-8")
		}
		data = decoded
	}
	data = bytes.TrimLeft(data, byteOrderMark)
	// Files that were joined have a mark in the middle, which would become part of a key.
	for _, lineEnd := range []string{"\r\n", "\r", "\n" + byteOrderMark} {
		if bytes.Contains(data, []byte(lineEnd)) {
			data = bytes.ReplaceAll(data, []byte(lineEnd), []byte("\n"))
		}
	}
	number := 0
	for line := range bytes.Lines(data) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, fmt.Errorf("line %d is not UTF-8 text; save the file as UTF-8", number)
		}
	}
	return data, nil
}

// Display spells a path for a message: relative to the working directory when it
// lies beneath it.
func Display(path string) string {
	wd, err := os.Getwd()
	if err != nil {
		return path
	}
	rel, err := filepath.Rel(wd, path)
	if err != nil || strings.HasPrefix(rel, "..") {
		return path
	}
	return rel
}
