// Package chartrepo serves a folder of charts as a Helm repository.
package chartrepo

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"sigs.k8s.io/yaml"
)

// metadata is the part of Chart.yaml that the index repeats. Helm reads an index
// strictly, so passing every key through would let one chart spoil all of it.
type metadata struct {
	APIVersion  string            `json:"apiVersion,omitempty"`
	Name        string            `json:"name"`
	Version     string            `json:"version"`
	AppVersion  string            `json:"appVersion,omitempty"`
	KubeVersion string            `json:"kubeVersion,omitempty"`
	Description string            `json:"description,omitempty"`
	Type        string            `json:"type,omitempty"`
	Deprecated  bool              `json:"deprecated,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

type entry struct {
	metadata
	Digest string   `json:"digest"`
	URLs   []string `json:"urls"`
}

type index struct {
	APIVersion string             `json:"apiVersion"`
	Entries    map[string][]entry `json:"entries"`
}

type chart struct {
	metadata
	archive []byte
}

// Repository is an http.Handler for index.yaml and the archives that it lists.
type Repository struct {
	files map[string][]byte
}

// Load reads every chart folder and .tgz file directly under dir.
func Load(dir string) (*Repository, error) {
	children, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	files := map[string][]byte{}
	sources := map[string]string{}
	listing := index{APIVersion: "v1", Entries: map[string][]entry{}}
	for _, child := range children {
		path := filepath.Join(dir, child.Name())
		c, found, err := load(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if !found {
			continue
		}
		name := c.Name + "-" + c.Version + ".tgz"
		if other, taken := sources[name]; taken {
			return nil, fmt.Errorf("%s and %s are both %s %s; change one's version", other, path, c.Name, c.Version)
		}
		sources[name] = path
		files[name] = c.archive
		digest := sha256.Sum256(c.archive)
		// A relative URL keeps the index the same whatever the port.
		listing.Entries[c.Name] = append(listing.Entries[c.Name], entry{c.metadata, hex.EncodeToString(digest[:]), []string{name}})
	}
	files["index.yaml"], err = yaml.Marshal(listing)
	if err != nil {
		return nil, err
	}
	return &Repository{files: files}, nil
}

func load(path string) (c chart, found bool, err error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return chart{}, false, err
	case info.IsDir():
		if _, err := os.Stat(filepath.Join(path, chartFile)); errors.Is(err, fs.ErrNotExist) {
			return chart{}, false, nil
		}
		c, err = packFolder(path)
	case strings.HasSuffix(path, ".tgz"):
		c, err = readArchive(path)
	default:
		return chart{}, false, nil
	}
	return c, true, err
}

func parseMetadata(data []byte) (metadata, error) {
	var m metadata
	if err := yaml.Unmarshal(data, &m); err != nil {
		return m, fmt.Errorf("%s: %w", chartFile, err)
	}
	if m.Name == "" || m.Version == "" {
		return m, fmt.Errorf("%s needs a name and a version", chartFile)
	}
	return m, nil
}

func (r *Repository) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	name := strings.TrimPrefix(request.URL.Path, "/")
	data, found := r.files[name]
	if !found {
		http.NotFound(w, request)
		return
	}
	http.ServeContent(w, request, name, time.Time{}, bytes.NewReader(data))
}
