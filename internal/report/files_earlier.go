package report

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/report/folder"
)

// Saved is a result as the files of a folder.
type Saved []folder.File

// Save puts the result in place of the folder's earlier one, whole or not at all. A
// partial result does not replace a finished one.
func (s Saved) Save(path string, partial bool) error {
	var names Files
	for _, f := range s {
		names = append(names, f.Name)
	}
	return folder.Replace(path, s, func() ([]string, error) {
		old, err := names.Replaces(path)
		if err == nil && partial && old.finished(path) {
			err = fmt.Errorf("%s keeps its finished result, and this partial one is not saved", path)
		}
		return old, err
	})
}

// Replaces returns the files of the earlier result in a folder. It fails if any other
// file is in the way of these.
func (names Files) Replaces(path string) (old Files, _ error) {
	if slices.Equal(names, SweepFiles) {
		old = earlierSweep(path)
	} else {
		old = earlierResult(path)
	}
	// What is in a policy's own folder is replaced even if no index names it.
	for _, name := range names {
		if within := filepath.Dir(name); within != "." && filepath.Base(name) == summaryFile && !slices.Contains(old, name) {
			old = append(earlierRun(path, within), old...)
		}
	}
	for _, name := range names {
		file := filepath.Join(path, name)
		if info, err := os.Lstat(filepath.Dir(file)); err == nil && !info.IsDir() && filepath.Dir(name) != "." {
			file = filepath.Dir(file)
		}
		if _, err := os.Lstat(file); err == nil && !slices.Contains(old, name) {
			return nil, fault.Inputf("--out needs a folder of its own: the results would replace %s, which is no earlier result of this kind", file)
		}
	}
	return old, nil
}

func (names Files) finished(path string) bool {
	summaries := 0
	for _, name := range names {
		if summary, ok := readSummary(filepath.Join(path, name)); ok && summary.Interrupted {
			return false
		} else if ok {
			summaries++
		}
	}
	return summaries > 0
}

// Head returns the start of a plain file, or "" if it is none.
func Head(path string) string {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	head, _ := io.ReadAll(io.LimitReader(f, 1<<20))
	return string(head)
}

type savedSummary struct {
	Version     int
	Policy      string
	Interrupted bool
	// Each kind of summary has one of these.
	EnergyKWh    *float64        `json:"energy_kwh"`
	MeanSlowdown json.RawMessage `json:"mean_slowdown"`
	Gap          *float64
}

func readSummary(path string) (s savedSummary, ok bool) {
	ok = filepath.Base(path) == summaryFile && json.Unmarshal([]byte(Head(path)), &s) == nil
	return s, ok && s.Version > 0 && s.Policy != "" && (s.EnergyKWh != nil || s.MeanSlowdown != nil || s.Gap != nil)
}

// earlierResult finds the result of one policy, and those that an index names.
func earlierResult(path string) Files {
	old := earlierRun(path, ".")
	rows, err := csv.NewReader(strings.NewReader(Head(filepath.Join(path, indexFile)))).ReadAll()
	if err != nil || len(rows) == 0 {
		return old
	}
	if header := strings.Join(rows[0], ","); header != indexHeader && !strings.HasPrefix(header, indexHeader+",duration,energy_kwh,saving,") {
		return old
	}
	for _, row := range rows[1:] {
		if within := row[1]; filepath.IsLocal(within) && filepath.Base(within) == within {
			old = append(old, earlierRun(path, within)...)
		}
	}
	return append(old, indexFile)
}

// earlierRun knows a result by its summary, and its tables by their headers.
func earlierRun(path, within string) (old Files) {
	own := filepath.Join(path, within)
	if info, err := os.Lstat(own); within != "." && (err != nil || !info.IsDir()) {
		return nil
	}
	_, vouched := readSummary(filepath.Join(own, summaryFile))
	if !vouched && !folder.Unfinished(path) {
		return nil
	}
	found := slices.Concat(admissionFiles.tablesIn(own), placementFiles.tablesIn(own), scheduleFiles.tablesIn(own), runFiles.tablesIn(own))
	if vouched {
		found = append(found, summaryFile)
	}
	for _, name := range found {
		old = append(old, filepath.Join(within, name))
	}
	return old
}

func (all files[R]) tablesIn(path string) (names []string) {
	for _, f := range all {
		if header, _, _ := strings.Cut(Head(filepath.Join(path, f.name)), "\n"); f.header != "" && strings.TrimSuffix(header, ",gpus") == f.header {
			names = append(names, f.name)
		}
	}
	return names
}

// earlierSweep matches patterns, since a sweep's tables start with its axes.
func earlierSweep(path string) (old Files) {
	start := regexp.MustCompile(`\A(.*policy,seed,duration,energy_kwh,.*,error\n|.*,figure,n,mean,low,high(,p,p_holm)?\n|\{\s*"version": \d+,\s*"tonnage":)`)
	for _, name := range SweepFiles {
		if start.MatchString(Head(filepath.Join(path, name))) {
			old = append(old, name)
		}
	}
	return old
}
