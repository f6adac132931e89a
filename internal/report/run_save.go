package report

import (
	"cmp"
	"io"
	"path/filepath"

	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/sim"
)

const comparisonFile = "runs.csv"

type runSummary struct {
	Version int    `json:"version"`
	Seed    uint64 `json:"seed"`
	Run
}

var runFiles = files[runSummary]{
	{"tasks.csv", func(r runSummary, w io.Writer) error { return taskSheet.of(r.Records.Tasks)(w) }},
	{"jobs.csv", func(r runSummary, w io.Writer) error { return jobRecordSheet.of(r.Records.Jobs)(w) }},
	{"moves.csv", func(r runSummary, w io.Writer) error { return moveSheet.of(r.Records.Moves)(w) }},
	{"vms.csv", func(r runSummary, w io.Writer) error { return vmSheet.of(r.Records.VMs)(w) }},
	{"hosts.csv", func(r runSummary, w io.Writer) error { return hostSheet.of(r.Records.Hosts)(w) }},
	{"timeline.csv", func(r runSummary, w io.Writer) error { return periodSheet.of(r.Records.Timeline)(w) }},
	{summaryFile, func(r runSummary, w io.Writer) error { return JSON(w, r) }},
}

// Save writes a run's summary and records in a folder.
func (r Run) Save(folder string, seed uint64) error {
	r.Records = cmp.Or(r.Records, new(sim.Records))
	return runFiles.save(folder, runSummary{summaryVersion, seed, r})
}

// ComparisonFiles names what [Comparison.Save] writes for some policies.
func ComparisonFiles(policies []string) Files {
	return append(RunFiles.ForEach(policies), comparisonFile)
}

// Save writes a folder for each policy, and runs.csv with a row for each.
func (c Comparison) Save(folder string, seed uint64) error {
	taken := map[string]bool{comparisonFile: true}
	rows := make([]comparedRun, len(c.Runs))
	for i, r := range c.Runs {
		rows[i] = comparedRun{Run: r, folder: folderName(r.Policy, taken)}
		rows[i].saving, rows[i].comparable = c.saving(i)
		if err := r.Save(filepath.Join(folder, rows[i].folder), seed); err != nil {
			return err
		}
	}
	return source.WriteFile(filepath.Join(folder, comparisonFile), runSheet.of(rows))
}
