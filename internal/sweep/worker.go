package sweep

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/scenario"
)

// A batch is the file of one job array, and is named after it. It spells out its
// runs, because the sweep file may be edited while they wait.
type batch struct {
	Version int    `json:"version"`
	Base    string `json:"base"`
	Runs    []Run  `json:"runs"`
}

func readBatch(path string) (*batch, error) {
	b := new(batch)
	return b, readJSON(path, b, &b.Version)
}

// Work does one run of a batch, as a task of its job array. Tonnage is this program's version.
func Work(ctx context.Context, batchPath string, index int, tonnage string) error {
	b, err := readBatch(batchPath)
	if err != nil {
		return err
	}
	if index < 0 || index >= len(b.Runs) {
		return fault.Inputf("%s has no run %d", batchPath, index)
	}
	run := b.Runs[index]
	path := recordPath(filepath.Join(filepath.Dir(batchPath), ".."), run)
	if exists(path) {
		return nil
	}
	here, in := run, newInputs(b.Base)
	here.Tonnage, here.Inputs = tonnage, map[string]string{}
	for name := range run.Inputs {
		here.Inputs[name] = in.digest(name)
	}
	if in.err != nil {
		return in.err
	}
	if why := difference(run, here); why != "" {
		return fmt.Errorf("the sweep asks for results %s", why)
	}
	r := execute(ctx, b.Base, run, func() (*scenario.Scenario, error) { return load(ctx, b.Base, run) })
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return writeJSON(path, r)
}
