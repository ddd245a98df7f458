package state

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/refs"
	"github.com/keelson/keelson/pkg/internal/statefile"
	"github.com/keelson/keelson/pkg/internal/strictyaml"
	"github.com/keelson/keelson/pkg/internal/values"
)

// scope says where state values come from: a part of a state file or a cluster, on top of a parent scope.
// Its files are not read until a template or a selected target needs them.
type scope struct {
	parent      *scope
	environment string
	cluster     *clusterData
	kubeContext string
	// origin is where the references in the scope's templates, and in its releases, are used.
	origin refs.Origin

	// topValues are the top-level values. With nullReplaces, a null among them replaces an earlier part's value.
	topValues    []strictyaml.PathOrMap
	nullReplaces bool
	// defaults, values and secrets are those of the environment or the cluster.
	defaults []strictyaml.PathOrMap
	values   []strictyaml.PathOrMap
	secrets  []strictyaml.Text
	// firstWins lets an earlier entry of values win over a later one.
	firstWins bool

	missingValues, missingSecrets missingPolicy

	// overrides, if set, has values from outside the file. Such a scope has no values of its own.
	overrides *scope
	// overruledBy is set if an environment wins over the overrides, as it can in Helmfile. It is where that is declared.
	overruledBy model.Position
	// assigned is --state-values-set, which stays on top of all later scopes.
	assigned map[string]any
}

func (s *scope) child() *scope {
	return &scope{parent: s, environment: s.environment, cluster: s.cluster, kubeContext: s.kubeContext, origin: s.origin}
}

func (s *scope) withPart(spec statefile.StateSpec) *scope {
	env := spec.Environments[s.environment]
	missingFiles := cmp.Or(env.MissingFiles, spec.MissingFiles)
	child := s.child()
	child.kubeContext = cmp.Or(env.KubeContext.Value, s.kubeContext)
	child.topValues = spec.Values
	child.defaults = env.Defaults
	child.values = env.Values
	child.secrets = env.Secrets
	child.firstWins = env.FirstValueWins()
	child.missingValues = missingPolicy{env.MissingFileHandler, missingFiles}
	child.missingSecrets = missingPolicy{cmp.Or(env.MissingFileHandler, spec.MissingFileHandler), missingFiles}
	return child
}

func (s *scope) withCluster(name string, spec statefile.ClusterSpec) *scope {
	child := s.child()
	child.cluster = &clusterData{Name: name, Labels: spec.Labels}
	child.values = spec.Values
	child.secrets = spec.Secrets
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

// hasSecrets reports whether the scope or one of its ancestors lists a SOPS file.
func (s *scope) hasSecrets() bool { return s != nil && (len(s.secrets) > 0 || s.parent.hasSecrets()) }

// includes reports whether other is the scope itself or one of its ancestors.
func (s *scope) includes(other *scope) bool {
	return s != nil && (s == other || s.parent.includes(other))
}

// readsParent reports whether the scope's own entries can depend on its parent's values.
func (s *scope) readsParent() bool {
	paths := slices.Clone(s.secrets)
	for _, entry := range slices.Concat(s.topValues, s.defaults, s.values) {
		paths = append(paths, entry.Text)
	}
	return slices.ContainsFunc(paths, func(path strictyaml.Text) bool {
		return isTemplateFile(path.Value) || analyse(path.Value).readsValues()
	})
}

// stateValues are a scope's values. They are shared, and never changed.
type stateValues struct {
	// merged is the three others merged. Assigned wins over environment, and environment over defaults.
	defaults, environment, assigned, merged map[string]any

	decryptedSecrets
	// encrypted has the values that came from SOPS files.
	encrypted map[string]any
	// fetched is what the templates among the values took from stores. Placeholders has the values that hold one in its place.
	fetched      fetched
	placeholders map[string]any
	// tainted is set once a values template has seen the encrypted values. Any value may then derive from a secret.
	tainted bool
	// secretFiles and templates are the sources of the values, which a fingerprint needs.
	secretFiles []string
	templates   []analysis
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
		// Appending must not write into the parent's lists.
		out.secretFiles = slices.Clip(out.secretFiles)
		out.templates = slices.Clip(out.templates)
		if s.overrides != nil {
			err = r.addOverrides(ctx, s, &out)
		} else {
			err = r.addOwnValues(ctx, s, &out)
		}
		if s.assigned != nil {
			out.assigned = s.assigned
		}
		out.merged = values.Assign(values.Overlay(out.defaults, out.environment), out.assigned)
		if r.stores == nil {
			out.placeholders = withPlaceholders(out.merged)
		}
		return out, err
	})
}

