package selector

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/suggest"
)

// Clusters returns the names that an entry picks. The entry is a cluster's name or a selector,
// and it is an error if it picks none.
func Clusters(entry string, names []string, labelsOf func(name string) map[string]string) ([]string, error) {
	if slices.Contains(names, entry) {
		return []string{entry}, nil
	}
	if !strings.Contains(entry, "=") {
		return nil, fmt.Errorf("unknown cluster %q; %s", entry, suggest.Hint(entry, names))
	}
	selector, err := Parse(entry)
	if err != nil {
		return nil, err
	}
	var picked, known []string
	for _, name := range names {
		labels := map[string]string{"name": name}
		maps.Copy(labels, labelsOf(name))
		if selector.Matches(labels) {
			picked = append(picked, name)
		}
		for key, value := range labelsOf(name) {
			known = append(known, key+"="+value)
		}
	}
	if len(picked) == 0 {
		return nil, fmt.Errorf("no cluster has the labels %s; %s", entry, suggest.Hint(entry, known))
	}
	return picked, nil
}
