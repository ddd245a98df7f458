package secrets

import (
	"context"
	"errors"
	"fmt"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/config"
	"github.com/getsops/sops/v3/stores/dotenv"
	"github.com/getsops/sops/v3/stores/ini"
	sopsjson "github.com/getsops/sops/v3/stores/json"
	sopsyaml "github.com/getsops/sops/v3/stores/yaml"

	"github.com/keelson/keelson/pkg/internal/yamlfile"
)

// FormatOf returns the format that SOPS takes a file's extension for, if it knows it.
func FormatOf(extension, otherwise string) string {
	switch extension {
	case ".yaml", ".yml":
		return "yaml"
	case ".json":
		return "json"
	case ".env":
		return "dotenv"
	case ".ini":
		return "ini"
	default:
		return otherwise
	}
}

// Plaintext returns what `sops decrypt` prints for a file of any format.
func (s *Store) Plaintext(ctx context.Context, text []byte, format string) (plain []byte, err error) {
	defaults := config.NewStoresConfig()
	doc := &document{text: text, store: map[string]sops.Store{
		"yaml":   sopsyaml.NewStore(&defaults.YAML),
		"json":   sopsjson.NewStore(&defaults.JSON),
		"binary": sopsjson.NewBinaryStore(&defaults.JSONBinary),
		"dotenv": dotenv.NewStore(&defaults.Dotenv),
		"ini":    ini.NewStore(&defaults.INI),
	}[format]}
	if doc.store == nil {
		return nil, fmt.Errorf("SOPS has no format %q; use yaml, json, dotenv, ini or binary", format)
	}
	if err := yamlfile.CheckLimits(text, "the file"); err != nil {
		return nil, err
	}
	defer func() {
		// SOPS panics on some malformed files. The panic's value may hold plaintext.
		if recover() != nil {
			plain, err = nil, errors.New("SOPS cannot read it; "+restore)
		}
	}()
	doc.tree, err = doc.store.LoadEncryptedFile(text)
	if err != nil {
		return nil, fmt.Errorf("it is not a SOPS file in the format %s; encrypt it, or name its format with ?format=", format)
	}
	file, err := s.decrypt(ctx, doc)
	if err != nil {
		return nil, err
	}
	return file.YAML, nil
}