func (r *reader) addOverrides(ctx context.Context, s *scope, out *stateValues) error {
	overrides, err := r.stateValues(ctx, s.overrides)
	out.templates = append(out.templates, overrides.templates...)
	out.fetched = out.fetched.plus(overrides.fetched)
	overridden := values.Overlay(out.environment, overrides.environment)
	if s.overruledBy == (model.Position{}) {
		out.environment = overridden
	} else if !reflect.DeepEqual(overridden, out.environment) {
		r.warner.At(strictyaml.Place{Position: s.overruledBy},
			"these values win over those from %s, as in Helmfile, since the state's last part brings them; "+
				"to turn that round, put --- after the environments or bases", s.overrides.values[0].Position)
	}
	return err
}

func (r *reader) addOwnValues(ctx context.Context, s *scope, out *stateValues) error {
	// The templates among a scope's files see its parent's values.
	files := &scopeReader{reader: r, data: s.data().withValues(*out), out: out}
	top := files.merge(ctx, s.topValues, missingPolicy{}, false)
	if s.nullReplaces {
		out.defaults = values.Merge(out.defaults, top)
	} else {
		out.defaults = values.Overlay(out.defaults, top)
	}
	own := files.merge(ctx, s.defaults, s.missingValues, false)
	own = values.Merge(own, files.merge(ctx, s.values, s.missingValues, s.firstWins))
	if len(out.encrypted) > 0 && s.readsParent() {
		out.tainted = true
	}
	for _, entry := range s.secrets {
		paths, err := r.entryPaths(ctx, entry, "secrets", s.missingSecrets, files.data)
		files.problems.Add(err)
		for _, path := range paths {
			file, err := r.secretFile(ctx, path)
			decrypted := files.decode(file.File, err)
			own = values.Merge(own, decrypted)
			out.encrypted = values.Merge(out.encrypted, decrypted)
			out.decryptedSecrets = out.plus(file.decryptedSecrets)
			out.secretFiles = append(out.secretFiles, path)
		}
	}
	if s.cluster != nil {
		out.environment = values.Merge(out.environment, own)
	} else {
		out.environment = values.Overlay(out.environment, own)
	}
	out.fetched = out.fetched.plus(files.data.fetches.fetched)
	return files.problems.Err()
}

// scopeReader reads the lists of values of one scope, and gathers their errors.
type scopeReader struct {
	*reader
	data     templateData
	out      *stateValues
	problems errlist.List
}

// merge reads a list of files and inline maps, and merges them in order.
func (r *scopeReader) merge(
	ctx context.Context, entries []strictyaml.PathOrMap, missing missingPolicy, firstWins bool,
) (merged map[string]any) {
	data := r.data
	add := func(more map[string]any) {
		if !firstWins {
			merged = values.Merge(merged, more)
			return
		}
		// A later file only fills gaps, and may build on the earlier ones.
		merged = values.Overlay(more, merged)
		data.Values = values.Merge(merged, r.data.Values)
	}
	for _, entry := range entries {
		if entry.Inline != nil {
			inline, err := values.Decode(entry.Inline, entry.Position)
			r.problems.Add(err)
			add(inline)
			continue
		}
		paths, err := r.entryPaths(ctx, entry.Text, "values", missing, data)
		r.problems.Add(err)
		for _, path := range paths {
			r.problems.Add(data.fetches.excusing(func() error {
				file, err := r.plainFile(ctx, entry.Text, path, data)
				r.out.templates = append(r.out.templates, r.fileTemplates(path, file)...)
				var decoded map[string]any
				if err == nil {
					decoded, err = values.DecodeFile(file)
				}
				add(decoded)
				return err
			}))
		}
	}
	return merged
}

// decode returns the values of a file, unless reading it gave an error.
func (r *scopeReader) decode(file values.File, err error) (data map[string]any) {
	if err == nil {
		data, err = values.DecodeFile(file)
	}
	r.problems.Add(err)
	return data
}
