package charts

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"helm.sh/helm/v3/pkg/chart/loader"

	"github.com/keelson/keelson/pkg/internal/yamlfile"
)

const (
	// maxUnpacked is Helm's limit, which Helm counts anew for each archive within an archive.
	maxUnpacked     = 100 << 20
	maxArchiveDepth = 10
	headerSize      = 512
)

// unpackBudget is what a chart from elsewhere may still unpack to, with all its subcharts.
type unpackBudget struct{ left int64 }

// checkArchive refuses an archive that would exhaust memory in Helm's loader. It leaves
// every other fault to the loader.
func checkArchive(data []byte) error {
	return (&unpackBudget{maxUnpacked}).archive(bytes.NewReader(data), 1)
}

// checkFolder is checkArchive for a chart that is not packed.
func checkFolder(dir string) error {
	a := &unpackBudget{maxUnpacked}
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		f, err := os.Open(filepath.Join(dir, name))
		if err != nil {
			return err
		}
		defer func() { _ = f.Close() }()
		return a.file(name, f, 0)
	})
}

func (a *unpackBudget) archive(packed io.Reader, depth int) error {
	if depth > maxArchiveDepth {
		return fmt.Errorf("its subcharts are nested deeper than the limit of %d archives", maxArchiveDepth)
	}
	unzipped, err := gzip.NewReader(packed)
	if err != nil {
		return nil
	}
	for entries := tar.NewReader(unzipped); ; {
		header, err := entries.Next()
		if err != nil {
			return nil
		}
		// The header counts too, or a million empty files would cost nothing.
		a.left -= max(0, min(header.Size, maxUnpacked)) + headerSize + int64(len(header.Name))
		if a.left < 0 {
			return fmt.Errorf("it unpacks, with its subcharts, to more than the limit of %d MiB", maxUnpacked>>20)
		}
		if err := a.file(strings.ReplaceAll(header.Name, `\`, "/"), entries, depth); err != nil {
			return err
		}
	}
}

func (a *unpackBudget) file(name string, content io.Reader, depth int) error {
	switch path.Base(name) {
	case "Chart.yaml", "Chart.lock", "values.yaml", "requirements.yaml", "requirements.lock":
		text, _ := io.ReadAll(io.LimitReader(content, loader.MaxDecompressedFileSize))
		return yamlfile.CheckLimits(text, name)
	}
	if path.Ext(name) == ".tgz" && path.Base(path.Dir(name)) == "charts" {
		return a.archive(content, depth+1)
	}
	return nil
}
