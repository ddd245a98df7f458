package refs

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/keelson/keelson/pkg/internal/redact"
	"github.com/keelson/keelson/pkg/internal/values"
	"github.com/keelson/keelson/pkg/internal/yamlfile"
)

// parseMap gives no reason for a failure, since the parser's quotes the text.
func parseMap(text string) (map[string]any, error) {
	var root yaml.Node
	var document map[string]any
	if yamlfile.CheckLimits([]byte(text), "") != nil || yaml.Unmarshal([]byte(text), &root) != nil ||
		withDatesAsTexts(&root).Decode(&document) != nil {
		return nil, errors.New("the secret is not a map in YAML or JSON; without #/KEY, a value takes its whole text")
	}
	return plainMap(document), nil
}

// withDatesAsTexts keeps a date as it is written.
func withDatesAsTexts(node *yaml.Node) *yaml.Node {
	if node.Tag == "!!timestamp" {
		node.Tag = "!!str"
	}
	for _, child := range node.Content {
		withDatesAsTexts(child)
	}
	return node
}

// plainMap leaves only texts, booleans, nulls, ints and float64s as the scalars of a document.
func plainMap(document map[string]any) map[string]any {
	return values.Map(document, func(leaf any) any {
		switch leaf := leaf.(type) {
		case nil, string, bool, int:
			return leaf
		case json.Number:
			if n, err := leaf.Int64(); err == nil {
				return int(n)
			}
			if f, err := leaf.Float64(); err == nil && strings.ContainsAny(leaf.String(), ".eE") {
				return f
			}
		case float64:
			if !math.IsNaN(leaf) && !math.IsInf(leaf, 0) {
				return leaf
			}
		}
		return fmt.Sprint(leaf)
	})
}

// valueAt does not name the keys that there are: a password with a colon in it would be one.
func valueAt(document map[string]any, keys []string) (any, error) {
	var value any = document
	for i, key := range keys {
		level, isMap := value.(map[string]any)
		if !isMap {
			return nil, fmt.Errorf("%s is not a map in the secret; end the reference there", strings.Join(keys[:i], "/"))
		}
		value = level[key]
		if value == nil {
			return nil, fmt.Errorf("the secret has no value at %s; add it, or correct the key", strings.Join(keys[:i+1], "/"))
		}
	}
	return value, nil
}

func isCollection(result any) bool {
	switch result.(type) {
	case map[string]any, []any:
		return true
	}
	return false
}

func asMap(result any) (any, error) {
	if _, isMap := result.(map[string]any); isMap {
		return result, nil
	}
	text, _ := result.(string)
	entries, err := parseMap(text)
	if err != nil || text == "" {
		return nil, errors.New("a reference that is a key must give a map in YAML or JSON; correct the secret, or make it a value")
	}
	return entries, nil
}

// Texts returns the secrets in a result.
func Texts(result any) (texts []string) {
	values.Walk(result, func(_ values.Path, leaf any) {
		if text, ok := values.Text(leaf); ok && text != "" {
			texts = append(texts, text)
		}
	})
	return texts
}

// Placeholder stands for the result of a reference that is not fetched. Claims store digests of it, so it must not change.
func (r *Reference) Placeholder() any {
	if r.wantsMap {
		return map[string]any{}
	}
	// It is base64 since charts often decode a secret, and of letters and digits so that it needs no quotes.
	sum := sha256.Sum256([]byte(r.written))
	return placeholderStart + base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%x", sum[:9]))
}

// placeholderStart is the base64 of "placeholder-".
const placeholderStart = "cGxhY2Vob2xkZXIt"

// HasPlaceholder reports whether a value holds a placeholder.
func HasPlaceholder(value any) bool {
	return slices.ContainsFunc(Texts(value), func(text string) bool { return strings.Contains(text, placeholderStart) })
}

var placeholder = regexp.MustCompile(placeholderStart + `\w{24}`)

// HidePlaceholders masks the placeholders in a text, as the results would be.
func HidePlaceholders(text string) string { return placeholder.ReplaceAllString(text, redact.Mask) }
