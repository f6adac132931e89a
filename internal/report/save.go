package report

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/tonnage/tonnage/internal/source"
	"github.com/tonnage/tonnage/sim"
)

// summaryVersion is the version of summary.json and of the files beside it.
const summaryVersion = 1

// SaveRun writes a run's summary and records in a folder. Each file is written
// whole or not at all, and summary.json comes last.
func SaveRun(folder string, r Run, seed uint64) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	summary := struct {
		Version int    `json:"version"`
		Seed    uint64 `json:"seed"`
		Run
	}{summaryVersion, seed, r}
	records := cmp.Or(r.Records, new(sim.Records))
	for _, file := range []struct {
		name  string
		write func(io.Writer) error
	}{
		{"tasks.csv", taskSheet.of(records.Tasks)},
		{"jobs.csv", jobRecordSheet.of(records.Jobs)},
		{"moves.csv", moveSheet.of(records.Moves)},
		{"vms.csv", vmSheet.of(records.VMs)},
		{"hosts.csv", hostSheet.of(records.Hosts)},
		{"timeline.csv", periodSheet.of(records.Timeline)},
		{"summary.json", func(w io.Writer) error { return JSON(w, summary) }},
	} {
		if err := source.WriteFile(filepath.Join(folder, file.name), file.write); err != nil {
			return err
		}
	}
	return nil
}

// Save writes a folder for each policy, and runs.csv with a row for each.
func (c Comparison) Save(folder string, seed uint64) error {
	taken := map[string]bool{"runs.csv": true}
	rows := make([]comparedRun, len(c.Runs))
	for i, r := range c.Runs {
		rows[i] = comparedRun{Run: r, folder: folderName(r.Policy, taken)}
		rows[i].saving, rows[i].comparable = c.saving(i)
		if err := SaveRun(filepath.Join(folder, rows[i].folder), r, seed); err != nil {
			return err
		}
	}
	return source.WriteFile(filepath.Join(folder, "runs.csv"), runSheet.of(rows))
}

// folderName returns a name for a policy that is new, and safe on every system.
func folderName(policy string, taken map[string]bool) string {
	base := regexp.MustCompile(`[^a-z0-9.-]+`).ReplaceAllString(strings.ToLower(policy), "_")
	base = cmp.Or(strings.Trim(base[:min(len(base), 100)], "._-"), "policy")
	name := base
	for n := 2; taken[name]; n++ {
		name = base + "_" + strconv.Itoa(n)
	}
	taken[name] = true
	return name
}
