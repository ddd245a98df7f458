package state

import (
	"context"
	"maps"
	"slices"
	"strings"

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
		defaults := r.mergeEntries(ctx, s.defaults, "", data, &problems)
		own := r.mergeEntries(ctx, s.values, s.missingValues, data, &problems)
		out := stateValues{defaults: values.Overlay(base.defaults, defaults), secrets: base.secrets}
		for _, entry := range s.secrets {
			paths, err := r.entryPaths(ctx, entry, "secrets", s.missingSecrets, data)
			problems.Add(err)
			for _, path := range paths {
				file, secrets, err := r.secretFile(ctx, path)
				own = mergeFile(own, file, err, &problems)
				out.secrets = slices.Concat(out.secrets, secrets)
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

func (r *reader) mergeEntries(ctx context.Context, entries []valuesEntry, handler string, data templateData, problems *errlist.List) map[string]any {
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
			merged = mergeFile(merged, file, err, problems)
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

// templateData is the dot of a template.
type templateData struct {
	Values      map[string]any
	StateValues map[string]any
	Environment environmentData
	// Cluster is nil above the clusters: in the state file and an environment's values.
	Cluster *clusterData
	// Release is nil outside a release's fields and values.
	Release     *releaseData
	KubeContext string
}

type environmentData struct {
	Name        string
	KubeContext string
	Values      map[string]any
}

type clusterData struct {
	Name   string
	Labels map[string]string
}

type releaseData struct {
	Name         string
	Namespace    string
	Labels       map[string]string
	Chart        string
	ChartVersion string
	KubeContext  string
}

func (s *scope) data() templateData {
	return templateData{Environment: environmentData{Name: s.environment}, Cluster: s.cluster}
}

func (d templateData) withValues(v stateValues) templateData {
	d.Values = values.Overlay(v.defaults, v.environment)
	d.StateValues, d.Environment.Values = d.Values, v.environment
	return d
}

// copy protects shared values from a template that calls set or merge on them.
func (d templateData) copy() templateData { return d.mapValues(func(leaf any) any { return leaf }) }

func (d templateData) mapValues(f func(leaf any) any) templateData {
	d.Values, d.Environment.Values = values.Map(d.Values, f), values.Map(d.Environment.Values, f)
	d.StateValues = d.Values
	if d.Release != nil {
		release := *d.Release
		release.Labels = maps.Clone(release.Labels)
		d.Release = &release
	}
	return d
}

// data returns the dot for a template in the state. The state values are read only if
// the template can reach them, so listing releases needs no key.
func (r *reader) data(ctx context.Context, s *scope, template string) (templateData, error) {
	if !strings.Contains(template, "{{") || !strings.Contains(template, "Values") && !strings.Contains(template, "tpl") {
		return s.data(), nil
	}
	v, err := r.stateValues(ctx, s)
	return s.data().withValues(v).copy(), err
}
