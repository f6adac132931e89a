package table

import (
	"archive/zip"
	"encoding/csv"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/unicode/norm"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/input/units"
)

func FuzzReader(f *testing.F) {
	for text := range cases {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := show(New(source.File{Name: "t", Text: text}, columns...))
		if err != nil && !fault.IsInput(err) {
			t.Fatal(err)
		}
		if strings.Contains(text, "\r") || err != nil {
			return
		}
		windows := strings.ReplaceAll(text, "\n", "\r\n")
		if again, _ := show(New(source.File{Name: "t", Text: windows}, columns...)); again != got {
			t.Errorf("got %s, but with CRLF %s", got, again)
		}
	})
}

// FuzzCellsAgainstPackageCSV reads back what the standard library wrote.
func FuzzCellsAgainstPackageCSV(f *testing.F) {
	f.Add("a \"b\"", "c;d,\ne", uint8(1))
	f.Fuzz(func(t *testing.T, first, second string, separator uint8) {
		if !utf8.ValidString(first) || !utf8.ValidString(second) || strings.Contains(first+second, "\r") || strings.Contains(first+second, uncomputed) {
			t.Skip()
		}
		var text strings.Builder
		w := csv.NewWriter(&text)
		w.Comma = rune(",;\t|"[separator%4])
		if err := w.WriteAll([][]string{{"id", "a", "b"}, {"1", first, second}}); err != nil {
			t.Fatal(err)
		}
		r, err := New(source.File{Name: "t", Text: text.String()}, Column{Name: "a"}, Column{Name: "b"})
		if err != nil || !r.Next() {
			t.Fatal(err, r.Err())
		}
		clean := func(cell string) string { return strings.TrimSpace(norm.NFC.String(cell)) }
		if r.Text(0) != clean(first) || r.Text(1) != clean(second) || r.Next() || r.Err() != nil {
			t.Errorf("got %q, %v from %q", r.rows.cells, r.Err(), &text)
		}
	})
}

func FuzzWriterMakesNoFormula(f *testing.F) {
	f.Add(" =1+\"a\"")
	f.Fuzz(func(t *testing.T, text string) {
		var out strings.Builder
		if err := NewWriter(&out, "a", text).Flush(); err != nil {
			t.Fatal(err)
		}
		rows, err := csv.NewReader(strings.NewReader(out.String())).ReadAll()
		if err != nil || len(rows) != 1 || len(rows[0]) != 2 {
			t.Fatalf("got %q, %v", rows, err)
		}
		if cell := strings.TrimSpace(rows[0][1]); strings.IndexAny(cell, "=+-@") == 0 && !accepts(units.Number, cell) {
			t.Errorf("%q is a formula", cell)
		}
	})
}

// FuzzSheet changes a sheet's XML and a number format, which a change to the packed file would seldom reach.
func FuzzSheet(f *testing.F) {
	f.Add(`<sheetData><row r="1"><c r="A1" t="str"><v>id</v></c><c r="B1" t="inlineStr"><is><t>memory</t></is></c><c t="str"><v>at</v></c></row>`+
		`<row r="2"><c r="A2" t="b"><v>1</v></c><c r="B2" s="1"><f>1+1</f><v>2.5</v></c><c r="C2" s="1"><v>46000.5</v></c></row>`+
		`<row r="3"><c r="A3" t="s"><v>0</v></c><c r="C3"><f t="shared" si="0"/></c></row></sheetData><mergeCells><mergeCell ref="B2:B3"/></mergeCells>`, `0.0 "MiB";[h]:mm`)
	for _, cells := range []string{`<c t="s"><v>-1</v></c>`, `<c s="-1"><v>1</v></c>`, `<c s="99"><v>1</v></c>`, `<c r="C1"><v>1</v></c><c r="A1"><v>1</v></c>`, `<c s="1"><v>1e300</v></c>`} {
		for _, row := range []string{"1", "0", "-1"} {
			for _, merged := range []string{"A1:A2", "", "A1", "B2:A1"} {
				f.Add(`<sheetData><row r="`+row+`">`+cells+`</row></sheetData><mergeCells><mergeCell ref="`+merged+`"/></mergeCells>`, "yyyy")
			}
		}
	}
	f.Fuzz(func(t *testing.T, xml, code string) {
		book := excelize.NewFile()
		if _, err := book.NewStyle(&excelize.Style{CustomNumFmt: &code}); err != nil {
			t.Skip()
		}
		packed, err := book.WriteToBuffer()
		if err != nil {
			t.Fatal(err)
		}
		text := withSheet(t, packed.String(), xml)
		if _, err := show(New(source.File{Name: "t", Text: text}, columns...)); err != nil && !fault.IsInput(err) {
			t.Error(err)
		}
	})
}

func withSheet(t *testing.T, workbook, xml string) string {
	t.Helper()
	const part = "xl/worksheets/sheet1.xml"
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	old, err := zip.NewReader(strings.NewReader(workbook), int64(len(workbook)))
	must(err)
	var changed strings.Builder
	archive := zip.NewWriter(&changed)
	for _, file := range slices.DeleteFunc(old.File, func(file *zip.File) bool { return file.Name == part }) {
		must(archive.Copy(file))
	}
	sheet, err := archive.CreateHeader(&zip.FileHeader{Name: part})
	must(err)
	_, err = sheet.Write([]byte(`<worksheet xmlns="` + excelize.NameSpaceSpreadSheet.Value + `">` + xml + `</worksheet>`))
	must(err)
	must(archive.Close())
	return changed.String()
}
