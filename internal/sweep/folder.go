package sweep

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/live/state"
	"github.com/tonnage/tonnage/sim"
)

// A record is the file of one run: its result, or why it has none.
type record struct {
	Version int `json:"version"`
	Run
	Result *sim.Result `json:"result,omitempty"`
	Error  string      `json:"error,omitempty"`
}

func failure(r Run, cause string) *record { return &record{Version: version, Run: r, Error: cause} }

func recordPath(out string, r Run) string { return filepath.Join(out, "runs", r.id()+".json") }

func writeJSON(path string, value any) error {
	return source.WriteFile(path, func(w io.Writer) error { return json.NewEncoder(w).Encode(value) })
}

// readJSON fills value, of which found is the version field.
func readJSON(path string, value any, found *int) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	err = json.Unmarshal(text, value)
	switch {
	case *found > version:
		return fault.Inputf("%s has version %d, and this tonnage reads version %d", path, *found, version)
	case err != nil || *found < 1:
		return fault.Inputf("%s is damaged; delete it to have its work done again", path)
	}
	return nil
}

func readRecord(path string) (*record, error) {
	r := new(record)
	return r, readJSON(path, r, &r.Version)
}

// jsonFiles lists a folder's whole files, and not those that a kill left half written.
func jsonFiles(folder string) (paths []string, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, ".json") && !strings.HasPrefix(name, ".") {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	return paths, err
}

// Folder is a sweep and the locked folder of its results.
type Folder struct {
	// Progress, if set, is told the share of the runs that have ended.
	Progress func(done float64)

	sweep  *Sweep
	path   string
	unlock func()
	// records has an entry for each run, nil until it has ended.
	records []*record
	index   map[string]int
}

// Open locks a folder and reads the finished runs in it. It refuses one with a
// result that this sweep would not give. Runs that failed are forgotten.
func (s *Sweep) Open(path string) (*Folder, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if exists(filepath.Join(path, "runs.csv")) && !exists(filepath.Join(path, "runs")) {
		return nil, fault.Inputf("%s holds results of something else; choose another folder", path)
	}
	if err := os.MkdirAll(filepath.Join(path, "runs"), 0o777); err != nil {
		return nil, fault.Input(err)
	}
	f := &Folder{sweep: s, path: path, records: make([]*record, len(s.runs)), index: map[string]int{}}
	for i, r := range s.runs {
		f.index[r.id()] = i
	}
	if f.unlock, err = state.Folder(path).Lock("sweep"); errors.Is(err, state.ErrBusy) {
		return nil, fmt.Errorf("another sweep is running in %s", path)
	} else if err != nil {
		return nil, err
	}
	if err := f.readFinished(); err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// Close releases the folder.
func (f *Folder) Close() { f.unlock() }

func (f *Folder) readFinished() error {
	paths, err := jsonFiles(filepath.Join(f.path, "runs"))
	if err != nil {
		return err
	}
	var failed []string
	for _, path := range paths {
		r, err := readRecord(path)
		if err != nil {
			return err
		}
		if r.Result == nil && path != recordPath(f.path, r.Run) {
			return fault.Inputf("%s is no result of a sweep; choose another folder", path)
		} else if r.Result == nil {
			failed = append(failed, path)
		} else if err := f.accept(r); err != nil {
			return err
		}
	}
	for _, path := range failed {
		err = errors.Join(err, os.Remove(path))
	}
	return err
}

func (f *Folder) accept(r *record) error {
	i, ok := f.index[r.id()]
	why := fmt.Sprintf("of another sweep, such as the run %q", r.Run)
	if ok {
		why = difference(r.Run, f.sweep.runs[i])
	}
	if why != "" {
		return fault.Inputf("%s holds results %s; choose another folder", f.path, why)
	}
	if r.Result != nil {
		r.Result.ESV = r.Result.EnergyKWh * r.Result.SLAV // not every stored result has it
	}
	r.Run, f.records[i] = f.sweep.runs[i], r // the runs share their maps
	return nil
}

// difference says why an old run's result cannot stand for a new one's, or is empty.
func difference(old, now Run) string {
	if old.Tonnage != now.Tonnage {
		return fmt.Sprintf("of tonnage %s, and this is %s", old.Tonnage, now.Tonnage)
	}
	if old.Scenario != now.Scenario {
		return "of the scenario " + old.Scenario
	}
	for _, inputs := range []map[string]string{now.Inputs, old.Inputs} {
		for _, name := range slices.Sorted(maps.Keys(inputs)) {
			if old.Inputs[name] != now.Inputs[name] {
				return "from before " + name + " changed"
			}
		}
	}
	return ""
}

// Unfinished returns the indices of the runs that have not ended.
func (f *Folder) Unfinished() (runs []int) {
	for i, r := range f.records {
		if r == nil {
			runs = append(runs, i)
		}
	}
	return runs
}

func (f *Folder) report(left int) {
	if f.Progress != nil {
		f.Progress(1 - float64(left)/float64(len(f.records)))
	}
}
