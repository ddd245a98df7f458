package values

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"
)

// Assign is Helmfile's rule for --state-values-set. It differs from Overlay in that lists
// always merge item by item.
func Assign(base, over map[string]any) map[string]any {
	out := make(map[string]any, len(base)+len(over))
	maps.Copy(out, base)
	for key, value := range over {
		out[key] = assign(out[key], value)
	}
	return out
}

func assign(base, over any) any {
	switch over := over.(type) {
	case nil:
		return base
	case map[string]any:
		if base, ok := base.(map[string]any); ok {
			return Assign(base, over)
		}
	case []any:
		if base, ok := base.([]any); ok {
			return byIndex(base, over, assign)
		}
	}
	return over
}

// ParseAssignments reads the arguments of --state-values-set, or with asText those of
// --state-values-set-string. Its errors never quote a value, which may be secret.
func ParseAssignments(arguments []string, asText bool) (map[string]any, error) {
	tree := map[string]any{}
	for _, argument := range arguments {
		for rest, more := argument, true; more; {
			name, tail, found := strings.Cut(rest, "=")
			if !found || name == "" || strings.Contains(name, ",") {
				return nil, errors.New("write name=value, with commas between several; " +
					`a text that holds a comma takes --state-values-set-string 'name="a,b"', or a file`)
			}
			// A text in quotes may hold commas. As in Helmfile, the quotes are part of it.
			quoted := ""
			if asText {
				quoted = quotedText.FindString(tail)
			}
			var text string
			text, rest, more = strings.Cut(tail[len(quoted):], ",")
			var value any = quoted + text
			if !asText {
				value = typed(text)
			}
			if err := put(tree, splitName(name), value); err != nil {
				return nil, fmt.Errorf("cannot set %s: %w", name, err)
			}
		}
	}
	return tree, nil
}

var (
	quotedText = regexp.MustCompile(`^['"][^'"]*['"]`)
	indexedKey = regexp.MustCompile(`^(.+)\[(\d+)\]$`)
)

// maxIndex is Helm's limit for --set.
const maxIndex = 65536

// typed leaves 1.5 and 007 as text.
func typed(text string) any {
	switch strings.ToLower(text) {
	case "true":
		return true
	case "false":
		return false
	case "null":
		return nil
	}
	if number, err := strconv.Atoi(text); err == nil && (text == "0" || text[0] != '0') {
		return number
	}
	return text
}

// splitName splits at each dot that no backslash escapes.
func splitName(name string) []string {
	keys := []string{""}
	for i := 0; i < len(name); i++ {
		if name[i] == '.' {
			keys = append(keys, "")
			continue
		}
		if name[i] == '\\' && i+1 < len(name) {
			i++
		}
		keys[len(keys)-1] += name[i : i+1]
	}
	return keys
}

func put(tree map[string]any, keys []string, value any) error {
	key := keys[0]
	old, store := tree[key], func(value any) { tree[key] = value }
	if m := indexedKey.FindStringSubmatch(key); m != nil {
		i, err := strconv.Atoi(m[2])
		if err != nil || i > maxIndex {
			return fmt.Errorf("an index must be at most %d", maxIndex)
		}
		list, isList := tree[m[1]].([]any)
		if !isList && tree[m[1]] != nil {
			return fmt.Errorf("%s is already set, and not to a list", m[1])
		}
		list = append(list, make([]any, max(0, i+1-len(list)))...)
		tree[m[1]] = list
		old, store = list[i], func(value any) { list[i] = value }
	}
	if len(keys) == 1 {
		store(value)
		return nil
	}
	inner, isMap := old.(map[string]any)
	if !isMap && old != nil {
		return fmt.Errorf("%s is already set, and not to a map", key)
	}
	if !isMap {
		inner = map[string]any{}
		store(inner)
	}
	return put(inner, keys[1:], value)
}
