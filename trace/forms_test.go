package trace

import (
	"os"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/tonnage/tonnage/internal/fault"
)

const oneJobLog = "; MaxProcs: 8\r\n\r\n  1 20 -1 10 2 -1 -1 2 60 -1 1 7 -1 -1 -1 -1 -1 -1\r\n"

var readers = map[string]func(path string) (any, error){
	"requests": func(path string) (any, error) { return first(Requests(path, RequestOptions{})) },
	"hosts":    func(path string) (any, error) { return first(Hosts(path)) },
	"tasks":    func(path string) (any, error) { return first(Tasks(path)) },
	"jobs":     func(path string) (any, error) { return first(Jobs(path, JobOptions{})) },
	"usage":    func(path string) (any, error) { return first(Usage(path, "")) },
}

func first[T any](value T, _ []string, err error) (any, error) { return value, err }

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func asWorkbook(t *testing.T, csv string) string {
	book := excelize.NewFile()
	for y, line := range strings.Split(csv, "\n") {
		var row []any
		for cell := range strings.SplitSeq(line, ",") {
			if number, err := strconv.ParseFloat(cell, 64); err == nil {
				row = append(row, number)
			} else {
				row = append(row, cell)
			}
		}
		noError(t, book.SetSheetRow("Sheet1", "A"+strconv.Itoa(y+1), &row))
	}
	data, err := book.WriteToBuffer()
	noError(t, err)
	return data.String()
}

// piped puts text on standard input, and returns the path that stands for it.
func piped(t *testing.T, text string) string {
	file, err := os.Open(savedTable(t, text))
	noError(t, err)
	stdin := os.Stdin
	os.Stdin = file
	t.Cleanup(func() {
		os.Stdin = stdin
		noError(t, file.Close())
	})
	return "-"
}

func readAlike(t *testing.T, kind, reference, path string) {
	t.Helper()
	want, err := readers[kind](reference)
	noError(t, err)
	if got, err := readers[kind](path); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%s from %s: got %+v, %v; want %+v", kind, path, got, err, want)
	}
}

func TestEveryTableFromAWorkbookAndStandardInput(t *testing.T) {
	for kind, text := range map[string]string{
		"requests": "id,start,finish,cpu,weight\na,0,5,1.125,2",
		"hosts":    "id,cpu,memory\na,4,1.125",
		"tasks":    "id,submit,length\na,1.125,1000",
		"jobs":     "id,submit,runtime,cpu\na,0,1.125,2",
		"usage":    "time,vm,cpu\n0,a,1.125\n300,a,2",
	} {
		plain, book := savedTable(t, text), asWorkbook(t, text)
		readAlike(t, kind, plain, savedTable(t, book))
		readAlike(t, kind, plain, piped(t, text))
		readAlike(t, kind, plain, piped(t, book))
	}
}

func TestSWFFromStandardInput(t *testing.T) {
	path := savedTable(t, oneJobLog)
	noError(t, os.Rename(path, path+".swf"))
	for _, kind := range []string{"requests", "tasks", "jobs"} {
		readAlike(t, kind, path+".swf", piped(t, oneJobLog))
	}
}

func TestDoubtfulTimesAndParentsAreRefused(t *testing.T) {
	for _, c := range []struct{ kind, text, want string }{
		{"usage", "time,vm,cpu\n0,a,1\n9000000000,a,1", "write them one way"},
		{"usage", "time,vm,cpu\n1000000000,a,1\n9000000000,a,1", "limit of 100 years"},
		{"usage", strings.Repeat("1\n", int(maxExtent/usualStep)+1), "limit of 100 years"},
		{"tasks", "id,submit,length\na,0,1\nb,1700000000,1", `0 s ("a") to 1700000000 s ("b")`},
		{"tasks", "id,submit,length,after\na,0,1,b\nb,0,1,a c", `:3: column "after": task "b" comes after "c"`},
	} {
		if _, err := readers[c.kind](savedTable(t, c.text)); !fault.IsInput(err) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60q: got %v, want %s", c.text, err, c.want)
		}
	}
	if _, err := usageOf(t, "time,vm,cpu\n0,a,1", "time,vm,cpu\n2024-03-04,b,1"); !fault.IsInput(err) {
		t.Errorf("a folder on two clocks gave %v", err)
	}
}

func TestShortPlanetLabFileWarns(t *testing.T) {
	dir := t.TempDir()
	noError(t, os.WriteFile(dir+"/long", []byte("1\n2\n3\n"), 0o600))
	noError(t, os.WriteFile(dir+"/short", []byte("1\n"), 0o600))
	if _, warnings, err := Usage(dir, ""); err != nil || len(warnings) != 1 || !strings.Contains(warnings[0], `"short", have fewer than the 3 lines`) {
		t.Errorf("got %q, %v", warnings, err)
	}
}

func FuzzTasks(f *testing.F) {
	f.Add("id,submit,length,cpu,after,memory,cpu_use\na,0,1,2,,50%,ramp 10% 90% 5m\nb,1,1,1,a,2,trace 5m 1% 2%\n")
	f.Add(oneJobLog)
	f.Fuzz(func(t *testing.T, text string) {
		tasks, _, err := Tasks(savedTable(t, text))
		if err != nil && !fault.IsInput(err) {
			t.Fatal(err)
		}
		for _, task := range tasks {
			if task.Submit < 0 || !(task.Length >= 0) || task.Cores < 1 {
				t.Errorf("accepted %+v", task)
			}
		}
	})
}

func FuzzOpenDCTopology(f *testing.F) {
	f.Add(`{"clusters": [{"name": "c", "hosts": [{"name": "h", "count": 2, "cpu": {"coreCount": 4, "coreSpeed": "2 GHz"}, "memory": {"memorySize": 1024}}]}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		if hosts, _, err := OpenDCTopology(savedTable(t, text)); len(hosts) == 0 && !fault.IsInput(err) {
			t.Errorf("no hosts, and %v", err)
		}
	})
}
