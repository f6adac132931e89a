package trace

import (
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
)

// refused wants no error if want is empty.
func refused(t *testing.T, text, want string, read func(path string) (any, error)) {
	t.Helper()
	if _, err := read(savedTable(t, text)); want == "" && err != nil || want != "" && (!fault.IsInput(err) || !strings.Contains(err.Error(), want)) {
		t.Errorf("%q: got %v, want %q", text, err, want)
	}
}

// leastTables has the header and a row of each kind of table, with the word TIME for its time.
var leastTables = map[string]struct {
	header, row string
	read        func(path string) (any, error)
}{
	"hosts":    {"id,cpu,memory", "a,1,1", func(p string) (any, error) { return first(Hosts(p)) }},
	"requests": {"id,start,duration,cpu", "a,TIME,1,1", func(p string) (any, error) { return first(Requests(p, RequestOptions{})) }},
	"jobs":     {"id,submit,runtime,cpu", "a,TIME,1,1", func(p string) (any, error) { return first(Jobs(p, JobOptions{})) }},
	"tasks":    {"id,submit,length", "a,TIME,1", func(p string) (any, error) { return first(Tasks(p)) }},
	"usage":    {"time,vm,cpu", "TIME,a,1", func(p string) (any, error) { return first(Usage(p, "")) }},
	"signal":   {"time,value", "TIME,1", func(p string) (any, error) { return first(Signal(p)) }},
}

func TestNoColumnThatMattersIsDropped(t *testing.T) {
	for _, c := range [][4]string{
		{"requests", "memory_req", "8", `looks like "memory"`},
		{"requests", "ReqMem", "8", `looks like "memory"`},
		{"requests", "wieght", "8", `looks like "weight"`},
		{"requests", "deadline", "8", "max_delay"},
		{"requests", "anti-affinity", "db", "as a rule"},
		{"requests", "cost", "8", ""},
		{"requests", "os_type", "linux", ""},
		{"jobs", "ngpus", "1", `looks like "gpu"`},
		{"jobs", "Disk size", "1", `looks like "storage"`},
		{"jobs", "resource.licence", "1", `looks like "resources.licence"`},
		{"jobs", "depends_on", "0", "only tasks wait"},
		{"jobs", "depends_on", "", ""},
		{"jobs", "storage", "", "the cell is empty"},
		{"jobs", "host", "n1", "where.NAME"},
		{"jobs", "job name", "x", ""},
		{"tasks", "deadline", "5", "only jobs have deadlines"},
		{"tasks", "children", "b", `"after"`},
		{"usage", "RAM in use", "5", `looks like "memory"`},
		{"hosts", "count", "10", "its own row"},
		{"hosts", "count", "1", ""},
		{"hosts", "status", "down", "maintenance"},
		{"hosts", "status", "Up", ""},
		{"hosts", "label.rack", "1", `looks like "labels.rack"`},
		{"hosts", "storage", "", "the cell is empty"},
		{"hosts", "disk_type", "ssd", ""},
	} {
		table := leastTables[c[0]]
		refused(t, table.header+","+c[1]+"\n"+strings.Replace(table.row, "TIME", "0", 1)+","+c[2], c[3], table.read)
	}
	refused(t, "2 0 0 5 1 -1 -1 1 5 -1 1 1 1 1 1 1 1 0\n", "waits for job 1", leastTables["jobs"].read)
}

func TestDatesThatWouldReadAsSecondsAreRefused(t *testing.T) {
	for name, table := range leastTables {
		for at, want := range map[string]string{
			"20260130": "no dashes", "30012026": "no dashes", "202601301430": "no dashes",
			"46052": "day numbers", "46052.375": "day numbers", "1.76822E+09": "six digits",
			"43200": "", "20261330": "", "1768220000": "", "20260130s": "",
		} {
			if name != "hosts" {
				refused(t, table.header+"\n# a note\n"+strings.Replace(table.row, "TIME", at, 1), want, table.read)
			}
		}
	}
	refused(t, "time (s),value\n46052,1", "", leastTables["signal"].read)
}

func TestATotalIsRefusedWhereverItStands(t *testing.T) {
	const after = "\nr,b,1,1\nr,c,1,1\nr,d,1,1\nr,e,1,1\nr,f,1,1"
	for _, row := range []string{"r,Subtotal", "Total,x", ",Rack 1 Total", "r,Zwischensumme", "r,Total rack 1"} {
		refused(t, "rack,id,cpu,memory\nr,a,1,1\n"+row+",1,1"+after, ":3: the row", leastTables["hosts"].read)
	}
}

func TestNamesThatDifferOnlyInCaseAreRefused(t *testing.T) {
	for _, c := range [][2]string{
		{"usage", "time,vm,cpu\n0,AB,1\n1,ab,1"},
		{"usage", "time,AB,ab\n0,1,1"},
		{"hosts", "id,cpu,memory\nAB,1,1\nab,1,1"},
		{"hosts", "id,cpu,memory,labels.rack\nx,1,1,AB\ny,1,1,ab"},
		{"jobs", "id,submit,runtime,cpu,set\nx,0,1,1,AB\ny,0,1,1,ab"},
		{"requests", "id,start,duration,cpu,user\nx,0,1,1,AB\ny,0,1,1,ab"},
	} {
		refused(t, c[1], `"AB" and "ab"`, leastTables[c[0]].read)
	}
	for other, want := range map[string]string{"ab.": "nearly the same", "ａｂ": "nearly the same", "a\u200bb": "nearly the same", "a-b": ""} {
		refused(t, "time,vm,cpu\n0,ab,1\n1,"+other+",1", want, leastTables["usage"].read)
	}
}

func TestMemoryIsBinaryAndStorageDecimal(t *testing.T) {
	hosts, _, err := Hosts(savedTable(t, "id,cpu,Memory (MB),storage,reserved_memory\na,1,8192,2GB,1GB"))
	if err != nil || hosts[0].Capacity()[cluster.Memory] != 7*cluster.GiB || hosts[0].Size[cluster.Storage] != 2e9 {
		t.Errorf("got %+v, %v", hosts, err)
	}
}

func TestTwoSheetsOfOneTableAreRefused(t *testing.T) {
	for second, want := range map[string]string{"id,cpu,memory": "both have the columns", "id,cpu,memory,start,finish": "", "notes": ""} {
		book := excelize.NewFile()
		_, err := book.NewSheet("Other")
		noError(t, err)
		for sheet, header := range map[string]string{"Sheet1": second, "Other": "id,cpu,memory"} {
			noError(t, book.SetSheetRow(sheet, "A1", new(strings.Split(header, ","))))
		}
		noError(t, book.SetSheetRow("Other", "A2", &[]any{"a", 1, 1}))
		data, err := book.WriteToBuffer()
		noError(t, err)
		refused(t, data.String(), want, leastTables["hosts"].read)
	}
}
