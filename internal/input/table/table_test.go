package table

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/tonnage/tonnage/internal/input/source"
)

var columns = []Column{{Name: "id", Required: true}, {Name: "n"}, {Name: "memory"}, {Name: "at"}}

// show prints a table's rows, warnings and error.
func show(r *Reader, err error) (string, error) {
	if err != nil {
		return err.Error(), err
	}
	var rows []any
	for r.Next() {
		rows = append(rows, r.Text(0))
		for col, get := range []func(int) any{
			func(c int) any { return r.Number(c) },
			func(c int) any { return r.Bytes(c) },
			func(c int) any { return time.Unix(0, int64(r.Time(c))).UTC().Format(time.DateTime) },
		} {
			if r.Has(col + 1) {
				rows = append(rows, get(col+1))
			}
		}
	}
	return fmt.Sprint(rows, r.Ignored(), r.Err()), r.Err()
}

var cases = map[string]string{
	"Title\r\r ID ;N\r;;\ra;1,5\rid;n\rb;1.234":          "[a 1.5 b 1234] [] <nil>",
	"sep=|\nid|n\na|1 234,5":                             "[a 1234.5] [] <nil>",
	"id,n\n\"a\nb\",\"1,234.5\"\nc,x":                    `t:4: column "n"`,
	"id;n\na;1,234":                                      "write 1234 or 1.2340",
	"id,n\na,1,5":                                        "t:2: the row has 3 cells",
	"id,n\n\"a,1\nb,2":                                   "t:2: a quote",
	"id,memory (MiB)\na,2":                               "[a 2097152] [] <nil>",
	"id\tmemory_mb\na\t2":                                "[a 2000000] [] <nil>",
	"id,memory (pages)\na,2":                             "is not a size",
	"id,memroy\na,2":                                     `looks like "memory"`,
	"id,n\na,1\nTotal hosts,1\n":                         "looks like a total",
	"id,n\na,1\nCluster total,1\n":                       "looks like a total",
	",id,n\n,a,1\n,Total,1\n":                            `the row "Total" looks like a total`,
	"id,n\na,1\nTotal,1\n\n,\n\n\n# from May\n":          "looks like a total",
	"id,n\na,1\nTotal,1\n":                               "looks like a total",
	"id;n\na;1\nSumme;1\nMittelwert;1\n\nStand: heute\n": `t:3: the row "Summe" looks like a total`,
	"id;n\na;1\nTotal général;1\n;\n":                    "looks like a total",
	"id,n\nsummit,1\ntotal-1,1\n":                        "[summit 1 total-1 1] [] <nil>",
	"id;n\nZ\xfcrich;1":                                  `t:2: column "id": "Z\xfcrich" is not UTF-8`,
	"M\xe4rz\nid;n\na;1\xa0024":                          `t:3: column "n": "1\xa0024" is not UTF-8`,
	"id\nZu\u0308rich":                                   "[Z\u00fcrich]",
	"id,n,N":                                             "both give n",
	"idd,n":                                              `"idd" meant`,
	"1,2\nid,n":                                          "looks like data",
	"id,at\na,01/02/2026":                                "day or the month",
	"id,at\na,1/2/26 1:05 PM\nb,1/13/26":                 "[a 2026-01-02 13:05:00 b 2026-01-13 00:00:00] [] <nil>",
	"id,at\na,2026-01-02T03:04:05+01:00":                 "[a 2026-01-02 02:04:05] [] <nil>",
	"id;at\na;2.1.2026\nb;March 3rd, 2026":               "[a 2026-01-02 00:00:00 b 2026-03-03 00:00:00] [] <nil>",
	"id,at\na,5\nb,2026-01-02":                           "all one way",
}

func TestReader(t *testing.T) {
	for text, want := range cases {
		if got, _ := show(New(source.File{Name: "t", Text: text}, columns...)); !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestWorkbook(t *testing.T) {
	book, path := excelize.NewFile(), filepath.Join(t.TempDir(), "t.xlsx")
	percent, err := book.NewStyle(&excelize.Style{NumFmt: 9})
	if err := errors.Join(err, book.SetSheetRow("Sheet1", "A2", &[]any{"id", "n", "at"}),
		book.SetSheetRow("Sheet1", "A3", &[]any{0.5, 1.234, time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)}),
		book.SetCellStyle("Sheet1", "A3", "A3", percent), book.SaveAs(path)); err != nil {
		t.Fatal(err)
	}
	if got, _ := show(Open(path, columns...)); got != "[50% 1.234 2026-01-02 03:04:05] [] <nil>" {
		t.Error(got)
	}
}

func TestWriterKeepsTextAsText(t *testing.T) {
	var out strings.Builder
	w := NewWriter(&out, "=a", "b;=c")
	w.Number(-1.5, math.NaN()).Seconds(time.Millisecond, -1).Int(7).EndRow()
	if err := w.Flush(); err != nil || out.String() != "'=a,\"b;=c\"\n-1.5,,0.001,,7\n" {
		t.Errorf("got %q, %v", &out, err)
	}
}

func TestTimesAreJudgedByTheWholeFile(t *testing.T) {
	both := []Column{{Name: "id"}, {Name: "n"}, {Name: "memory"}, {Name: "at", Instant: true}}
	r, err := New(source.File{Name: "t", Text: "n;at\n13/02/2026;01/02/2026"}, both...)
	if err != nil || !r.Next() || time.Unix(0, int64(r.Time(3))).UTC().Month() != time.February {
		t.Errorf("got %v, %v", err, r.Err())
	}
	if got, _ := show(New(source.File{Name: "t", Text: "id;at\na;1,76822E+09"}, both...)); !strings.Contains(got, "cut to six digits") {
		t.Error(got)
	}
}

func TestAMarginIsNoColumn(t *testing.T) {
	for text, warned := range map[string]bool{",id\n,a\n,b\n": false, ",id\n,a\n1,b\n": true} {
		if got, err := show(New(source.File{Name: "t", Text: text}, columns...)); err != nil || strings.Contains(got, "is ignored") != warned {
			t.Errorf("%q: got %s", text, got)
		}
	}
}
