package table

import (
	"errors"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/tonnage/tonnage/internal/source"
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
