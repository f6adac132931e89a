package report

import (
	"io"
	"strconv"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/workload"
)

// TasksCSV writes generated tasks in the form that a scenario reads.
func TasksCSV(w io.Writer, tasks []workload.Task) error {
	return writeCSV(w, "id,submit,length,cpu", func(r row) {
		for _, t := range tasks {
			r.Text(t.ID).Seconds(t.Submit).Number(t.Length).Int(t.Cores).EndRow()
		}
	})
}

// JobsCSV writes generated jobs in the form that tonnage schedule reads.
func JobsCSV(w io.Writer, jobs []workload.Job) error {
	return writeCSV(w, "set,id,submit,runtime,expected,deadline,cpu,memory,storage", func(r row) {
		for _, j := range jobs {
			r.Text(j.Set, j.ID).Seconds(j.Submit, j.Runtime, j.Expected, j.Deadline).Number(float64(j.Size[cluster.CPU])/float64(cluster.Core),
				float64(j.Size[cluster.Memory])/float64(cluster.GiB), float64(j.Size[cluster.Storage])/float64(cluster.GiB)).EndRow()
		}
	})
}

// UsageCSV writes generated series in the form that a scenario reads. Shares go
// out as percentages, as bare numbers would mean cores and GiB.
func UsageCSV(w io.Writer, series []workload.Series) error {
	header := "time,vm,cpu"
	if len(series) > 0 && len(series[0].Memory.Values) > 0 {
		header += ",memory"
	}
	percent := func(share float64) string { return strconv.FormatFloat(100*share, 'f', 4, 64) + "%" }
	return writeCSV(w, header, func(r row) {
		for _, s := range series {
			for i, t := range s.Times {
				r.Seconds(t).Text(s.Name, percent(s.CPU.Values[i]))
				if len(s.Memory.Values) > 0 {
					r.Text(percent(s.Memory.Values[i]))
				}
				r.EndRow()
			}
		}
	})
}
