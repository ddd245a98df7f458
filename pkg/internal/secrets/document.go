package secrets

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/config"
	sopsjson "github.com/getsops/sops/v3/stores/json"
	sopsyaml "github.com/getsops/sops/v3/stores/yaml"
	"go.yaml.in/yaml/v3"

	"github.com/keelson/keelson/pkg/internal/yamlfile"
)

const (
	restore = "restore it from version control, and make changes with `sops edit`"
	asYAML  = "write the values as YAML and encrypt them with `sops encrypt --input-type yaml --output-type yaml`"
)

var (
	dotenvMetadata = regexp.MustCompile(`(?m)^sops_mac=ENC\[`)
	iniMetadata    = regexp.MustCompile(`(?m)^\[sops\]$`)
	errorLine      = regexp.MustCompile(`line (\d+):`)
)

// document is a parsed SOPS file that is still encrypted.
type document struct {
	text  []byte
	store sops.Store
	tree  sops.Tree
}

// Encrypted reports whether YAML or JSON text carries SOPS's metadata. A chart's own
// top-level key named sops does not count.
func Encrypted(data []byte) bool {
	found := stampOf(data)
	return strings.HasPrefix(found.MAC, "ENC[") || found.LastModified != "" && found.Version != ""
}

// stamp is the part of the metadata that SOPS renews with each change.
type stamp struct{ MAC, LastModified, Version string }

func stampOf(data []byte) stamp {
	if !bytes.Contains(data, []byte("sops")) {
		return stamp{}
	}
	var file struct{ SOPS stamp }
	// Both decoders fill in what they can, and an empty result is the answer for the rest.
	if json.Valid(data) {
		_ = json.Unmarshal(data, &file)
	} else {
		_ = yaml.Unmarshal(data, &file)
	}
	return file.SOPS
}

// parse judges the format by content. SOPS goes by the extension, and takes any that it
// does not know, such as .yaml.enc, for binary.
func parse(path string, text []byte) (*document, error) {
	if !Encrypted(text) {
		return nil, whyNotEncrypted(text)
	}
	defaults := config.NewStoresConfig()
	doc := &document{text: text, store: sopsjson.NewStore(&defaults.JSON)}
	isJSON := json.Valid(text)
	if !isJSON {
		doc.store = sopsyaml.NewStore(&defaults.YAML)
		if err := checkYAML(text); err != nil {
			return nil, err
		}
	}
	var err error
	doc.tree, err = doc.store.LoadEncryptedFile(text)
	if err != nil {
		if _, err := time.Parse(time.RFC3339, stampOf(text).LastModified); err != nil {
			return nil, errors.New("its sops.lastmodified is damaged, or was rewritten by a formatter; " + restore)
		}
		return nil, errors.New("its sops metadata or its structure is damaged; " + restore)
	}
	if isJSON && filepath.Ext(path) != ".json" && wrapsBinary(doc.tree.Branches[0]) {
		return nil, errors.New("it was encrypted as one binary value, which sops does when it does not know a file's extension; " + asYAML)
	}
	return doc, nil
}

func wrapsBinary(branch sops.TreeBranch) bool {
	if len(branch) != 1 || branch[0].Key != "data" {
		return false
	}
	_, isText := branch[0].Value.(string)
	return isText
}

func whyNotEncrypted(text []byte) error {
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		return errors.New("it is empty, as after `sops encrypt FILE > FILE`; " + restore)
	case dotenvMetadata.Match(text):
		return errors.New("it is a SOPS file in dotenv format, which cannot hold chart values; " + asYAML)
	case iniMetadata.Match(text):
		return errors.New("it is a SOPS file in INI format, which cannot hold chart values; " + asYAML)
	case bytes.Contains(text, []byte("ENC[AES256_GCM,")):
		if err := checkYAML(text); err != nil {
			return err
		}
		return errors.New("it has encrypted values but no sops metadata; " + restore)
	default:
		return errors.New("it is not encrypted with SOPS; " +
			"encrypt it with `sops encrypt --in-place`, or list it under values if it holds no secret")
	}
}

// checkYAML decodes every document, which SOPS does for the first only.
func checkYAML(text []byte) error {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var content any
		err := decoder.Decode(&content)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			continue
		}
		// Only the line number is safe to show: the parser quotes values.
		where := ""
		if match := errorLine.FindStringSubmatch(err.Error()); match != nil {
			where = " near line " + match[1]
		}
		if bytes.Contains(text, []byte("\n=======\n")) {
			where += ", and holds a merge conflict"
		} else if line, remedy := yamlfile.Suspect(text); remedy != "" {
			return fmt.Errorf("it is not valid YAML at line %d; %s, or %s", line, remedy, restore)
		}
		return fmt.Errorf("it is not valid YAML or JSON%s; %s", where, restore)
	}
}
