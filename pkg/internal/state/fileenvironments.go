package state

import (
	"context"
	"errors"

	"github.com/keelson/keelson/pkg/internal/errlist"
	"github.com/keelson/keelson/pkg/internal/twin"
	"github.com/keelson/keelson/pkg/internal/values"
)

// FileEnvironment is what one state file sees of an environment, with the fields of Helmfile's print-env.
type FileEnvironment struct {
	FilePath    string `json:"filePath" yaml:"filePath"`
	KubeContext string `json:"kubeContext,omitempty" yaml:"kubeContext,omitempty"`
	Name        string `json:"name" yaml:"name"`
	Values      any    `json:"values" yaml:"values"`
}

// FileEnvironments reads the state values of each file, for each environment of the run. They are not masked.
func (s *State) FileEnvironments(ctx context.Context) ([]FileEnvironment, error) {
	files, err := s.fileEnvironments(ctx)
	if err == nil || !s.HasReadSecrets() {
		return files, err
	}
	return nil, s.hideInError(ctx, err, func(variant twin.Variant) error {
		t, err := s.twinWith(ctx, s.twinKey(variant, s.reader.decryptedSoFar(), nil))
		if err == nil {
			_, err = t.fileEnvironments(ctx)
		}
		return err
	})
}

// TwinEnvironments returns FileEnvironments as the twins have them, in the same order.
func (s *State) TwinEnvironments(ctx context.Context) twin.Twins[[]FileEnvironment] {
	return inTwins(ctx, s, nil, func(t *State) ([]FileEnvironment, error) {
		if len(t.docs) != len(s.docs) {
			return nil, errors.New("a secret decides which files the state has")
		}
		return t.fileEnvironments(ctx)
	})
}

func (s *State) fileEnvironments(ctx context.Context) ([]FileEnvironment, error) {
	files := []FileEnvironment{}
	var problems errlist.List
	for _, doc := range s.docs {
		state, err := s.reader.stateValues(ctx, doc.scope)
		problems.Add(err)
		files = append(files, FileEnvironment{
			FilePath:    doc.path,
			KubeContext: doc.scope.kubeContext,
			Name:        doc.environment,
			Values:      values.Merge(map[string]any{}, state.merged),
		})
	}
	return files, problems.Err()
}
