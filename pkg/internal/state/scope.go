package state

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/values"
)

// scope says where state values come from: a part of the state or a cluster, on top of
// a parent. Nothing is read until a template or a selected target asks.
type scope struct {
	parent      *scope
	environment string
	cluster     *clusterData
	kubeContext string

	// defaults are the top-level values. With nullDefaults, a null among them replaces an earlier part's value.
	defaults     []valuesEntry
	nullDefaults bool
	// beneath are the environment's defaults. With firstWins, its values apply in reverse.
	beneath, values []valuesEntry
	firstWins       bool
	secrets         []text

	missingValues, missingSecrets missing

	// overrides, if set, has the values of this scope, which come from outside the file.
	// yieldsTo is the environment, if any, that Helmfile lets win over them.
	overrides *scope
	yieldsTo  model.Position
	// assigned is --state-values-set, which stays on top of all later scopes.
	assigned map[string]any
}

const fallback = "fallback"

func (s *scope) child() *scope {
	return &scope{parent: s, environment: s.environment, cluster: s.cluster, kubeContext: s.kubeContext}
}

func (s *scope) withPart(spec stateSpec) *scope {
	env, child := spec.Environments[s.environment], s.child()
	child.kubeContext = cmp.Or(env.KubeContext.value, s.kubeContext)
	child.defaults, child.beneath, child.values, child.secrets = spec.Values, env.Defaults, env.Values, env.Secrets
	child.firstWins = env.MergeStrategy == fallback
	config := cmp.Or(env.MissingFiles, spec.MissingFiles)
	child.missingValues = missing{env.MissingFileHandler, config}
	child.missingSecrets = missing{cmp.Or(env.MissingFileHandler, spec.MissingFileHandler), config}
	return child
}

func (s *scope) withCluster(name string, spec clusterSpec) *scope {
	child := s.child()
	child.cluster, child.values, child.secrets = &clusterData{Name: name, Labels: spec.Labels}, spec.Values, spec.Secrets
	return child
}

func (s *scope) withOverrides(overrides *scope) *scope {
	if overrides == nil {
		return s
	}
	child := s.child()
	child.overrides = overrides
	return child
}

// stateValues are a scope's values. They are shared, and never changed.
type stateValues struct {
	// merged is the three layers before it in one.
	defaults, environment, assigned, merged map[string]any

	revealed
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
		out, err := r.stateValues(ctx, s.parent)
		if err != nil {
			return out, err
		}
		out.secretFiles, out.templates = slices.Clip(out.secretFiles), slices.Clip(out.templates)
		if s.overrides != nil {
			err = r.addOverrides(ctx, s, &out)
		} else {
			err = r.addOwn(ctx, s, &out)
		}
		if s.assigned != nil {
			out.assigned = s.assigned
		}
		out.merged = values.Assign(values.Overlay(out.defaults, out.environment), out.assigned)
		return out, err
	})
}

func (r *reader) addOverrides(ctx context.Context, s *scope, out *stateValues) error {
	overrides, err := r.stateValues(ctx, s.overrides)
	out.templates = append(out.templates, overrides.templates...)
	overridden := values.Overlay(out.environment, overrides.environment)
	if s.yieldsTo == (model.Position{}) {
		out.environment = overridden
	} else if !reflect.DeepEqual(overridden, out.environment) {
		r.warn(s.yieldsTo.Errorf("these values win over those from %s, as in Helmfile, since the state's last part brings them; "+
			"to turn that round, put --- after the environments or bases", s.overrides.values[0].Position).Error())
	}
	return err
}

func (r *reader) addOwn(ctx context.Context, s *scope, out *stateValues) error {
	var problems errlist.List
	// A file's templates see what lies beneath its scope.
	data := s.data().withValues(*out)
	lists := &listReader{reader: r, data: data, out: out, problems: &problems}
	if defaults := lists.merge(ctx, s.defaults, missing{}, false); s.nullDefaults {
		out.defaults = values.Merge(out.defaults, defaults)
	} else {
		out.defaults = values.Overlay(out.defaults, defaults)
	}
	own := values.Merge(lists.merge(ctx, s.beneath, s.missingValues, false), lists.merge(ctx, s.values, s.missingValues, s.firstWins))
	out.mixed = out.mixed || len(out.encrypted) > 0 && s.readsValues()
	for _, entry := range s.secrets {
		paths, err := r.entryPaths(ctx, entry, "secrets", s.missingSecrets, data)
		problems.Add(err)
		for _, path := range paths {
			file, found, err := r.secretFile(ctx, path)
			decrypted := decodeFile(file, err, &problems)
			own, out.encrypted = values.Merge(own, decrypted), values.Merge(out.encrypted, decrypted)
			out.revealed = out.and(found)
			out.secretFiles = append(out.secretFiles, path)
		}
	}
	if s.cluster != nil {
		out.environment = values.Merge(out.environment, own)
	} else {
		out.environment = values.Overlay(out.environment, own)
	}
	return problems.Err()
}

// readsValues reports whether the scope's own entries can depend on the values beneath it.
func (s *scope) readsValues() bool {
	reads := func(path text) bool { return isTemplateFile(path.value) || mayReadValues(path.value) }
	return slices.ContainsFunc(s.secrets, reads) ||
		slices.ContainsFunc(slices.Concat(s.defaults, s.beneath, s.values), func(entry valuesEntry) bool { return reads(entry.text) })
}

// listReader reads a scope's lists of values.
type listReader struct {
	*reader
	data     templateData
	out      *stateValues
	problems *errlist.List
}

func (l *listReader) merge(ctx context.Context, entries []valuesEntry, missing missing, firstWins bool) (merged map[string]any) {
	data := l.data
	add := func(more map[string]any) {
		if !firstWins {
			merged = values.Merge(merged, more)
			return
		}
		// A later file only fills gaps, and may build on the earlier ones.
		merged = values.Overlay(more, merged)
		data.Values = values.Merge(merged, l.data.Values)
	}
	for _, entry := range entries {
		if entry.inline != nil {
			inline, err := values.Decode(entry.inline, entry.Position)
			l.problems.Add(err)
			add(inline)
			continue
		}
		paths, err := l.entryPaths(ctx, entry.text, "values", missing, data)
		l.problems.Add(err)
		for _, path := range paths {
			file, err := l.plainFile(ctx, entry.text, path, data)
			add(decodeFile(file, err, l.problems))
			l.out.templates = append(l.out.templates, l.templateOf(path, file)...)
		}
	}
	return merged
}

func decodeFile(file values.File, err error, problems *errlist.List) (data map[string]any) {
	if err == nil {
		data, err = values.DecodeFile(file)
	}
	problems.Add(err)
	return data
}
