package kubernetes

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/fault"
)

var savedHead = regexp.MustCompile(`^\s*\{\s*("apiVersion"\s*:|"kind"\s*:\s*"\w*List"|"items"\s*:)`)

func init() {
	driver.Register(driver.Driver{
		Name: "kubectl", Recognises: savedHead.Match,
		Form: "FILE.json", Summary: "a Kubernetes cluster, as kubectl get -o json prints it",
		Exporter: "kubernetes", SelfContained: true,
		Open: func(_ context.Context, o driver.Options) (driver.Source, string, error) {
			key, err := filepath.Abs(o.Address)
			return saved(o.Address), key, err
		},
	})
}

// saved is the path of what kubectl printed.
type saved string

func (path saved) Close() error { return nil }

// Snapshot streams the file, which for a large cluster is gigabytes. Its time is the file's.
func (path saved) Snapshot(context.Context, time.Duration) (*cluster.Snapshot, error) {
	file, err := os.Open(string(path))
	if err != nil {
		return nil, fault.Input(err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	s, err := readSaved(file)
	if err != nil {
		return nil, fault.Inputf("%s: %w", path, err)
	}
	s.Source, s.Time = filepath.Base(string(path)), time.Duration(info.ModTime().UnixNano())
	return s, nil
}

func readSaved(r io.Reader) (*cluster.Snapshot, error) {
	inv := newInventory()
	if next, err := readLists(r, "", inv.add); err != nil {
		return nil, err
	} else if next != "" {
		return nil, errors.New("it is only the first page of a list")
	}
	s, err := inv.snapshot()
	for _, kind := range []string{"Pod", "PodDisruptionBudget"} {
		if err == nil && !inv.listed[kind] {
			s.Warnings = append(s.Warnings, "the file has no "+kind+", so the cluster is taken to have none")
		}
	}
	return s, err
}
