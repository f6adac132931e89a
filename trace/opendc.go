package trace

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/workload"
)

const (
	openDCTasks     = "tasks.parquet"
	openDCFragments = "fragments.parquet"
	// maxMillis is about 125 years, so that two times add up within the clock.
	maxMillis = 4e12
	// maxAmount bounds MHz and kB far above any machine, and keeps them within 64 bits as bytes.
	maxAmount = 1e12
)

func millis(n float64) time.Duration { return time.Duration(n) * time.Millisecond }

func isOpenDC(folder string) bool {
	_, err := os.Stat(filepath.Join(folder, openDCTasks))
	return err == nil
}

// openDCWorkload reads the tasks.parquet and fragments.parquet of a folder, and
// returns a series for each task, in order of name, with warnings. Times count from
// the earliest submission, and CPU is in cores of the task's speed.
func openDCWorkload(folder string) (none Dated[workload.Series], _ []string, _ error) {
	series, earliest, err := readOpenDCTasks(filepath.Join(folder, openDCTasks))
	if err != nil {
		return none, nil, err
	}
	strays, err := readOpenDCFragments(filepath.Join(folder, openDCFragments), series)
	if err != nil {
		return none, nil, err
	}
	skipEmptyTasks(series)
	tasks := len(series)
	if series = slices.DeleteFunc(series, func(s workload.Series) bool { return len(s.Times) == 0 }); len(series) == 0 {
		return none, nil, fault.Inputf("%s: no task has a fragment", folder)
	}
	slices.SortFunc(series, func(a, b workload.Series) int { return cmp.Compare(a.Name, b.Name) })
	warnings := counted(nil, tasks-len(series), "tasks have no fragment that lasts, and are left out")
	warnings = counted(warnings, strays, "fragments belong to no task, and are left out")
	return Dated[workload.Series]{series, earliest.UTC()}, ofFile(folder, warnings), nil
}

// readOpenDCTasks returns series with no samples, each ending at its submission.
func readOpenDCTasks(path string) (series []workload.Series, earliest time.Time, err error) {
	var ids []string
	var submits, cores, capacities, memories []float64
	seen := idSet{}
	takeID := func(id string) error {
		if ids = append(ids, id); !seen.add(id) {
			return fmt.Errorf("the task %q needs an id of its own", id)
		}
		return nil
	}
	var parents, children links
	noGPUs := parquetColumn{name: "gpu_count", optional: true, take: func(v parquet.Value, _ int64) error {
		if count, _ := strconv.ParseFloat(v.String(), 64); count > 0 {
			return errors.New("the task needs a GPU, whose use and power are not simulated")
		}
		return nil
	}}
	err = readParquet(path, maxParquetRows, textColumn("id", takeID), parents.column("parents"), children.column("children"), noGPUs,
		numberColumn("submission_time", maxMillis, appendTo(&submits)), numberColumn("cpu_count", 1e6, appendTo(&cores)),
		numberColumn("cpu_capacity", maxAmount, appendTo(&capacities)), numberColumn("mem_capacity", maxAmount, appendTo(&memories)))
	if err != nil {
		return nil, earliest, err
	}
	first := slices.Min(submits)
	for i, id := range ids {
		if cores[i] < 1 {
			return nil, earliest, fault.Inputf("%s: row %d: the task %q needs at least one core", path, i+1, id)
		}
		series = append(series, workload.Series{
			Name: id, Batch: true, End: millis(submits[i] - first), Speed: capacities[i] / cores[i], CPU: workload.Samples{Absolute: true},
			Size: cluster.Resources{
				cluster.CPU: int64(cores[i] * float64(cluster.Core)),
				// OpenDC divides by 1000 and sets the result against hosts' MiB.
				cluster.Memory: int64(math.Ceil(memories[i] / 1000 * float64(cluster.MiB))),
			},
		})
	}
	if err := linkTasks(series, parents, children); err != nil {
		return nil, earliest, fault.Inputf("%s: %w", path, err)
	}
	return series, time.UnixMilli(int64(first)), nil
}

// readOpenDCFragments lays each task's fragments end to end, and counts those of no task.
func readOpenDCFragments(path string, series []workload.Series) (strays int, err error) {
	numbers := make(map[string]int32, len(series)) // from 1, so that a stray's is 0
	for i := range series {
		numbers[series[i].Name] = int32(i + 1)
	}
	var owners []int32
	var durations []float64
	takeID := func(id string) error {
		owners = append(owners, numbers[id])
		return nil
	}
	takeDuration := func(duration float64) error {
		durations = append(slices.Grow(durations, len(owners)-len(durations)), duration)
		return nil
	}
	takeUsage := func(usage float64) error {
		owner, length := owners[0], millis(durations[0])
		if owners, durations = owners[1:], durations[1:]; owner == 0 {
			strays++
			return nil
		}
		return addFragment(&series[owner-1], length, usage)
	}
	err = readParquet(path, maxFragments,
		textColumn("id", takeID), numberColumn("duration", maxMillis, takeDuration), numberColumn("cpu_usage", maxAmount, takeUsage))
	return strays, err
}

func addFragment(s *workload.Series, length time.Duration, usage float64) error {
	cores := usage / cmp.Or(s.Speed, cluster.DefaultSpeed)
	if n := len(s.Times); length > 0 && (n == 0 || s.CPU.Values[n-1] != cores) {
		s.Times, s.CPU.Values = append(s.Times, s.End), append(s.CPU.Values, cores)
	}
	if s.End += length; s.End > millis(maxMillis) || math.IsInf(cores, 0) {
		return fmt.Errorf("the task %q runs too long or uses too much", s.Name)
	}
	return nil
}

// OpenDCCarbon reads a Parquet file of timestamp and carbon_intensity, in g/kWh.
// Time 0 of the signal is start, or the earliest row if start is zero.
func OpenDCCarbon(path string, start time.Time) (workload.Signal, []string, error) {
	file, warnings, err := openDCCarbon(path)
	if err != nil {
		return workload.Signal{}, nil, err
	}
	signal, err := file.From(start, Afterwards{})
	return signal, warnings, err
}

func openDCCarbon(path string) (SignalFile, []string, error) {
	var times, values []float64
	err := readParquet(path, maxParquetRows, numberColumn("timestamp", maxMillis, appendTo(&times)), numberColumn("carbon_intensity", 1e9, appendTo(&values)))
	if err != nil {
		return SignalFile{}, nil, err
	}
	byTime := make(map[time.Duration]float64, len(times))
	for row, at := range times {
		byTime[millis(at)] = values[row]
	}
	return newSignalFile(path, byTime, true), ofFile(path, counted(nil, len(times)-len(byTime), "rows repeat a time; the last one counts")), nil
}
