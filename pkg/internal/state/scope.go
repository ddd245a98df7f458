package state

import (
	"context"
	"slices"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/values"
)

// scope says where state values come from: a part of the state or a cluster, on top of
// a parent. Nothing is read until a template or a selected target asks.
type scope struct {
	parent      *scope
	environment string
	cluster     *clusterData

	defaults []valuesEntry
	values   []valuesEntry
	secrets  []text
	// missingValues and missingSecrets are missingFileHandler settings.
	missingValues, missingSecrets string
}

func (s *scope) withPart(spec stateSpec) *scope {
	env := spec.Environments[s.environment]
	child := &scope{
		parent: s, environment: s.environment,
		defaults: spec.Values, values: env.Values, secrets: env.Secrets,
		missingValues: env.MissingFileHandler, missingSecrets: env.MissingFileHandler,
	}
	if child.missingSecrets == "" {
		child.missingSecrets = spec.MissingFileHandler
	}
	return child
}

func (s *scope) withCluster(name string, spec clusterSpec) *scope {
	cluster := &clusterData{Name: name, Labels: spec.Labels}
	return &scope{parent: s, environment: s.environment, cluster: cluster, values: spec.Values, secrets: spec.Secrets}
}

// stateValues are a scope's values. They are shared, and never changed.
type stateValues struct {
	defaults    map[string]any
	environment map[string]any
	secrets     []string
	// encrypted is what came from SOPS files. Once a template has seen those, any value may
	// have been made from them, and mixed is set.
	encrypted map[string]any
	mixed     bool
	// secretFiles and templates are those that the values came from, for fingerprints.
	secretFiles, templates []string
}

func (r *reader) stateValues(ctx context.Context, s *scope) (stateValues, error) {
	if s == nil {
		return stateValues{}, nil
	}
	return r.scopes.Do(s, func() (stateValues, error) {
		base, err := r.stateValues(ctx, s.parent)
		if err != nil {
			return base, err
		}
		data := s.data().withValues(base)
		var problems errlist.List
		out := stateValues{secrets: base.secrets, encrypted: base.encrypted, secretFiles: slices.Clip(base.secretFiles), templates: slices.Clip(base.templates)}
		out.defaults = values.Overlay(base.defaults, r.mergeEntries(ctx, s.defaults, "", data, &out, &problems))
		own := r.mergeEntries(ctx, s.values, s.missingValues, data, &out, &problems)
		out.mixed = base.mixed || len(base.encrypted) > 0 && s.readsValues()
		for _, entry := range s.secrets {
			paths, err := r.entryPaths(ctx, entry, "secrets", s.missingSecrets, data)
			problems.Add(err)
			for _, path := range paths {
				file, secrets, err := r.secretFile(ctx, path)
				decrypted := mergeFile(nil, file, err, &problems)
				own, out.encrypted = values.Merge(own, decrypted), values.Merge(out.encrypted, decrypted)
				out.secrets, out.secretFiles = slices.Concat(out.secrets, secrets), append(out.secretFiles, path)
			}
		}
		if s.cluster != nil {
			out.environment = values.Merge(base.environment, own)
		} else {
			out.environment = values.Overlay(base.environment, own)
		}
		return out, problems.Err()
	})
}

// readsValues reports whether the scope's own entries can depend on the values beneath it.
func (s *scope) readsValues() bool {
	reads := func(path text) bool { return isTemplateFile(path.value) || mayReadValues(path.value) }
	return slices.ContainsFunc(s.secrets, reads) ||
		slices.ContainsFunc(slices.Concat(s.defaults, s.values), func(entry valuesEntry) bool { return reads(entry.text) })
}

func (r *reader) mergeEntries(ctx context.Context, entries []valuesEntry, handler string, data templateData, out *stateValues, problems *errlist.List) map[string]any {
	var merged map[string]any
	for _, entry := range entries {
		if entry.inline != nil {
			inline, err := values.Decode(entry.inline, entry.Position)
			problems.Add(err)
			merged = values.Merge(merged, inline)
			continue
		}
		paths, err := r.entryPaths(ctx, entry.text, "values", handler, data)
		problems.Add(err)
		for _, path := range paths {
			file, err := r.plainFile(ctx, entry.text, path, data)
			merged, out.templates = mergeFile(merged, file, err, problems), append(out.templates, templateOf(path, file)...)
		}
	}
	return merged
}

func mergeFile(into map[string]any, file values.File, err error, problems *errlist.List) map[string]any {
	var data map[string]any
	if err == nil {
		data, err = values.DecodeFile(file)
	}
	problems.Add(err)
	return values.Merge(into, data)
}
