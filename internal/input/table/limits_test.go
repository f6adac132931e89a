package table

import (
	"archive/zip"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
)

func TestOnlyPartsThatAreReadCountTowardsTheLimits(t *testing.T) {
	var data strings.Builder
	archive := zip.NewWriter(&data)
	for name, size := range map[string]uint64{"large": MaxPart, "huge": MaxPart + 1} {
		if _, err := archive.CreateRaw(&zip.FileHeader{Name: name, UncompressedSize64: size}); err != nil {
			t.Fatal(err)
		}
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	packed, err := zip.NewReader(strings.NewReader(data.String()), int64(data.Len()))
	if err != nil {
		t.Fatal(err)
	}
	p := parts{packed, MaxWorkbook}
	if _, err := p.open("huge", MaxPart); err == nil || !strings.Contains(err.Error(), "limit of 128 MiB") {
		t.Errorf("got %v", err)
	}
	for i := range MaxWorkbook/MaxPart + 1 {
		if _, err := p.open("large", MaxPart); (err != nil) != (i == MaxWorkbook/MaxPart) {
			t.Errorf("part %d: got %v", i, err)
		}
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
	const cell = `<row><c><v>1</v></c></row>`
	for xml, want := range map[string]string{
		`<row r="9223372036854775807"/>`:                                                   "limit of 4000000 cells",
		`<row><c r="XFD1"><v>1</v></c></row>`:                                              "columns, which is the limit",
		strings.Repeat(`<row><c r="BXX1"><v>1</v></c></row>`, 2001):                        "limit of 4000000 cells",
		cell + `<row r="1000000"/>` + strings.Repeat(`<mergeCell ref="A1:A1000000"/>`, 10): "limit of 4000000 cells",
	} {
		if got, err := showSheet(t, xml); !fault.IsInput(err) || !strings.Contains(got, want) {
			t.Errorf("%.50s: got %s, want %s", xml, got, want)
		}
	}
}

func TestAHeaderPastTheLimit(t *testing.T) {
	_, err := New(source.File{Name: "t", Text: "id" + strings.Repeat(",x", MaxColumns)}, Column{Name: "id"})
	if !fault.IsInput(err) || !strings.Contains(err.Error(), "columns, which is the limit") {
		t.Errorf("got %v", err)
	}
}
