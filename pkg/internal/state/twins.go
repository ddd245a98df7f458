package state

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/gitsource"
	"github.com/keelson/keelson/pkg/internal/helmfile"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/redact"
	"github.com/keelson/keelson/pkg/internal/twin"
)

// A state's twin is the same state, read with stand-ins for its secrets. Its sources are keyed by the
// real state's targets. It acts on nothing outside the process, since a stand-in is a wrong password.

// TwinFunc makes a twin of a target's values. ChartWords, if not nil, returns the words of the chart's templates.
type TwinFunc func(ctx context.Context, variant twin.Variant, chartWords func() twin.Words) (*Values, error)

// twinKey is a variant with the labels that its stand-ins keep, sorted and joined by spaces.
type twinKey struct {
	twin.Variant
	labels string
}

// twinKey keeps those labels of the secrets that a template spells out.
func (s *State) twinKey(variant twin.Variant, secrets []string, chartWords func() twin.Words) twinKey {
	if !variant.KeepsForm {
		return twinKey{Variant: variant}
	}
	words := twin.Words{}
	for _, template := range s.reader.analyses.Keys() {
		words.Add(template)
	}
	if chartWords != nil {
		maps.Copy(words, chartWords())
	}
	var labels []string
	for _, secret := range secrets {
		labels = append(labels, slices.DeleteFunc(twin.Labels(secret), func(label string) bool { return !words[label] })...)
	}
	slices.Sort(labels)
	return twinKey{variant, strings.Join(slices.Compact(labels), " ")}
}

func (s *State) twinFunc(target *model.Target, secrets []string) TwinFunc {
	return func(ctx context.Context, variant twin.Variant, chartWords func() twin.Words) (*Values, error) {
		t, err := s.twinWith(ctx, s.twinKey(variant, secrets, chartWords), target)
		if err != nil {
			return &Values{}, err
		}
		return t.reader.values(ctx, t.sources[target])
	}
}

// HasReadSecrets reports whether anything has been decrypted or fetched so far.
func (s *State) HasReadSecrets() bool { return len(s.reader.decryptedSoFar()) > 0 }

// inTwins does some work in the twins that have the targets.
func inTwins[T any](ctx context.Context, s *State, targets []*model.Target, work func(*State) (T, error)) twin.Twins[T] {
	return twin.Make(func(variant twin.Variant) (outcome T, err error) {
		t, err := s.twinWith(ctx, s.twinKey(variant, s.reader.decryptedSoFar(), nil), targets...)
		if err != nil {
			return outcome, err
		}
		return work(t)
	})
}

// twinWith returns a twin that has the targets. Its mistakes in other releases do not matter.
func (s *State) twinWith(ctx context.Context, key twinKey, targets ...*model.Target) (*State, error) {
	t, err := s.twins.Do(key, func() (*State, error) {
		if slices.ContainsFunc(s.docs, (*document).sawSecrets) {
			return s.loadTwin(ctx, key)
		}
		return s.copyForTwin(ctx, key), nil
	})
	if !slices.ContainsFunc(targets, func(target *model.Target) bool { return t.sources[target] == nil }) {
		return t, nil
	}
	if err == nil {
		err = errors.New("a secret decides whether the release is declared")
	}
	return nil, err
}

func (s *State) newTwin(key twinKey) *State {
	options := s.options
	options.Redactor = redact.New()
	options.Warn = func(string) {}
	options.Log = slog.New(slog.DiscardHandler)
	options.Narrow = func(*State) ([]string, error) { return s.Environments, nil }
	labels := twin.Words{}
	labels.Add(key.labels)

	t := newState(options)
	t.Overrides = s.Overrides
	t.keyless = s.keyless
	t.reader = &reader{
		caches:    s.reader.caches,
		engine:    s.reader.engine,
		decrypt:   s.reader.decrypt,
		stores:    s.reader.stores,
		redactor:  options.Redactor,
		warner:    &helmfile.Warner{Warn: options.Warn},
		log:       options.Log,
		overrides: s.reader.overrides,
		keyless:   s.reader.keyless,
		standIn:   func(place string, secret any) any { return key.StandIn(place, secret, labels) },
	}
	return t
}

// copyForTwin is for a state whose files were read without a secret. Only the releases' fields are rendered again.
func (s *State) copyForTwin(ctx context.Context, key twinKey) *State {
	t := s.newTwin(key)
	t.docs = s.docs
	for _, target := range slices.Concat(s.Targets, s.disabled) {
		src := *s.sources[target]
		if t.reader.resolveRelease(ctx, &src) == nil {
			t.sources[target] = &src
		}
	}
	return t
}

// loadTwin reads the state again. It finds each target by its name or, since that may come from a secret, by its position.
func (s *State) loadTwin(ctx context.Context, key twinKey) (*State, error) {
	t := s.newTwin(key)
	t.Elsewhere, _ = splitDisabled(s.Elsewhere) // they were read without a key, so they are their own twins
	for _, target := range t.Elsewhere {
		t.sources[target] = s.sources[target]
	}
	_, err := t.load(ctx)
	type name struct {
		environment string
		id          model.ID
	}
	twins, named := slices.Concat(t.Targets, t.disabled), map[name]*source{}
	for _, target := range twins {
		named[name{target.Environment, target.ID}] = t.sources[target]
	}
	targets := slices.Concat(s.Targets, s.disabled)
	for i, target := range targets {
		src := named[name{target.Environment, target.ID}]
		if src == nil && len(twins) == len(targets) {
			src = t.sources[twins[i]]
		}
		t.sources[target] = src
	}
	return t, err
}

// runProgram runs a template's program. A twin gets the output of the real call instead or, if its
// own call differs, a stand-in.
func (r *reader) runProgram(call string, run func() (string, error)) (string, error) {
	if r.standIn == nil {
		out, err := run()
		_, _ = r.programs.Do(call, func() (string, error) { return out, err })
		return out, err
	}
	if out, found, err := r.programs.Find(call); found {
		return out, err
	}
	standIn, _ := r.standIn(call, "the output of a program").(string)
	return standIn, nil
}

// fetch brings a remote file. A twin gets only what the real state has fetched, whatever its credentials.
func (r *reader) fetch(ctx context.Context, address gitsource.Address) (string, error) {
	if r.standIn == nil {
		path, err := r.git.Fetch(ctx, address)
		_, _ = r.fetched.Do(address.String(), func() (string, error) { return path, err })
		return path, err
	}
	if path, found, err := r.fetched.Find(address.String()); found {
		return path, err
	}
	return "", errors.New("its address depends on a secret")
}
