package redact

import (
	"encoding/json"
	"net/url"
	"strings"

	"github.com/keelson/keelson/pkg/internal/values"
)

// minLine is higher than minAnywhere because the short lines of a secret file are mostly syntax.
const minLine = 8

// parts returns the pieces of a secret that a program may print without the rest: the values in JSON,
// the credentials in a URL, the lines of a file, and the items of a list.
func parts(secret string) (found []string) {
	var document any
	if strings.ContainsAny(secret, "{[") && json.Unmarshal([]byte(secret), &document) == nil {
		values.Walk(document, func(_ values.Path, leaf any) {
			if text, ok := values.Text(leaf); ok {
				found = append(append(found, text), parts(text)...)
			}
		})
		return found
	}
	if !strings.Contains(secret, "\n") {
		return partsOfLine(secret)
	}
	for line := range strings.Lines(secret) {
		line = strings.TrimSpace(line)
		if len(line) < minLine || strings.HasSuffix(line, ":") {
			continue
		}
		found = append(found, line)
		if i := strings.IndexAny(line, ":="); i >= 0 {
			if value := strings.Trim(line[i+1:], ` "',`); len(value) >= minLine {
				found = append(append(found, value), partsOfLine(value)...)
			}
		}
	}
	return found
}

func partsOfLine(line string) (found []string) {
	if address, err := url.Parse(line); err == nil && address.Host != "" {
		password, _ := address.User.Password()
		found = []string{address.User.String(), address.User.Username(), password}
		for _, parameters := range address.Query() {
			found = append(found, parameters...)
		}
		return found
	}
	// This takes apart a,b and user:password, and also host=db password=… with any separator.
	for item := range strings.FieldsFuncSeq(line, func(c rune) bool { return strings.ContainsRune(",;: ", c) }) {
		if _, value, ok := strings.Cut(strings.TrimRight(item, "="), "="); ok {
			item = value
		}
		if item != line && len(item) >= minLine {
			found = append(found, item)
		}
	}
	return found
}
