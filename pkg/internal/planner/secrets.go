package planner

import (
	"context"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/diff"
	"github.com/keelson/keelson/pkg/internal/helm"
	"github.com/keelson/keelson/pkg/internal/memo"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/redact"
	"github.com/keelson/keelson/pkg/internal/twin"
	"github.com/keelson/keelson/pkg/internal/values"
)

// Secrets says where the inputs of a chart depend on a secret. The zero value says nowhere.
type Secrets struct {
	twin.Secrets
	// Twin returns the inputs with stand-ins for the secrets.
	Twin func(context.Context, twin.Variant) (map[string]any, model.Shape, error)
}

func (s Secrets) present() bool { return s.Twin != nil }

// masking is what the plans of one target know of its secrets. It grows as revisions and objects are read.
type masking struct {
	// filter is for the target's messages, and runFilter for all output of the run.
	filter, runFilter *redact.Redactor
	// paths are the values that hold a secret now.
	paths []values.Path
	// keyless is the request's. See unprovenPaths.
	keyless map[string]any
	lookups lookups

	// manifests and revisions keep what the twins have shown. The key of a revision is its UID.
	manifests memo.Map[*helm.Manifest, knownManifest]
	revisions memo.Map[string, knownManifest]
}

func newMasking(request Request, runFilter *redact.Redactor) *masking {
	chart, _ := request.Chart()
	m := &masking{filter: redact.New(chart.Secrets.Texts...), runFilter: runFilter, paths: chart.Secrets.Hidden.Paths()}
	m.keyless = request.Keyless
	id := request.Target.ID
	m.filter.Public(id.Cluster, id.Namespace, id.Name)
	return m
}

// secretPaths are the values that hold a secret now, or did in any revision.
func (m *masking) secretPaths(history helm.History) []values.Path {
	paths := slices.Clone(m.paths)
	for _, revision := range history {
		paths = append(paths, revision.SecretPaths...)
	}
	return paths
}

// isBlindTo reports whether nothing says where a revision has its secrets: the run has no key, and the record has none
// of Keelson's annotations, or only those of its first release.
func (m *masking) isBlindTo(revision helm.Revision) bool {
	return m.keyless != nil && revision.Plan == "" && !revision.Hidden.Known()
}

// unprovenPaths returns the values of such a revision that the state does not have in plain text.
func (m *masking) unprovenPaths(record *helm.Record) (paths []values.Path) {
	if m.isBlindTo(record.Revision) {
		values.Walk(record.Values, func(path values.Path, leaf any) {
			if text, _ := values.Text(leaf); text != textAt(path, m.keyless) {
				paths = append(paths, path)
			}
		})
	}
	return paths
}

// aboveSecrets ends a path above the first name that holds a secret.
func (m *masking) aboveSecrets(path diff.Path) diff.Path {
	if i := slices.IndexFunc(path, func(segment diff.Segment) bool { return m.filter.Holds(segment.Name) }); i >= 0 {
		return path[:i]
	}
	return path
}

// learnStored gives the filters the former secrets among a revision's values. Those may be in no SOPS
// file any more, so they are known by their place.
func (m *masking) learnStored(record *helm.Record, history helm.History, current map[string]any) {
	paths := slices.Concat(m.paths, record.SecretPaths)
	if !record.Ours {
		paths = m.secretPaths(history)
	}
	for _, path := range slices.Concat(paths, m.unprovenPaths(record)) {
		old := textAt(path, record.Values)
		if old == textAt(path, current) || strings.Contains(old, "\n") {
			continue
		}
		m.filter.Add(old)
		// A phrase may be mostly public, but a single word may turn up in another release's errors too.
		if !strings.ContainsAny(old, " \t") {
			m.runFilter.Add(old)
		}
	}
}

func textAt(path values.Path, tree map[string]any) string {
	leaf, _ := path.Get(tree)
	text, _ := values.Text(leaf)
	return text
}
