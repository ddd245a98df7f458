package twin

import (
	"crypto/sha256"
	"encoding/base64"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/keelson/keelson/pkg/internal/redact"
)

// StandIn returns the value that replaces a secret in this variant. Place tells one secret from
// another, and must not depend on the secret. Labels are those of its Labels that may stay.
// A boolean, a null and an empty text are no secrets, and are returned as they are.
func (v Variant) StandIn(place string, secret any, labels Words) any {
	switch secret := secret.(type) {
	case string:
		if secret == "" {
			return secret
		}
		if v.KeepsForm {
			return v.ofSameForm(secret, labels)
		}
		return v.blankText(place)
	case int:
		return int(v.number(float64(secret)))
	case float64:
		return v.number(secret)
	case time.Time:
		return pick(v, time.Unix(1e9, 0), time.Unix(2e9, 0)).UTC()
	default:
		return secret
	}
}

func pick[T any](v Variant, first, second T) T {
	if v.Second {
		return second
	}
	return first
}

// number is small in a blank twin, since a chart may count up to it.
func (v Variant) number(secret float64) float64 {
	if v.KeepsForm {
		text := v.ofSameForm(strconv.FormatFloat(secret, 'f', -1, 64), nil)
		number, _ := strconv.ParseFloat(text, 64) // only digits were replaced, by digits
		return number
	}
	if secret == math.Trunc(secret) {
		return pick(v, 7.0, 12.0)
	}
	return pick(v, 7.5, 12.25)
}

// blankText is letters and digits, which need no quotes anywhere, and also the base64 of letters,
// since charts often decode a secret. The two of a pair differ in length and in their first letter.
func (v Variant) blankText(place string) string {
	sum := sha256.Sum256([]byte(place))
	letters := sum[:pick(v, 12, 18)]
	for i, random := range letters {
		letters[i] = pick[byte](v, 'a', 'p') + random%11
	}
	return base64.StdEncoding.EncodeToString(letters)
}

// structure matches the words that belong to a text's form: the scheme of a URL, the first and last
// line of a PEM block, an escape, and the literals of JSON.
var structure = regexp.MustCompile(`^[a-z][a-z0-9+]*://|-----[A-Z ]+-----|\\[nrtu]|"\s*:\s*(?:true|false|null)\b`)

// label matches a word that may be a key or a prefix, as in "password": …, user=… or ghp_….
var label = regexp.MustCompile(`(\w+)"?\s*[:=]|^([[:alpha:]]+)[_-]`)

// Labels returns the words of a secret that may name its parts. A stand-in of the same form has to keep
// those that a template asks for, as in (fromJson .Values.login).password, and no others.
func Labels(secret string) (labels []string) {
	if decoded, ok := redact.Decoded(secret); ok {
		secret = decoded
	}
	for _, match := range label.FindAllStringSubmatch(secret, -1) {
		labels = append(labels, match[1]+match[2])
	}
	return labels
}

// ofSameForm replaces each letter and digit by another of its kind.
func (v Variant) ofSameForm(secret string, labels Words) string {
	if decoded, ok := redact.Decoded(secret); ok {
		return base64.StdEncoding.EncodeToString([]byte(v.ofSameForm(decoded, labels)))
	}
	kept := structure.FindAllStringIndex(secret, -1)
	for _, match := range label.FindAllStringSubmatchIndex(secret, -1) {
		from, to := max(match[2], match[4]), max(match[3], match[5])
		if labels[secret[from:to]] {
			kept = append(kept, []int{from, to})
		}
	}
	stays := make([]bool, len(secret))
	for _, span := range kept {
		for i := span[0]; i < span[1]; i++ {
			stays[i] = true
		}
	}
	var out strings.Builder
	for i, c := range secret {
		if !stays[i] {
			c = v.another(c)
		}
		out.WriteRune(c)
	}
	if out.String() == secret {
		return v.blankText("") // it is all structure, so its form would give it away
	}
	return out.String()
}

// another returns a different character of the same kind. Hexadecimal stays hexadecimal, and a
// number gets no leading zero. ASCII punctuation and spaces stay as they are.
func (v Variant) another(c rune) rune {
	step := pick[rune](v, 1, 2)
	if c == '0' {
		return c + step
	}
	for _, class := range [...][2]rune{{'a', 'f'}, {'g', 'z'}, {'A', 'F'}, {'G', 'Z'}, {'1', '9'}} {
		if first, last := class[0], class[1]; first <= c && c <= last {
			return first + (c-first+step)%(last-first+1)
		}
	}
	switch neighbour := c ^ step; {
	case c <= unicode.MaxASCII:
		return c
	case unicode.IsPrint(neighbour):
		return neighbour
	default:
		return pick(v, 'é', 'ü')
	}
}
