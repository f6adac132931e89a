package report

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/report/folder"
	"github.com/tonnage/tonnage/internal/report/page"
)

// SaveFigures writes a page's charts and tables in a folder, for a paper. It replaces earlier
// figures of the same names, and nothing else. A partial result replaces nothing.
func SaveFigures(p page.Page, path string, inches float64, partial bool) error {
	files := p.Files(inches)
	return folder.Replace(path, files, func() (old []string, _ error) {
		for _, f := range files {
			file := filepath.Join(path, f.Name)
			if _, err := os.Lstat(file); err != nil {
				continue
			} else if partial {
				return nil, fault.Inputf("%s keeps its earlier figures, and these partial ones are not saved", path)
			} else if !strings.Contains(Head(file), page.Signature) {
				return nil, fault.Inputf("%s is no earlier figure of tonnage's, so none was written; remove it or name another folder", file)
			}
			old = append(old, f.Name)
		}
		return old, nil
	})
}
