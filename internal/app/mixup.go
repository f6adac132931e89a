package app

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/tonnage/tonnage/internal/input/yamlfile"
)

// fileKind is a kind of file that is easily taken for another.
type fileKind struct {
	name, commands string
	// marks are keys that such a file has, all of them, and others do not.
	marks [][]string
}

var (
	scenarioFile = fileKind{"scenario", "simulate, compare and rate", [][]string{{"hosts", "name"}}}
	snapshotFile = fileKind{"snapshot", "plan, check and replay", [][]string{{"hosts", "id"}, {"vms", "id"}}}
	sweepFile    = fileKind{"sweep file", "sweep", [][]string{{"scenario"}, {"policies"}}}
)

// withMixUp adds to the error of reading a file what other kind than the one wanted it seems to be.
func withMixUp(err error, path, wanted string) error {
	const largest = 1 << 20 // A hint is not worth a long wait.
	if info, statErr := os.Stat(path); err == nil || statErr != nil || !info.Mode().IsRegular() || info.Size() > largest {
		return err
	}
	doc, readErr := yamlfile.Read(path)
	if readErr != nil {
		return err
	}
	for _, kind := range []fileKind{scenarioFile, snapshotFile, sweepFile} {
		if kind.name != wanted && !slices.ContainsFunc(kind.marks, func(keys []string) bool { return !hasKeys(doc.Root(), keys) }) {
			return errors.Join(err, fmt.Errorf("%s looks like a %s, which is for %s; this command needs a %s", path, kind.name, kind.commands, wanted))
		}
	}
	return err
}

// hasKeys follows keys down from a value, through the first item of any list.
func hasKeys(value yamlfile.Value, keys []string) bool {
	if items, _ := value.Items(); len(items) > 0 {
		value = items[0]
	}
	entries, _ := value.Entries()
	return len(keys) == 0 || slices.ContainsFunc(entries, func(e yamlfile.Entry) bool {
		return e.Key == keys[0] && hasKeys(e.Value, keys[1:])
	})
}
