package chartrepo

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"sigs.k8s.io/yaml"
)

const webChart = "{apiVersion: v2, name: web, version: 1.0.0}"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func folder(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(text), 0o644))
	}
	return dir
}

func get(t *testing.T, dir, name string) []byte {
	t.Helper()
	repository, err := Load(dir)
	must(t, err)
	response := httptest.NewRecorder()
	repository.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/"+name, nil))
	if response.Code != http.StatusOK {
		t.Fatalf("%s: status %d", name, response.Code)
	}
	return response.Body.Bytes()
}

func TestIndexListsFoldersAndArchivesWithTheirDigests(t *testing.T) {
	older := get(t, folder(t, map[string]string{
		"web/Chart.yaml":            "{apiVersion: v2, name: web, version: 0.9.0}",
		"web/charts/sub/Chart.yaml": "{apiVersion: v2, name: sub, version: 5.0.0}",
	}), "web-0.9.0.tgz")
	dir := folder(t, map[string]string{"any-name/Chart.yaml": webChart, "older.tgz": string(older), "README.md": "", "notes/a.txt": ""})

	var listing index
	must(t, yaml.UnmarshalStrict(get(t, dir, "index.yaml"), &listing))
	if len(listing.Entries) != 1 || len(listing.Entries["web"]) != 2 {
		t.Fatalf("want two versions of web, got %+v", listing.Entries)
	}
	for _, e := range listing.Entries["web"] {
		if got := fmt.Sprintf("%x", sha256.Sum256(get(t, dir, e.URLs[0]))); got != e.Digest {
			t.Errorf("%s has digest %s, but the index says %s", e.URLs[0], got, e.Digest)
		}
	}
}

func TestArchiveDependsOnNamesAndContentsOnly(t *testing.T) {
	files := map[string]string{"any-name/Chart.yaml": webChart, "any-name/templates/a.yaml": "a: 1"}
	first, dir := get(t, folder(t, files), "web-1.0.0.tgz"), folder(t, files)
	template := filepath.Join(dir, "any-name/templates/a.yaml")
	must(t, os.Chtimes(template, time.Time{}, time.Unix(1e9, 0)))
	must(t, os.Chmod(template, 0o600))
	if !bytes.Equal(first, get(t, dir, "web-1.0.0.tgz")) {
		t.Error("the same chart gave two archives")
	}

	unzipped, err := gzip.NewReader(bytes.NewReader(first))
	must(t, err)
	var names []string
	archive := tar.NewReader(unzipped)
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		names = append(names, header.Name)
	}
	if want := []string{"web/Chart.yaml", "web/templates/a.yaml"}; !slices.Equal(names, want) {
		t.Errorf("the archive holds %q, want %q", names, want)
	}
}

func TestBadCharts(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"are both web 1.0.0":         {"a/Chart.yaml": webChart, "b/Chart.yaml": webChart},
		"needs a name and a version": {"a/Chart.yaml": "name: web"},
		"a.tgz: not a chart archive": {"a.tgz": "text"},
	} {
		if _, err := Load(folder(t, files)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want an error with %q, got %v", want, err)
		}
	}
}
