package app

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/internal/interrupt"
	"github.com/tonnage/tonnage/internal/report"
	"github.com/tonnage/tonnage/schedule"
	"github.com/tonnage/tonnage/trace"
)

// TrainOptions says which jobs to learn from, and how.
type TrainOptions struct {
	Jobs
	schedule.TrainOptions
	// Out is the file for the model, and Curve, if set, that for the learning curve.
	Out, Curve string
}

// Train learns a scheduling policy and sets it beside the baselines. It saves the
// model first, so that an interruption of the comparison loses no training.
func Train(ctx context.Context, o TrainOptions, front Front) (*report.Training, error) {
	type input struct {
		problem *schedule.Problem
		file    *trace.JobFile
	}
	began := time.Now()
	in, err := interrupt.Await(ctx, func() (in input, err error) {
		in.problem, in.file, err = o.read(front)
		return in, err
	})
	if err != nil {
		return nil, err
	}
	o.Time = allowForReading(o.Time, began)
	late, release := interrupt.WindDown(ctx)
	defer release()
	training, err := interrupt.Await(late, func() (schedule.Training, error) { return o.train(ctx, in.problem, front) })
	if err != nil {
		return nil, err
	}
	if ctx.Err() != nil && source.Filled(o.Out) {
		o.Out, o.Curve = partialName(o.Out), partialName(o.Curve)
	} else if ctx.Err() != nil && source.Filled(o.Curve) {
		o.Curve = partialName(o.Curve)
	}
	result := &report.Training{Training: training, Path: o.Out, Interrupted: ctx.Err() != nil}
	result.Model.TrainedOn.Source = filepath.Base(o.Path)
	if err := source.WriteFile(o.Out, result.Model.Write); err != nil {
		return nil, err
	}
	if o.Curve != "" {
		err = source.WriteFile(o.Curve, result.WriteCurve)
	}
	kept := fmt.Errorf("%w; %s holds the best model so far", interrupt.Err, o.Out)
	switch failure := interrupt.Do(late, func() error { return result.Compare(late, in.file) }); {
	case failure != nil && late.Err() != nil:
		return nil, errors.Join(err, kept)
	case failure != nil:
		return nil, errors.Join(err, failure)
	case result.Interrupted:
		return result, errors.Join(err, kept)
	}
	return result, err
}

// partialName returns a free name beside a file that an interrupted training must not replace.
func partialName(path string) string {
	if path == "" {
		return ""
	}
	ext := filepath.Ext(path)
	stem := strings.TrimSuffix(path, ext) + ".partial"
	name := stem + ext
	for n := 2; source.Filled(name); n++ {
		name = fmt.Sprint(stem, "-", n, ext)
	}
	return name
}

// train logs a line for each tenth, so that the log has the learning curve too.
func (o TrainOptions) train(ctx context.Context, problem *schedule.Problem, front Front) (schedule.Training, error) {
	const stages = 10
	shown := 0
	o.Progress = func(done float64, latest schedule.CurvePoint) {
		if stage := int(done * stages); stage > shown && stage < stages {
			shown = stage
			front.Log(report.TrainingProgress(problem, done, latest))
		}
	}
	training, err := schedule.Train(ctx, problem, o.TrainOptions)
	// The last check comes after the last report of progress.
	if err == nil && ctx.Err() == nil {
		front.Log(report.TrainingProgress(problem, 1, training.Curve[len(training.Curve)-1]))
	}
	return training, err
}
