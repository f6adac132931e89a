package trace

import (
	"cmp"
	"math"
	"strings"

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
	bitbrainsPercent
)

var bitbrainsColumns = []table.Column{
	// Bitbrains' column holds Unix seconds, although it says ms. Materna's holds dates.
	bitbrainsTime:    {Name: "Timestamp", Units: []string{"ms"}, Required: true, Instant: true},
	bitbrainsCores:   {Name: "CPU cores", Required: true},
	bitbrainsMHz:     {Name: "CPU capacity provisioned [MHZ]", Required: true},
	bitbrainsUsedMHz: {Name: "CPU usage [MHZ]", Required: true},
	bitbrainsKB:      {Name: "Memory capacity provisioned [KB]", Required: true},
	bitbrainsUsedKB:  {Name: "Memory usage [KB]", Required: true},
	bitbrainsPercent: {Name: "CPU usage [%]", Everyday: true},
}

// bitbrains reads the traces GWA-T-12 (Bitbrains) and GWA-T-13 (Materna): a table for
// each VM, which states its size. A MHz counts as a MIPS, and their KB are KiB.
type bitbrains struct {
	series                                []workload.Series
	repeats, gaps, stopped, busy, resized int
}

func (b *bitbrains) add(file source.File) error {
	r, err := table.New(file, bitbrainsColumns...)
	if err != nil {
		return err
	}
	if strings.Contains(r.Header(bitbrainsTime), "ms") {
		r.ExpectDecimalPoint() // Materna has commas.
	}
	s := workload.Series{Name: seriesName(file)}
	var largest bitbrainsRow
	var usedMHz, usedCores float64
	resized := false
	for r.Next() {
		row := readBitbrainsRow(r)
		for _, col := range [...]int{bitbrainsCores, bitbrainsKB} {
			resized = resized || row[col] > 0 && largest[col] > 0 && math.Abs(row[col]/largest[col]-1) > 0.01
		}
		for col := range row {
			largest[col] = max(largest[col], row[col])
		}
		if row[bitbrainsMHz] == 0 && r.Has(bitbrainsPercent) {
			usedMHz += row[bitbrainsUsedMHz]
			usedCores += float64(row[bitbrainsCores] * readUpTo(r, bitbrainsPercent, 1e6) / 100)
		}
		b.addRow(r, &s, &row)
	}
	if r.Err() != nil {
		return r.Err()
	}
	cores, mhz := math.Floor(largest[bitbrainsCores]), largest[bitbrainsMHz]
	if mhz == 0 && usedCores > 0 {
		// Materna may state no capacity, which then follows from the use in MHz and in per cent.
		mhz = cores * math.Round(usedMHz/usedCores)
	}
	if cores < 1 || largest[bitbrainsKB] < 1 || !(mhz >= 1 && mhz <= 4e9) && (mhz != 0 || largest[bitbrainsUsedMHz] > 0) {
		return fault.Inputf("%s has no row in which the VM has CPU and memory: remove the file", file.Name)
	}
	if resized {
		b.resized++
	}
	s.Size[cluster.CPU], s.Size[cluster.Memory] = int64(cores)*cluster.Core, int64(largest[bitbrainsKB])*cluster.KiB
	s.Speed = mhz / cores
	for i := range s.Times {
		s.CPU.Values[i] /= max(mhz, 1)
		s.Memory.Values[i] /= largest[bitbrainsKB]
	}
	b.series = append(b.series, s)
	return nil
}

// bitbrainsRow holds the amounts of a row by column.
type bitbrainsRow [bitbrainsUsedKB + 1]float64

func readBitbrainsRow(r *table.Reader) (row bitbrainsRow) {
	for col := bitbrainsCores; col < len(row); col++ {
		most := 4e9
		if col >= bitbrainsKB {
			most = 1e12
		}
		row[col] = readUpTo(r, col, most)
	}
	return row
}

func (b *bitbrains) addRow(r *table.Reader, s *workload.Series, row *bitbrainsRow) {
	at := readSampleTime(r)
	if row[bitbrainsCores] == 0 {
		b.stopped++
	} else if row[bitbrainsMHz] > 0 && row[bitbrainsUsedMHz] > row[bitbrainsMHz] {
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
	// A VM that states no capacity and never worked shows no speed, so it gets the least of the others.
	slowest := 0.0
	for _, s := range b.series {
		slowest = min(cmp.Or(slowest, s.Speed), cmp.Or(s.Speed, slowest))
	}
	for i := range b.series {
		b.series[i].Speed = cmp.Or(b.series[i].Speed, slowest)
	}
	usage, err := closeSeries(b.series, true)
	warnings := counted(nil, b.repeats, "rows repeat the time of the row above; the last one counts")
	warnings = counted(warnings, b.gaps, "gaps exceed 10 minutes; the sample before each holds")
	warnings = counted(warnings, b.stopped, "rows have 0 cores; the VM stays, idle")
	warnings = counted(warnings, b.busy, "rows have CPU above 100%; a VM gets no more than its size")
	return usage, counted(warnings, b.resized, "VMs change size; each takes its largest"), err
}
