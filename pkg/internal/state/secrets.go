package state

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/redact"
	"github.com/keelson/keelson/pkg/internal/twin"
)

// Twins returns the twins of the values, and how to compare with them. If no twin can be made whole,
// they are what could be made of the blank ones.
func (v *Values) Twins(ctx context.Context) ([]*Values, twin.Comparison) {
	var partial []*Values
	twins := twin.Make(func(variant twin.Variant) (*Values, error) {
		other, err := v.Twin(ctx, variant, nil)
		if !variant.KeepsForm {
			partial = append(partial, other)
		}
		return other, err
	})
	if twins.Blank {
		return twins.Outcomes, twin.Comparison{}
	}
	comparison := twin.Comparison{Suspect: redact.New(slices.Concat(v.secrets, v.stateSecrets)...).Holds}
	if twins.Err != nil {
		return partial, comparison
	}
	return twins.Outcomes, comparison
}

func findSecrets(ctx context.Context, final *Values) *twin.Secrets {
	twins, comparison := final.Twins(ctx)
	var twinValues, twinShapes []any
	for _, other := range twins {
		twinValues = append(twinValues, other.Final)
		twinShapes = append(twinShapes, asTree(other.Shape))
	}
	shape := asTree(final.Shape)
	inValues, inShape := comparison.Compare(final.Final, twinValues), comparison.Compare(shape, twinShapes)
	if inValues == nil && inShape == nil {
		return nil
	}
	return &twin.Secrets{
		Hidden:  inValues,
		InShape: inShape != nil,
		Texts:   slices.Concat(final.secrets, inValues.Texts(final.Final), inShape.Texts(shape)),
	}
}

// asTree returns a struct of texts as JSON would have it.
func asTree(value any) (tree any) {
	text, _ := json.Marshal(value) // texts always encode
	_ = json.Unmarshal(text, &tree)
	return tree
}

// decryptedSoFar returns the secrets of all SOPS files that have been read, and of all references that were fetched.
func (r *reader) decryptedSoFar() (secrets []string) {
	for _, path := range r.secretFiles.Keys() {
		file, _, _ := r.secretFiles.Find(path) // a file that failed has none
		secrets = append(secrets, file.secrets...)
	}
	if r.stores != nil {
		secrets = append(secrets, r.stores.Secrets()...)
	}
	return secrets
}

// hideInError leaves in an error only what the twins fail with too.
func (s *State) hideInError(ctx context.Context, err error, again func(twin.Variant) error) error {
	if s.options.ShowSecrets || ctx.Err() != nil {
		return err
	}
	return twin.Error(err, again)
}

// derivedTexts returns what differs between a value and its twins. It is for the run's filter, since
// no twin can follow the value into the output.
func derivedTexts[T any](ctx context.Context, s *State, targets []*model.Target, value T, again func(*State) (T, error)) []string {
	var trees []any
	for _, other := range inTwins(ctx, s, targets, again).Outcomes {
		trees = append(trees, asTree(other))
	}
	if len(trees) == 0 {
		return nil
	}
	tree := asTree(value)
	return twin.Comparison{}.Compare(tree, trees).Texts(tree)
}

// hideDerivedFields covers the names, labels and charts of the releases.
func (s *State) hideDerivedFields(ctx context.Context) {
	for _, target := range s.Targets {
		names := derivedTexts(ctx, s, []*model.Target{target}, s.sources[target].release, func(t *State) (releaseData, error) {
			return t.sources[target].release, nil
		})
		s.options.Redactor.AddNames(names...)
	}
}

// hideDerivedArguments renders hooks. Their programs may print their arguments, so the filter learns those that hold a secret.
func (s *State) hideDerivedArguments(
	ctx context.Context, targets []*model.Target, render func(*State) ([]model.Command, error),
) ([]model.Command, error) {
	commands, err := render(s)
	if err == nil && len(commands) == 0 || len(s.reader.decryptedSoFar()) == 0 {
		return commands, err
	}
	if err != nil {
		return nil, s.hideInError(ctx, err, func(variant twin.Variant) error {
			t, err := s.twinWith(ctx, s.twinKey(variant, s.reader.decryptedSoFar(), nil), targets...)
			if err == nil {
				_, err = render(t)
			}
			return err
		})
	}
	s.options.Redactor.Add(derivedTexts(ctx, s, targets, commands, render)...)
	return commands, nil
}
