package report

import (
	"cmp"
	"io"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/tonnage/tonnage/internal/report/folder"
)

const (
	summaryFile = "summary.json"
	// summaryVersion is also the version of the files beside the summary.
	summaryVersion = 1
	// indexFile names the folder of each policy, where there are several.
	indexFile   = "runs.csv"
	indexHeader = "policy,folder"
)

// A file is one that --out writes of a result. Header is that of a table, without gpus.
type file[R any] struct {
	name, header string
	write        func(R, io.Writer) error
}

// files end with the summary, which vouches for the others.
type files[R any] []file[R]

// of returns the files of a result, in a folder within the one that is saved to.
func (all files[R]) of(result R, within string) (saved Saved) {
	for _, f := range all {
		saved = append(saved, folder.File{Name: filepath.Join(within, f.name), Write: func(w io.Writer) error { return f.write(result, w) }})
	}
	return saved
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

// ForEach returns the files of several policies, each in its own folder, and their index.
func (names Files) ForEach(policies []string) (all Files) {
	for _, within := range folderNames(policies, func(policy string) string { return policy }) {
		for _, name := range names {
			all = append(all, filepath.Join(within, name))
		}
	}
	return append(all, indexFile)
}

// folderNames gives each run's policy a name that is its own, and safe on every system.
func folderNames[R any](runs []R, policy func(R) string) (names []string) {
	taken, unsafe := map[string]bool{indexFile: true, summaryFile: true}, regexp.MustCompile(`[^a-z0-9+.-]+`)
	for _, run := range runs {
		base := unsafe.ReplaceAllString(strings.ToLower(policy(run)), "_")
		base = cmp.Or(strings.Trim(base[:min(len(base), 100)], "._-"), "policy")
		name := base
		for n := 2; taken[name]; n++ {
			name = base + "_" + strconv.Itoa(n)
		}
		taken[name], names = true, append(names, name)
	}
	return names
}
