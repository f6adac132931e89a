package trace

import (
	"math"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/workload"
)

const (
	bitbrainsTime = iota
	bitbrainsCores
	bitbrainsMHz
	bitbrainsUsedMHz
	bitbrainsKB
	bitbrainsUsedKB
)

var bitbrainsColumns = []table.Column{
	// Despite its name, the column holds Unix seconds.
	bitbrainsTime:    {Name: "Timestamp [ms]", Required: true},
	bitbrainsCores:   {Name: "CPU cores", Required: true},
	bitbrainsMHz:     {Name: "CPU capacity provisioned [MHZ]", Required: true},
	bitbrainsUsedMHz: {Name: "CPU usage [MHZ]", Required: true},
	bitbrainsKB:      {Name: "Memory capacity provisioned [KB]", Required: true},
	bitbrainsUsedKB:  {Name: "Memory usage [KB]", Required: true},
}

// bitbrains reads the GWA-T-12 trace: a table for each VM, which states its size.
// A MHz counts as a MIPS, and its KB are KiB.
type bitbrains struct {
	series                                []workload.Series
	repeats, gaps, stopped, busy, resized int
}

func (b *bitbrains) add(file source.File) error {
	r, err := table.New(file, bitbrainsColumns...)
	if err != nil {
		return err
	}
	r.ExpectDecimalPoint()
	s := workload.Series{Name: seriesName(file)}
	var largest [bitbrainsUsedKB + 1]float64
	resized := false
	for r.Next() {
		var row [len(largest)]float64
		for col := range row {
			if row[col] = r.Number(col); row[col] < 0 || row[col] > 4e9 && col != bitbrainsKB && col != bitbrainsUsedKB || row[col] > 1e12 {
				r.Fail(col, "%.60q is out of range", r.Text(col))
			}
		}
		for _, col := range [...]int{bitbrainsCores, bitbrainsKB} {
			resized = resized || row[col] > 0 && largest[col] > 0 && math.Abs(row[col]/largest[col]-1) > 0.01
		}
		for col := range row {
			largest[col] = max(largest[col], row[col])
		}
		b.addRow(r, &s, row[:])
	}
	if r.Err() != nil {
		return r.Err()
	}
	if largest[bitbrainsCores] < 1 || largest[bitbrainsMHz] < 1 || largest[bitbrainsKB] < 1 {
		return fault.Inputf("%s has no row in which the VM has CPU and memory: remove the file", file.Name)
	}
	if resized {
		b.resized++
	}
	s.Size[cluster.CPU] = int64(largest[bitbrainsCores]) * cluster.Core
	s.Size[cluster.Memory] = int64(largest[bitbrainsKB]) * cluster.KiB
	s.Speed = largest[bitbrainsMHz] / math.Floor(largest[bitbrainsCores])
	for i := range s.Times {
		s.CPU.Values[i] /= largest[bitbrainsMHz]
		s.Memory.Values[i] /= largest[bitbrainsKB]
	}
	b.series = append(b.series, s)
	return nil
}

func (b *bitbrains) addRow(r *table.Reader, s *workload.Series, row []float64) {
	at := time.Duration(row[bitbrainsTime]) * time.Second
	if row[bitbrainsCores] == 0 {
		b.stopped++
	} else if row[bitbrainsUsedMHz] > row[bitbrainsMHz] {
		b.busy++
	}
	if last := len(s.Times) - 1; last >= 0 {
		switch step := at - s.Times[last]; {
		case step < 0:
			r.Fail(bitbrainsTime, "%s is earlier than the row above: sort the file by time", r.Text(bitbrainsTime))
		case step == 0:
			b.repeats++
			s.Times, s.CPU.Values, s.Memory.Values = s.Times[:last], s.CPU.Values[:last], s.Memory.Values[:last]
		case step > 2*usualStep:
			b.gaps++
		}
	}
	s.Times = append(s.Times, at)
	s.CPU.Values = append(s.CPU.Values, row[bitbrainsUsedMHz])
	s.Memory.Values = append(s.Memory.Values, row[bitbrainsUsedKB])
}

func (b *bitbrains) finish() (Dated[workload.Series], []string, error) {
	usage, err := closeSeries(b.series, true)
	warnings := counted(nil, b.repeats, "rows repeat the time of the row above; the last one counts")
	warnings = counted(warnings, b.gaps, "gaps exceed 10 minutes; the sample before each holds")
	warnings = counted(warnings, b.stopped, "rows have 0 cores; the VM stays, idle")
	warnings = counted(warnings, b.busy, "rows have CPU above 100%; a VM gets no more than its size")
	return usage, counted(warnings, b.resized, "VMs change size; each takes its largest"), err
}
