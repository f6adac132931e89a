package trace

import (
	"strings"
	"testing"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
)

func TestSWFCheckFigures(t *testing.T) {
	// Processors, rows, valid rows, run x processors, rows with a request, rows that overran it.
	for name, want := range map[string][6]int{
		"LLNL-Thunder-2007-1.1-cln": {4008, 121039, 113613, 44985495280, 33416, 1101},
		"LLNL-Atlas-2006-2.1-cln":   {9216, 43778, 36600, 108249345064, 31248, 3351},
		"NASA-iPSC-1993-3.1-cln":    {128, 18239, 18066, 474238015, 0, 0},
		"SDSC-SP2-1998-4.2-cln":     {128, 59715, 54034, 6727555216, 53999, 4134},
		"HPC2N-2002-2.2-cln":        {240, 202871, 202871, 15772140964, 202871, 14817},
		"CTC-SP2-1996-3.1-cln":      {338, 77222, 77205, 8334848002, 77199, 7174},
		"KTH-SP2-1996-2.1-cln":      {100, 28476, 28467, 2016591520, 28467, 475},
		"lublin_256":                {256, 10000, 10000, 2092781168, 0, 0},
	} {
		file, err := source.Read(testenv.Shared(t, "data/swf/"+name+".swf.gz"))
		if err != nil {
			t.Fatal(err)
		}
		log, _, err := readSWF(file)
		if err != nil {
			t.Fatal(err)
		}
		got := [6]int{log.processors, len(log.jobs) + log.leftOut, len(log.jobs)}
		for _, job := range log.jobs {
			if got[3] += int(job.Runtime.Seconds()) * int(job.Size[cluster.CPU]/cluster.Core); job.Expected > 0 {
				if got[4]++; job.Runtime > job.Expected {
					got[5]++
				}
			}
		}
		if got != want {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestSWFAsTasks(t *testing.T) {
	tasks, warnings, err := Tasks(testenv.Shared(t, "data/swf/NASA-iPSC-1993-3.1-cln.swf.gz"))
	work := 0.0
	for _, task := range tasks {
		work += task.Length * float64(task.Cores)
	}
	if err != nil || work != 474238015e3 || len(warnings) != 1 || !strings.Contains(warnings[0], "173 rows") {
		t.Errorf("%v MI of work, warnings %q, error %v", work, warnings, err)
	}
}

const swfRow = "1 0 -1 60 -1 -1 -1 4 90 -1 1 -1 -1 -1 -1 -1 -1 -1\n"

func TestBadSWFNamesItsLine(t *testing.T) {
	for want, text := range map[string]string{
		"f:3: the row has 3 fields": "; MaxProcs: 8\n" + swfRow + "2 5 -1\n",
		"f:1: field 4":              strings.Replace(swfRow, "60", "soon", 1),
		"f has no job":              "; MaxProcs: 8\n",
	} {
		if _, _, err := readSWF(source.File{Name: "f", Text: text}); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzSWF(f *testing.F) {
	f.Add("; MaxNodes: 8 or so\n" + swfRow)
	f.Fuzz(func(t *testing.T, text string) {
		log, _, err := readSWF(source.File{Name: "f", Text: text})
		if err != nil && !fault.IsInput(err) {
			t.Fatalf("not an input error: %v", err)
		}
		for _, job := range log.jobs {
			if job.Submit < 0 || job.Runtime < 0 || int(job.Size[cluster.CPU]/cluster.Core) < 1 {
				t.Fatalf("malformed job %+v", job)
			}
		}
	})
}
