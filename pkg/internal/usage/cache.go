package usage

import (
	"encoding/json"

	"github.com/keelson/keelson/pkg/internal/stash"
)

// storedKey is a key in the stash. It has nothing of a release's values.
type storedKey struct {
	Named  map[string]*storedKey `json:"named,omitempty"`
	Each   *storedKey            `json:"each,omitempty"`
	Whole  bool                  `json:"whole,omitempty"`
	Tested bool                  `json:"tested,omitempty"`
	Chart  bool                  `json:"chart,omitempty"`
}

// Cache keeps the keys that a chart reads from one run to the next. Its zero value keeps nothing.
type Cache struct {
	Stash *stash.Stash
	// Digest stands for the chart's content.
	Digest string
}

// keys returns what is kept, or else finds the keys and keeps them.
func (c Cache) keys(find func() *key) *key {
	name, source := "usage "+c.Digest, []byte(c.Digest)
	var stored storedKey
	if json.Unmarshal(c.Stash.Get(name, source), &stored) == nil {
		return stored.load()
	}
	root := find()
	if text, err := json.Marshal(root.store()); err == nil {
		c.Stash.Put(name, source, text)
	}
	return root
}

func (k *key) store() *storedKey {
	if k == nil {
		return nil
	}
	stored := &storedKey{Named: map[string]*storedKey{}, Each: k.each.store(), Whole: k.whole, Tested: k.tested, Chart: k.chart}
	for name, child := range k.named {
		stored.Named[name] = child.store()
	}
	return stored
}

func (s *storedKey) load() *key {
	if s == nil {
		return nil
	}
	k := &key{named: map[string]*key{}, each: s.Each.load(), whole: s.Whole, tested: s.Tested, chart: s.Chart}
	for name, child := range s.Named {
		k.named[name] = child.load()
	}
	return k
}
