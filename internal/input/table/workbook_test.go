package table

import (
	"errors"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/tonnage/tonnage/internal/input/source"
)

func TestWorkbookIsReadAsItIsShown(t *testing.T) {
	const sheet, part = "Sheet1", "xl/worksheets/sheet1.xml"
	formatted := func(code string) func(*excelize.File) error {
		return func(book *excelize.File) error {
			style, err := book.NewStyle(&excelize.Style{CustomNumFmt: &code})
			return errors.Join(err, book.SetCellStyle(sheet, "B2", "B2", style))
		}
	}
	for _, c := range []struct {
		change func(*excelize.File) error
		want   string
	}{
		{formatted(`#,##0 "MiB"`), "[a 2097152 b 3221225472]"},
		{formatted(`General\ \M\B`), "[a 2000000 b"},
		{formatted(`0 "each"`), "[a 2147483648 b"},
		{formatted(`0.0,"TiB"`), "[a 2147483648 b"},
		{func(book *excelize.File) error { return book.MergeCell(sheet, "B2", "B3") }, "[a 2147483648 b 2147483648]"},
		{func(book *excelize.File) error {
			// As openpyxl writes it; this library would mark the result as text.
			book.Sheet.Delete(part)
			book.Pkg.Store(part, []byte(`<worksheet xmlns="`+excelize.NameSpaceSpreadSheet.Value+`">`+
				`<sheetData><row r="1"><c r="A1" t="str"><v>id</v></c><c r="B1" t="str"><v>memory</v></c></row>`+
				`<row r="3"><c r="A3"><v>1</v></c><c r="B3"><f>A3*2</f><v></v></c></row></sheetData></worksheet>`))
			return nil
		}, `Sheet1:3: column "memory": the formula has no stored result`},
		{func(book *excelize.File) error {
			_, err := book.NewSheet("New")
			book.SetActiveSheet(1)
			return errors.Join(err, book.SetSheetCol("New", "A1", &[]any{"id", "c"}), book.SetSheetVisible(sheet, false))
		}, "[c]"},
	} {
		book := excelize.NewFile()
		err := errors.Join(book.SetSheetCol(sheet, "A1", &[]any{"id", "a", "b"}), book.SetSheetCol(sheet, "B1", &[]any{"memory", 2, 3}), c.change(book))
		data, saveErr := book.WriteToBuffer()
		if err := errors.Join(err, saveErr); err != nil {
			t.Fatal(err)
		}
		if got, _ := show(New(source.File{Name: "t", Text: data.String()}, columns...)); !strings.Contains(got, c.want) {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

// showSheet shows a workbook whose only sheet has this XML.
func showSheet(t *testing.T, xml string) (string, error) {
	t.Helper()
	empty, err := excelize.NewFile().WriteToBuffer()
	if err != nil {
		t.Fatal(err)
	}
	return show(New(source.File{Name: "t", Text: withSheet(t, empty.String(), xml)}, columns...))
}

func TestCellsAsProgramsStoreThem(t *testing.T) {
	const header, noResult = `<row><c t="str"><v>id</v></c><c t="str"><v>n</v></c></row>`, "the formula has no stored result"
	for row, want := range map[string]string{
		`<row><c t="str"><f>"a"</f></c><c><v>1</v></c></row>`:                                                               noResult,
		`<row><c t="str"><f>""</f><v></v></c><c><v>1</v></c></row>`:                                                         "[ 1] [] <nil>",
		`<row><c><v>7</v></c><c><f>1-1</f><v>0</v></c></row>`:                                                               "[7 0] [] <nil>",
		`<x:row><x:c r="B2"><x:v>1</x:v></x:c><x:c r="XFD2" s="1"/></x:row>`:                                                "[ 1] [] <nil>",
		`<row><c t="inlineStr"><is><r><t>a_x000D_</t></r> <r><t>b</t></r><rPh><t>c</t></rPh></is></c><c><v>1</v></c></row>`: "[a b 1]",
		`<row><c t="s"><v>5</v></c></row>`:                                                                                  "row 2: a cell refers to the missing text",
		`<row r="1"/>`:                                                                                                      "cannot follow row 1",
		`<row><c><v>1</v>`:                                                                                                  "cut short",
	} {
		if got, _ := showSheet(t, header+row); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", row, got, want)
		}
	}
}

func TestZeroThatStandsInForAResult(t *testing.T) {
	book := Workbook{stale: true}
	for value, want := range map[string]string{"0": uncomputed, "2": "2"} {
		if got, err := book.spell(storedCell{hasFormula: true, hasValue: true}, value); got != want || err != nil {
			t.Errorf("%s: got %q, %v", value, got, err)
		}
	}
}

func TestAnExportMayEndWithANameLikeTotal(t *testing.T) {
	file := excelize.NewFile()
	err := file.SetSheetCol("Sheet1", "A1", &[]any{"id", "a", "Total"})
	data, saveErr := file.WriteToBuffer()
	book, openErr := newWorkbook(source.File{Name: "t", Text: data.String()})
	if err := errors.Join(err, saveErr, openErr); err != nil {
		t.Fatal(err)
	}
	if got, err := show(book.Sheet("Sheet1", columns...)); err != nil || !strings.HasPrefix(got, "[a Total]") {
		t.Errorf("got %s", got)
	}
}
