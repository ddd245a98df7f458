package state

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"

	"github.com/keelson/keelson/pkg/internal/memo"
	"github.com/keelson/keelson/pkg/internal/secrets"
	"github.com/keelson/keelson/pkg/internal/textfile"
	"github.com/keelson/keelson/pkg/internal/tmpl"
	"github.com/keelson/keelson/pkg/internal/values"
)

// reader reads, renders and decrypts the files of a state, each once.
type reader struct {
	engine  *tmpl.Engine
	decrypt func(ctx context.Context, path string) (*secrets.File, error)
	secrets *secretTrail
	warn    func(string)
	log     *slog.Logger
	// keyless, if set, is asked for the state values that this reader has no key for.
	keyless *reader

	parts     memo.Map[part, stateSpec]
	included  memo.Map[part, includeSpec]
	files     memo.Map[string, []byte]
	layers    memo.Map[layerKey, *values.Layer]
	scopes    memo.Map[*scope, stateValues]
	encrypted memo.Map[string, map[string]any]
}

type layerKey struct{ name, text string }

// paths resolves an entry of a values or secrets list. A missing file is an error, or is
// passed over, as the handler says.
func (r *reader) paths(entry text, what, handler string) ([]string, error) {
	if entry.value == "" {
		return nil, entry.Errorf("the path of a %s file is empty", what)
	}
	paths, err := expand(entry.place, entry.value)
	if err != nil || len(paths) > 0 {
		return paths, err
	}
	err = entry.Errorf("the %s file %s does not exist", what, textfile.Display(entry.abs(entry.value)))
	switch handler {
	case "Warn", "Info":
		r.warn(err.Error() + "; going on without it")
	case "Debug":
		r.log.Debug(err.Error())
	default:
		return nil, fmt.Errorf("%w; %s", err, nearestFile(entry.abs(entry.value), "create it, or correct the path, which is relative to the file that holds it"))
	}
	return nil, nil
}

func (r *reader) read(path string) ([]byte, error) {
	return r.files.Do(path, func() ([]byte, error) { return textfile.Read(path) })
}

// plainFile reads a values file, and renders it if it is a template.
func (r *reader) plainFile(ctx context.Context, entry text, path string, data templateData) (values.File, error) {
	written, err := r.read(path)
	file := values.File{Name: textfile.Display(path), Text: written, Written: written}
	switch {
	case err != nil:
		return file, entry.Errorf("%w", err)
	case secrets.Encrypted(written):
		return file, entry.Errorf("%s is encrypted with SOPS; list it under secrets, not values", file.Name)
	case !isTemplateFile(path):
		return file, nil
	}
	rendered, err := r.render(ctx, tmpl.Source{Name: file.Name, Dir: filepath.Dir(path), Text: string(written)}, data.copy())
	file.Text = []byte(rendered)
	return file, err
}

// secretFile decrypts a SOPS file, and returns its secret values too.
func (r *reader) secretFile(ctx context.Context, path string) (values.File, []string, error) {
	decrypted, err := r.decrypt(ctx, path)
	if err != nil {
		return values.File{}, nil, err
	}
	r.secrets.add(decrypted.Values...)
	written, err := r.read(path)
	return values.File{Name: textfile.Display(path), Text: decrypted.YAML, Written: written, Encrypted: true}, decrypted.Values, err
}

func (r *reader) layer(file values.File) (*values.Layer, error) {
	return r.layers.Do(layerKey{file.Name, string(file.Text)}, func() (*values.Layer, error) { return values.FileLayer(file) })
}
