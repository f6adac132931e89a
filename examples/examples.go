// Package examples holds the sample files that the manual uses, so that a program
// needs no checkout to have them.
package examples

import (
	"embed"
	"io/fs"
)

//go:embed *.yaml *.csv *.json *.service kubernetes policies prometheus studies traces
var files embed.FS

// Files returns the sample files, by their paths within this folder.
func Files() fs.FS { return files }
