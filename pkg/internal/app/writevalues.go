package app

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/yaml"

	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/state"
	"github.com/keelson/keelson/pkg/internal/textfile"
)

// WriteValuesOptions say where values are written.
type WriteValuesOptions struct {
	PathTemplate string
	ShowSecrets  bool
}

type valuesFile struct {
	path   string
	text   []byte
	secret bool
}

// WriteValues writes the final values of each selected release, and returns the files' paths.
// Nothing is written unless all of them can be made.
func (a *App) WriteValues(ctx context.Context, options WriteValuesOptions) (paths []string, err error) {
	s, err := a.open(ctx, state.Options{})
	if err == nil {
		err = s.prepare(ctx, "write-values", false)
	}
	if err == nil {
		err = s.check()
	}
	if err != nil {
		return nil, err
	}
	targets := slices.DeleteFunc(slices.Clone(s.selected.Targets), func(t *model.Target) bool { return !t.Installed })
	files := make([]valuesFile, len(targets))
	err = s.forEach(targets, func(i int, target *model.Target) (err error) {
		files[i], err = s.valuesFile(ctx, target, options)
		return err
	})
	if err != nil {
		return nil, err
	}
	owners := map[string]model.ID{}
	for i, file := range files {
		if owner, taken := owners[file.path]; taken {
			return nil, &UsageError{fmt.Sprintf("%s and %s would both be written to %s; tell them apart in --output-file-template, with .Release.Namespace or .Cluster.Name",
				owner, targets[i].ID, textfile.Display(file.path))}
		}
		owners[file.path] = targets[i].ID
	}
	for _, file := range files {
		if err := writeOutput(file.path, file.text, file.secret); err != nil {
			return paths, err
		}
		paths = append(paths, textfile.Display(file.path))
	}
	return paths, nil
}

func (s *session) valuesFile(ctx context.Context, target *model.Target, options WriteValuesOptions) (file valuesFile, err error) {
	if file.path, err = s.state.ValuesPath(ctx, target, options.PathTemplate); err != nil {
		return file, err
	}
	values, err := s.finalValues(ctx, target)
	if err != nil {
		return file, err
	}
	if file.text, err = yaml.Marshal(values.Final); err != nil {
		return file, err
	}
	if file.secret = len(values.Secrets) > 0; file.secret && !options.ShowSecrets {
		return file, errors.New("the file would hold values from SOPS files; pass --show-secrets to write them, or select other releases")
	}
	return file, nil
}
