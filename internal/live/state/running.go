package state

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/live/audit"
	"github.com/tonnage/tonnage/snapshot"
)

const (
	runningFile     = "running.json"
	runningPlanFile = "running-plan.json"
)

// Running is the plan that a watch has in hand, so that the next can account for it after a kill.
type Running struct {
	Version int    `json:"version"`
	Name    string `json:"name"`
	audit.Actor
	Plan *snapshot.Plan `json:"-"`
}

// SetRunning stores a plan until [Folder.ClearRunning].
func (f Folder) SetRunning(r Running) error {
	r.Version = version
	if err := source.WriteFile(f.Path(runningPlanFile), func(w io.Writer) error { return snapshot.WritePlan(w, r.Plan) }); err != nil {
		return err
	}
	return f.write(runningFile, r)
}

// Running returns the stored plan, which has no Name if there is none.
func (f Folder) Running() (r Running, err error) {
	r.Version = version
	if err = f.read(runningFile, &r, &r.Version); err == nil && r.Name != "" {
		r.Plan, err = snapshot.ReadPlan(f.Path(runningPlanFile), nil)
	}
	return r, err
}

// ClearRunning notes that no plan is in hand.
func (f Folder) ClearRunning() error {
	for _, name := range []string{runningFile, runningPlanFile} {
		if err := os.Remove(f.Path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
