package app

import (
	"context"
	"errors"

	"sigs.k8s.io/yaml"

	"github.com/keelson/keelson/pkg/internal/model"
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
	w, err := a.openPrepared(ctx, "write-values")
	if err == nil {
		err = w.check()
	}
	if err != nil {
		return nil, err
	}
	targets := installed(w.selected.Targets)
	files, err := mapTargets(a, targets, func(target *model.Target) (valuesFile, error) { return w.valuesFile(ctx, target, options) })
	if err != nil {
		return nil, err
	}
	owners := map[string]model.ID{}
	for i, file := range files {
		if owner, taken := owners[file.path]; taken {
			return nil, usageErrorf("%s and %s would both be written to %s; "+
				"tell them apart in --output-file-template, with .Release.Namespace or .Cluster.Name",
				owner, targets[i].ID, textfile.Display(file.path))
		}
		owners[file.path] = targets[i].ID
	}
	for _, file := range files {
		if err := WriteFile(file.path, file.text, file.secret); err != nil {
			return paths, err
		}
		paths = append(paths, textfile.Display(file.path))
	}
	return paths, nil
}

func (w *workspace) valuesFile(ctx context.Context, target *model.Target, options WriteValuesOptions) (valuesFile, error) {
	path, err := w.state.ValuesPath(ctx, target, options.PathTemplate)
	if err != nil {
		return valuesFile{}, err
	}
	final, err := w.finalValues(ctx, target)
	if err != nil {
		return valuesFile{}, err
	}
	secret := final.Secrets.InValues()
	if secret && !options.ShowSecrets {
		return valuesFile{}, errors.New("the file would hold secrets; " +
			"pass --show-secrets to write them, or select other releases")
	}
	text, err := yaml.Marshal(final.Final)
	return valuesFile{path, text, secret}, err
}
