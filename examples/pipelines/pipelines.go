// Package pipelines holds the example pipelines, which `keelson init --ci` writes.
package pipelines

import (
	"embed"
	"io/fs"
)

//go:embed *.yaml
var files embed.FS

// Files returns a folder with each example.
func Files() fs.FS { return files }
