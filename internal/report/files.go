package report

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/tonnage/tonnage/internal/input/source"
)

const (
	summaryFile = "summary.json"
	// summaryVersion is also the version of the files beside the summary.
	summaryVersion = 1
)

// A file is one that --out writes of a result.
type file[R any] struct {
	name  string
	write func(R, io.Writer) error
}

// files are written in order. The summary comes last, so that a folder which has one is whole.
type files[R any] []file[R]

func (all files[R]) save(folder string, result R) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	// An earlier run's summary would vouch for a mix of old files and new.
	if last := all[len(all)-1].name; last == summaryFile {
		if err := os.Remove(filepath.Join(folder, last)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for _, file := range all {
		if err := source.WriteFile(filepath.Join(folder, file.name), func(w io.Writer) error { return file.write(result, w) }); err != nil {
			return err
		}
	}
	return nil
}

func (all files[R]) names() (names Files) {
	for _, file := range all {
		names = append(names, file.name)
	}
	return names
}

// Files names the files of a result, from the folder that it is saved in.
type Files []string

// The files of each kind of result.
var (
	AdmissionFiles = admissionFiles.names()
	PlacementFiles = placementFiles.names()
	ScheduleFiles  = scheduleFiles.names()
	RunFiles       = runFiles.names()
	SweepFiles     = sweepFiles.names()
)

// ForEach returns the files of several policies, each in its own folder.
func (names Files) ForEach(policies []string) (all Files) {
	taken := map[string]bool{}
	for _, policy := range policies {
		folder := folderName(policy, taken)
		for _, name := range names {
			all = append(all, filepath.Join(folder, name))
		}
	}
	return all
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
