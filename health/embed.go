// Package health holds the bundles of health checks that ship in the binary.
package health

import (
	"embed"
	"io/fs"
)

// Without all:, the wildcard folders, whose names start with _, would be left out.
//
//go:embed all:*
var files embed.FS

// Files returns a tree in which each folder at the root is one bundle.
func Files() fs.FS { return files }
