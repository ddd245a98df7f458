package chartrepo

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
)

const chartFile = "Chart.yaml"

// packFolder archives names and contents only, in name order, so that the digest
// depends on neither the checkout's times nor its owner or umask.
func packFolder(dir string) (chart, error) {
	data, err := os.ReadFile(filepath.Join(dir, chartFile))
	if err != nil {
		return chart{}, err
	}
	meta, err := parseMetadata(data)
	if err != nil {
		return chart{}, err
	}
	var buffer bytes.Buffer
	zipper := gzip.NewWriter(&buffer)
	archive := tar.NewWriter(zipper)
	if err := errors.Join(add(archive, dir, meta.Name), archive.Close(), zipper.Close()); err != nil {
		return chart{}, err
	}
	return chart{metadata: meta, archive: buffer.Bytes()}, nil
}

// add writes the file or tree at source under name. It follows symbolic links,
// as Helm does, so that charts can share a library.
func add(archive *tar.Writer, source, name string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if info.IsDir() {
		children, err := os.ReadDir(source)
		if err != nil {
			return err
		}
		for _, child := range children {
			if err := add(archive, filepath.Join(source, child.Name()), path.Join(name, child.Name())); err != nil {
				return err
			}
		}
		return nil
	}
	data, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(data))}); err != nil {
		return err
	}
	_, err = archive.Write(data)
	return err
}

// readArchive keeps a packaged chart's bytes as they are, and so its digest.
func readArchive(file string) (chart, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return chart{}, err
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return chart{}, fmt.Errorf("not a chart archive: %w", err)
	}
	archive := tar.NewReader(unzipped)
	for {
		header, err := archive.Next()
		if err != nil {
			return chart{}, fmt.Errorf("look for %s: %w", chartFile, err)
		}
		if _, name, _ := strings.Cut(header.Name, "/"); name != chartFile {
			continue
		}
		text, err := io.ReadAll(archive)
		if err != nil {
			return chart{}, fmt.Errorf("read %s: %w", chartFile, err)
		}
		meta, err := parseMetadata(text)
		return chart{metadata: meta, archive: data}, err
	}
}
