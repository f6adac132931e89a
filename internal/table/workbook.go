package table

import (
	"archive/zip"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/source"
)

const (
	// maxCells bounds a sheet's cells, empty ones included, as each takes memory.
	maxCells  = 4_000_000
	maxMerged = 10_000
)

// Workbook is an open .xlsx file, for callers that need several of its sheets.
type Workbook struct {
	path     string
	file     *excelize.File
	formulas bool
}

// OpenWorkbook opens an .xlsx file. Its readers outlive Close.
func OpenWorkbook(path string) (*Workbook, error) {
	data, err := source.Bytes(path)
	if err != nil {
		return nil, err
	}
	return newWorkbook(source.File{Name: path, Text: string(data)})
}

func newWorkbook(from source.File) (*Workbook, error) {
	if err := checkUnpackedSize(from); err != nil {
		return nil, err
	}
	file, err := excelize.OpenReader(strings.NewReader(from.Text), excelize.Options{
		RawCellValue: true, UnzipSizeLimit: MaxWorkbook, UnzipXMLSizeLimit: MaxWorkbook,
	})
	if err != nil {
		return nil, fault.Inputf("cannot read %s as a workbook: %w", from.Name, err)
	}
	book := &Workbook{path: from.Name, file: file}
	for name, part := range file.Pkg.Range {
		xml, _ := part.([]byte)
		book.formulas = book.formulas || countTags(xml, "f") > 0
		if err := checkCells(xml); err != nil {
			return nil, errors.Join(fault.Inputf("%s/%s %w", from.Name, name, err), file.Close())
		}
	}
	return book, nil
}

// checkCells refuses a sheet's XML before the library spends memory on each cell,
// and time on each pair of a cell and a merged range.
func checkCells(xml []byte) error {
	cells, merged := countTags(xml, "c")+countTags(xml, "row")+skippedCells(xml), countTags(xml, "mergeCell")
	switch {
	case cells > maxCells:
		return fmt.Errorf("is past the limit of %d cells, counting empty ones: clear the far columns, or save it as CSV", maxCells)
	case merged > maxMerged || int64(merged)*int64(cells) > maxMerged*100_000:
		return fmt.Errorf("has %d merged ranges, which is past the limit for its size: unmerge them", merged)
	}
	return nil
}

func countTags(xml []byte, tag string) (count int) {
	for _, end := range []string{" ", ">", "/"} {
		count += bytes.Count(xml, []byte("<"+tag+end))
	}
	return count
}

// skippedCells counts the cells that a sheet's XML leaves out to the left of
// others. The library fills in every one, even if those others hold only a style.
func skippedCells(xml []byte) (skipped int) {
	last := 0
	for rest := range bytes.SplitSeq(xml, []byte(` r="`)) {
		column := 0
		for i := 0; i < min(len(rest), 3) && rest[i]-'A' < 26; i++ {
			column = 26*column + int(rest[i]-'A') + 1
		}
		skipped, last = skipped+max(column-last-1, 0), column
	}
	return skipped
}

// checkUnpackedSize trusts the sizes stated, as package zip reads no further than those.
func checkUnpackedSize(file source.File) error {
	archive, err := zip.NewReader(strings.NewReader(file.Text), int64(len(file.Text)))
	if err != nil {
		return fault.Inputf("cannot read %s as a workbook (%w): save it as .xlsx, with no password", file.Name, err)
	}
	room := uint64(MaxWorkbook)
	for _, part := range archive.File {
		if part.UncompressedSize64 > room {
			return fault.Inputf("%s holds more than %d MiB unpacked, the limit for a workbook: delete the sheets and columns that are not needed",
				file.Name, MaxWorkbook>>20)
		}
		room -= part.UncompressedSize64
	}
	return nil
}

// Close releases the file.
func (w *Workbook) Close() error { return w.file.Close() }

// ErrNoSheet is wrapped by the error of [Workbook.Sheet] when no sheet has the name.
var ErrNoSheet = errors.New("there is no sheet")

// Sheet reads the header of the sheet with this name, however it is spelled.
// The reader's lines are the sheet's rows.
func (w *Workbook) Sheet(name string, columns ...Column) (*Reader, error) {
	sheets := w.file.GetSheetList()
	at := slices.IndexFunc(sheets, func(sheet string) bool { return key(sheet) == key(name) })
	if at < 0 {
		return nil, fault.Inputf("%s: %w %q: found %.200q", w.path, ErrNoSheet, name, strings.Join(sheets, ", "))
	}
	file, err := w.asText(sheets[at])
	if err != nil {
		return nil, err
	}
	return newSheetReader(file, columns)
}

func (w *Workbook) asText(name string) (source.File, error) {
	text, err := (&sheet{book: w.file, name: name, formats: map[int]format{}, formulas: w.formulas}).text()
	if err != nil {
		return source.File{}, fault.Inputf("cannot read sheet %q of %s: %w", name, w.path, err)
	}
	return source.File{Name: w.path + "/" + name, Text: text}, nil
}

func newSheetReader(file source.File, columns []Column) (*Reader, error) {
	r, err := newTextReader(file, columns)
	if err == nil {
		// The commas are ours, so they say nothing of how a number in a text cell is written.
		r.pointIsDecimal, r.fromSheet = false, true
	}
	return r, err
}

// firstSheet reads the first sheet that has the columns and is not hidden.
func firstSheet(workbook source.File, columns []Column) (*Reader, error) {
	book, err := newWorkbook(workbook)
	if err != nil {
		return nil, err
	}
	defer book.Close()
	var firstErr error
	sheets := slices.DeleteFunc(book.file.GetSheetList(), func(name string) bool {
		visible, err := book.file.GetSheetVisible(name)
		return err == nil && !visible
	})
	for _, name := range sheets {
		file, err := book.asText(name)
		if err != nil {
			return nil, err
		}
		r, err := newSheetReader(file, columns)
		if err != nil {
			firstErr = cmp.Or(firstErr, err)
			continue
		}
		if len(sheets) > 1 {
			r.ignored = append(r.ignored, fmt.Sprintf("%s: of its %d sheets, only %q is read", book.path, len(sheets), name))
		}
		return r, nil
	}
	return nil, cmp.Or(firstErr, fault.Inputf("%s has no sheets to read: save it as .xlsx", book.path))
}
