package state

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"

	"github.com/keelson/keelson/pkg/internal/gitsource"
	"github.com/keelson/keelson/pkg/internal/helmfile"
	"github.com/keelson/keelson/pkg/internal/memo"
	"github.com/keelson/keelson/pkg/internal/model"
	"github.com/keelson/keelson/pkg/internal/redact"
	"github.com/keelson/keelson/pkg/internal/refs"
	"github.com/keelson/keelson/pkg/internal/secrets"
	"github.com/keelson/keelson/pkg/internal/statefile"
	"github.com/keelson/keelson/pkg/internal/strictyaml"
	"github.com/keelson/keelson/pkg/internal/textfile"
	"github.com/keelson/keelson/pkg/internal/tmpl"
	"github.com/keelson/keelson/pkg/internal/values"
)

// reader reads, renders and decrypts the files of a state, each once.
type reader struct {
	*caches
	engine    *tmpl.Engine
	decrypt   func(ctx context.Context, path string) (*secrets.File, error)
	redactor  *redact.Redactor
	warner    *helmfile.Warner
	log       *slog.Logger
	overrides Overrides
	git       *gitsource.Cache
	// keyless is the reader that puts placeholders in place of SOPS values. It is nil if this is such a reader.
	keyless *reader
	// stores is nil in a reader that puts placeholders in place of ref+ values.
	stores *refs.Resolver
	// standIn is set in the reader of a twin, and replaces each secret.
	standIn func(place string, secret any) any

	needsRendering memo.Map[string, bool]
	parts          memo.Map[helmfile.Part, statefile.StateSpec]
	included       memo.Map[helmfile.Part, statefile.IncludeSpec]
	scopes         memo.Map[*scope, stateValues]
	secretFiles    memo.Map[string, secretFile]
	encrypted      memo.Map[string, map[string]any]
	referenced     memo.Map[string, []byte]
}

// caches are what a reader shares with its twins.
type caches struct {
	files    memo.Map[string, []byte]
	layers   memo.Map[layerKey, *values.Layer]
	analyses memo.Map[string, analysis]
	// programs has the output of each program that a template ran, and fetched the place of each remote file.
	programs, fetched memo.Map[string, string]
}

type layerKey struct {
	name, text string
	version    model.HelmVersion
}

// missingPolicy says what to do about a file that is not there.
type missingPolicy struct {
	handler string
	config  *statefile.MissingSpec
}

// paths returns the files of an entry in a list. The policy says whether a missing file is an error.
func (r *reader) paths(ctx context.Context, entry strictyaml.Text, what string, missing missingPolicy) ([]string, error) {
	if entry.Value == "" {
		return nil, entry.Errorf("the path of a %s file is empty", what)
	}
	if strings.HasSuffix(entry.Value, ".hcl") {
		return nil, refuseHCL(entry)
	}
	name, paths, err := r.find(ctx, entry, missing.config)
	if slices.ContainsFunc(paths, func(path string) bool { return strings.HasSuffix(path, ".hcl") }) {
		return nil, refuseHCL(entry)
	}
	if err != nil || len(paths) > 0 {
		slices.Sort(paths) // Helmfile's order, in which a-b/x comes before a/x
		return paths, err
	}
	err = entry.Errorf("the %s file %s does not exist", what, name)
	switch missing.handler {
	case "Warn", "Info":
		r.warner.Warn(err.Error() + "; going on without it")
	case "Debug":
		r.log.Debug(err.Error())
	default:
		return nil, fmt.Errorf("%w; %s", err, nearestFile(entry.Abs(entry.Value), missingFileRemedy))
	}
	return nil, nil
}

// find returns the files of an entry, and the name by which a message calls it if there are none.
func (r *reader) find(ctx context.Context, entry strictyaml.Text, config *statefile.MissingSpec) (name string, paths []string, err error) {
	if !isRemote(entry.Value) {
		paths, err = glob(entry)
		return textfile.Display(entry.Abs(entry.Value)), paths, err
	}
	address, _ := gitsource.Parse(entry.Value) // locate refuses an address that is not git's
	path, err := r.locate(ctx, entry)
	if err == nil {
		paths, err = glob(entry.WithValue(path))
	} else if config != nil && config.IgnoreMissingGitBranch && errors.Is(err, gitsource.ErrNoRef) {
		err = nil
	}
	return address.String(), paths, err
}

func refuseHCL(entry strictyaml.Text) error {
	return entry.Errorf("%s: HCL is not supported; write the values as YAML", entry.Value)
}

func (r *reader) read(path string) ([]byte, error) {
	return r.files.Do(path, func() ([]byte, error) { return textfile.Read(path) })
}

// analyse parses each template once, however many targets share it.
func (r *reader) analyse(text string) analysis {
	result, _ := r.analyses.Do(text, func() (analysis, error) { return analyse(text), nil })
	return result
}

// plainFile reads a values file, and renders it if it is a template.
func (r *reader) plainFile(ctx context.Context, entry strictyaml.Text, path string, data templateData) (values.File, error) {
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

// decryptedSecrets has the secret texts and the key digests of some SOPS files. It is empty for a read without a key.
type decryptedSecrets struct{ secrets, keyDigests []string }

func (d decryptedSecrets) plus(more decryptedSecrets) decryptedSecrets {
	return decryptedSecrets{slices.Concat(d.secrets, more.secrets), slices.Concat(d.keyDigests, more.keyDigests)}
}

// secretFile is a SOPS file as a reader sees it.
type secretFile struct {
	values.File
	decryptedSecrets
}

// secretFile decrypts a SOPS file.
func (r *reader) secretFile(ctx context.Context, path string) (secretFile, error) {
	return r.secretFiles.Do(path, func() (file secretFile, err error) {
		decrypted, err := r.decrypt(ctx, path)
		if err != nil {
			return file, err
		}
		file.File = values.File{Name: textfile.Display(path), Text: decrypted.YAML, Encrypted: true}
		if decrypted.KeyDigest != "" {
			file.decryptedSecrets = decryptedSecrets{secrets: decrypted.Values, keyDigests: []string{decrypted.KeyDigest}}
		}
		if r.standIn == nil {
			r.redactor.Add(decrypted.Values...)
		} else {
			file.Text, err = decrypted.Replaced(func(n int, secret any) any { return r.standIn(fmt.Sprint(file.Name, n), secret) })
		}
		if err == nil {
			file.Written, err = r.read(path)
		}
		return file, err
	})
}

func (r *reader) layer(file values.File, version model.HelmVersion) (*values.Layer, error) {
	key := layerKey{file.Name, string(file.Text), version}
	return r.layers.Do(key, func() (*values.Layer, error) { return values.FileLayer(file, version) })
}
