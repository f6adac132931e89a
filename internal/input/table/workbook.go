package table

import (
	"archive/zip"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
)

// Workbook is an .xlsx file, for callers that need several of its sheets.
type Workbook struct {
	path   string
	parts  parts
	sheets []sheetEntry
	// partOf finds a sheet's part by its ID.
	partOf map[string]string
	// shared holds the texts that cells refer to by number.
	shared  []string
	formats []format // by style
	// stale says that the writer wants every formula computed on opening.
	stale, from1904 bool
}

type sheetEntry struct {
	Name  string `xml:"name,attr"`
	ID    string `xml:"id,attr"`
	State string `xml:"state,attr"`
}

// OpenWorkbook reads an .xlsx file.
func OpenWorkbook(path string) (*Workbook, error) {
	data, err := source.Bytes(path)
	if err != nil {
		return nil, err
	}
	return newWorkbook(source.File{Name: path, Text: string(data)})
}

func newWorkbook(file source.File) (*Workbook, error) {
	archive, err := zip.NewReader(strings.NewReader(file.Text), int64(len(file.Text)))
	if err != nil {
		return nil, fault.Inputf("cannot read %s as a workbook (%w): save it as .xlsx, with no password", file.Name, err)
	}
	w := &Workbook{path: file.Name, parts: parts{archive, MaxWorkbook}}
	if err := w.readIndex(); err != nil {
		return nil, fault.Inputf("cannot read %s as a workbook: %w", file.Name, err)
	}
	return w, nil
}

// readIndex reads all that the sheets have in common.
func (w *Workbook) readIndex() error {
	_, top, err := w.parts.links("")
	if err != nil {
		return err
	}
	var index struct {
		Sheets   []sheetEntry `xml:"sheets>sheet"`
		Settings struct {
			From1904 bool `xml:"date1904,attr"`
		} `xml:"workbookPr"`
		Formulas struct {
			Stale bool `xml:"fullCalcOnLoad,attr"`
		} `xml:"calcPr"`
	}
	if err := w.parts.decode(top["officeDocument"], &index); err != nil {
		return err
	}
	byID, byKind, err := w.parts.links(top["officeDocument"])
	w.sheets, w.partOf, w.from1904, w.stale = index.Sheets, byID, index.Settings.From1904, index.Formulas.Stale
	return cmp.Or(err, w.readFormats(byKind["styles"]), w.readShared(byKind["sharedStrings"]))
}

func (w *Workbook) readShared(part string) error {
	if part == "" {
		return nil
	}
	return w.parts.walk(part, func(xml.StartElement) error { return nil }, func(element string, text []byte) error {
		if element == "si" {
			w.shared = append(w.shared, oneLine(string(text)))
		}
		if len(w.shared) > maxCells {
			return fmt.Errorf("it is past the limit of %d different texts: save the sheet as CSV", maxCells)
		}
		return nil
	})
}

// ErrNoSheet is wrapped by the error of [Workbook.Sheet] when no sheet has the name.
var ErrNoSheet = errors.New("there is no sheet")

// Sheet reads the header of the sheet with this name, however it is spelled.
// The reader's lines are the sheet's rows. A program is taken to have written
// them, so one that starts with a word such as "Total" is data.
func (w *Workbook) Sheet(name string, columns ...Column) (*Reader, error) {
	var names []string
	for _, sheet := range w.sheets {
		if names = append(names, sheet.Name); key(sheet.Name) != key(name) {
			continue
		}
		file, err := w.asText(sheet)
		if err != nil {
			return nil, err
		}
		r, err := newSheetReader(file, columns)
		if err == nil {
			r.hasNoTotals = true
		}
		return r, err
	}
	return nil, fault.Inputf("%s: %w %q: found %.200q", w.path, ErrNoSheet, name, strings.Join(names, ", "))
}

func (w *Workbook) asText(sheet sheetEntry) (source.File, error) {
	text, err := w.sheetText(w.partOf[sheet.ID])
	if err != nil {
		return source.File{}, fault.Inputf("cannot read sheet %q of %s: %w", sheet.Name, w.path, err)
	}
	return source.File{Name: w.path + "/" + sheet.Name, Text: text}, nil
}

func newSheetReader(file source.File, columns []Column) (*Reader, error) {
	r, err := newTextReader(file, columns)
	if err == nil {
		// The commas are ours, so they say nothing of how a number in a text cell is written.
		r.pointIsDecimal, r.fromSheet = false, true
	}
	return r, err
}

// onlySheet reads the sheet that has the columns and is not hidden. Of several, it passes over
// those that are plainly other tables, with more columns that are unknown.
func onlySheet(workbook source.File, columns []Column) (*Reader, error) {
	book, err := newWorkbook(workbook)
	if err != nil {
		return nil, err
	}
	var found []*Reader
	var firstErr error
	sheets := slices.DeleteFunc(book.sheets, func(s sheetEntry) bool { return s.State != "" && s.State != "visible" })
	for _, sheet := range sheets {
		file, err := book.asText(sheet)
		if err != nil {
			return nil, err
		}
		r, err := newSheetReader(file, columns)
		if firstErr = cmp.Or(firstErr, err); err == nil {
			found = append(found, r)
		}
	}
	slices.SortStableFunc(found, func(a, b *Reader) int { return len(a.unknown) - len(b.unknown) })
	switch {
	case len(found) == 0:
		return nil, cmp.Or(firstErr, fault.Inputf("%s has no sheets to read: save it as .xlsx", book.path))
	case len(found) > 1 && len(found[1].unknown) <= len(found[0].unknown)+1:
		return nil, fault.Inputf("%s and %s both have the columns: put all rows on one sheet, or hide the sheets that are not meant", found[0].name, found[1].name)
	case len(sheets) > 1:
		r := found[0]
		r.ignored = append(r.ignored, fmt.Sprintf("%s: of its %d sheets, only %q is read", book.path, len(sheets), strings.TrimPrefix(r.name, book.path+"/")))
	}
	return found[0], nil
}
