package table

import (
	"archive/zip"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/source"
)

func TestWorkbookPastTheLimitIsNotUnpacked(t *testing.T) {
	var data strings.Builder
	archive := zip.NewWriter(&data)
	for _, name := range []string{"a.xml", "b.xml"} {
		if _, err := archive.CreateRaw(&zip.FileHeader{Name: name, UncompressedSize64: MaxWorkbook/2 + 1}); err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	_, err := New(source.File{Name: "a.xlsx", Text: data.String()}, Column{Name: "id"})
	if !fault.IsInput(err) || !strings.Contains(err.Error(), "the limit for a workbook") {
		t.Errorf("got %v", err)
	}
}

func TestSkippedCells(t *testing.T) {
	xml := `<row r="1"><c r="A1"/><c r="C1"/></row><row r="2"><c r="XFD2" s="1"/></row>`
	if got := skippedCells([]byte(xml)); got != 1+16383 {
		t.Errorf("got %d", got)
	}
}

func TestOnlyTextInAWorkbookIsAmbiguous(t *testing.T) {
	for value, refused := range map[any]bool{262.144: false, "262.144": true} {
		book := excelize.NewFile()
		if err := book.SetSheetCol("Sheet1", "A1", &[]any{"memory", value}); err != nil {
			t.Fatal(err)
		}
		data, err := book.WriteToBuffer()
		if err != nil {
			t.Fatal(err)
		}
		r, err := New(source.File{Name: "a.xlsx", Text: data.String()}, Column{Name: "memory"})
		if err != nil || !r.Next() {
			t.Fatal(err)
		}
		if got := r.Number(0); (r.Err() != nil) != refused || got != 262.144 && !refused {
			t.Errorf("%#v: got %v, %v", value, got, r.Err())
		}
	}
}

func TestSheetsPastTheLimits(t *testing.T) {
	for want, xml := range map[string]string{
		"cells":         strings.Repeat("<c/>", maxCells+1),
		"merged ranges": strings.Repeat(`<mergeCell ref="A1:A2"/>`, maxMerged+1),
	} {
		if err := checkCells([]byte(xml)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAHeaderPastTheLimit(t *testing.T) {
	_, err := New(source.File{Name: "t", Text: "id" + strings.Repeat(",x", MaxColumns)}, Column{Name: "id"})
	if !fault.IsInput(err) || !strings.Contains(err.Error(), "columns, which is the limit") {
		t.Errorf("got %v", err)
	}
}
