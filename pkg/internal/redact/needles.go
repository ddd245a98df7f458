package redact

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"html"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// reach says where an occurrence of a needle counts as the secret.
type reach int

const (
	asWhole    reach = iota + 1 // only as a field's whole value
	asWord                      // as a word of a field, or between quotes
	inMessages                  // in any text but a report
	anywhere                    // in any text
	inBase64                    // in any text, together with the base64 around it
)

const (
	minWord     = 3
	minAnywhere = 6
)

// plainWord matches what any manifest may have by chance, such as postgres or IfNotPresent.
var plainWord = regexp.MustCompile(`^[A-Za-z][a-z]{1,13}(?:[A-Z][a-z]{1,13}){0,3}$`)

// needles returns the spellings of a value that must not be printed. Those of a plain word get the given reach.
func needles(value string, ofWord reach) map[string]reach {
	found := map[string]reach{}
	trimmed := strings.TrimSpace(value)
	switch {
	case trimmed == "" || trimmed == "true" || trimmed == "false":
		return found
	case len(trimmed) < minWord:
		found[trimmed] = asWhole
		return found
	case len(trimmed) < minAnywhere:
		found[trimmed] = asWord
		found[base64.StdEncoding.EncodeToString([]byte(value))] = asWord
		return found
	}
	texts := []string{trimmed}
	if decoded, ok := Decoded(trimmed); ok { // a chart may decode it
		texts = append(texts, strings.TrimSpace(decoded))
	}
	for _, text := range texts {
		texts = append(texts, parts(text)...)
	}
	for _, text := range slices.DeleteFunc(texts, func(text string) bool { return len(text) < minAnywhere }) {
		far := anywhere
		if plainWord.MatchString(text) {
			far = ofWord
		}
		for _, spelling := range spellings(text) {
			found[spelling] = max(found[spelling], far)
		}
		for _, core := range base64Cores(text) {
			found[core] = inBase64
		}
	}
	return found
}

// Decoded returns the text that a secret holds in base64, if it holds one.
func Decoded(secret string) (string, bool) {
	decoded, err := base64.StdEncoding.DecodeString(secret)
	isBinary := func(c rune) bool { return !unicode.IsPrint(c) && !unicode.IsSpace(c) }
	return string(decoded), err == nil && len(decoded) >= minAnywhere && utf8.Valid(decoded) && !bytes.ContainsFunc(decoded, isBinary)
}

// spellings are the ways in which JSON, Go, YAML, URLs and HTML write a text, its two cases, and
// how Helm prints it if it is a large number.
func spellings(text string) []string {
	unquoted := func(s string) string { return s[1 : len(s)-1] }
	asJSON, _ := json.Marshal(text) // a string always encodes
	all := []string{
		text,
		unquoted(string(asJSON)),
		unquoted(strconv.Quote(text)),
		unquoted(strconv.Quote(unquoted(string(asJSON)))),
		strings.ReplaceAll(text, "'", "''"),
		strings.ReplaceAll(text, "'", `\'`),
		url.QueryEscape(text),
		url.PathEscape(text),
		html.EscapeString(text),
		strings.ToUpper(text),
		strings.ToLower(text),
	}
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		if float := strconv.FormatFloat(float64(n), 'g', -1, 64); strings.Contains(float, "e") {
			all = append(all, float)
		}
	}
	return all
}

// base64Cores are the characters that text yields in the base64 of any longer text
// that holds it: one run for each of the three places where it can start in a group.
func base64Cores(text string) []string {
	var cores []string
	for offset := range 3 {
		padded := append(make([]byte, offset), text...)
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			cores = append(cores, encoding.EncodeToString(padded)[(offset*8+5)/6:len(padded)*8/6])
		}
	}
	return cores
}

func (r reach) match(text string, s span, field bool) (span, bool) {
	switch r {
	case inBase64:
		for s.from > 0 && isBase64(text[s.from-1]) {
			s.from--
		}
		for s.to < len(text) && (isBase64(text[s.to]) || text[s.to] == '=') {
			s.to++
		}
		return s, true
	case inMessages, anywhere:
		return s, true
	case asWord:
		if field {
			return s, (s.from == 0 || !isWord(text[s.from-1])) && (s.to == len(text) || !isWord(text[s.to]))
		}
		return s, s.from > 0 && s.to < len(text) && isQuote(text[s.from-1]) && (isQuote(text[s.to]) || text[s.to] == '\\')
	default:
		return s, field && s.from == 0 && s.to == len(text)
	}
}

func isAlphanumeric(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
}

func isBase64(c byte) bool { return isAlphanumeric(c) || c == '+' || c == '/' }
func isWord(c byte) bool   { return isAlphanumeric(c) || c == '-' || c == '_' }
func isQuote(c byte) bool  { return c == '"' || c == '\'' || c == '`' }
