package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/interrupt"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/internal/sweep"
)

// sweepLines bounds the warnings and failures told of; the files hold them all.
const sweepLines = 5

// SweepOptions names a sweep file and the folder of its results.
type SweepOptions struct {
	Path, Out string
	// Inputs is where to seek the traces, if Path is the record of an earlier sweep.
	Inputs string
	// Version is tonnage's own. A folder holds the results of one version.
	Version string
	// Slurm is nil to run on this machine.
	Slurm *sweep.Slurm
}

// Sweep does the runs that the folder lacks, and saves their summary in it. It has a
// result even if some fail.
func Sweep(ctx context.Context, o SweepOptions, front Front) (*report.Sweep, error) {
	results, err := awaitBest(ctx, func() (report.Sweep, error) { return o.finish(ctx, front) })
	if errors.Is(err, interrupt.Err) {
		return nil, fmt.Errorf("%w; the same command will do the runs that are left", err)
	} else if err != nil {
		return nil, err
	}
	front.Warn(results.Warnings[:min(len(results.Warnings), sweepLines)]...)
	if more := len(results.Warnings) - sweepLines; more > 0 {
		front.Warn(fmt.Sprintf("sweep.json has %d more", more))
	}
	var failures []error
	for _, row := range results.Rows {
		if row.Error != "" && len(failures) < sweepLines {
			failures = append(failures, fmt.Errorf("%s: %s", row.Run, row.Error))
		}
	}
	if results.Failed > 0 {
		failures = append(failures, fmt.Errorf("%d of %d runs failed; runs.csv has each cause, and the same command tries them again", results.Failed, results.Runs))
	}
	return &results, errors.Join(failures...)
}

// load reads a sweep file, or restores a sweep from its record.
func (o SweepOptions) load(ctx context.Context, front Front) (*sweep.Sweep, error) {
	record, err := sweep.ReadProvenance(o.Path)
	switch {
	case err != nil:
		return nil, err
	case record == nil && o.Inputs != "":
		return nil, fault.Inputf("--inputs is for repeating a sweep from its sweep.json")
	case record == nil:
		s, err := sweep.Load(ctx, o.Path, o.Version)
		return s, withMixUp(err, o.Path, sweepFile.name)
	}
	if err := front.CheckOutputs(report.SweepFiles, nil); err != nil {
		return nil, err
	}
	return record.Restore(ctx, sweep.Restore{Record: o.Path, Out: o.Out, Inputs: o.Inputs, Tonnage: o.Version})
}

func (o SweepOptions) finish(ctx context.Context, front Front) (results report.Sweep, err error) {
	s, err := o.load(ctx, front)
	if err != nil {
		return results, err
	}
	if changes := s.Changes(); changes != nil {
		front.Warn(report.Changes(changes, o.Version)...)
	}
	if err := front.CheckOutputs(report.SweepFiles, s.Files); err != nil {
		return results, err
	}
	folder, err := s.Open(o.Out)
	if err != nil {
		return results, err
	}
	defer folder.Close()
	if done := s.Size() - len(folder.Unfinished()); done > 0 {
		front.Note(fmt.Sprintf("%d of %d runs were already done", done, s.Size()))
	}
	if folder.Progress = front.Progress("sweeping", 0, 1); o.Slurm == nil {
		err = folder.RunHere(ctx)
	} else {
		err = folder.RunOnSlurm(ctx, sweep.Slurm{Worker: o.Slurm.Worker, Options: o.Slurm.Options, Log: front.Log})
	}
	if err != nil && ctx.Err() != nil {
		return results, fmt.Errorf("interrupted with %d runs left, which the same command will do: %w", len(folder.Unfinished()), err)
	} else if err != nil {
		return results, err
	}
	results.Results = folder.Results()
	return results, results.Save(o.Out)
}
