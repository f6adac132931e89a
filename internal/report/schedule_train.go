package report

import (
	"context"
	"fmt"
	"io"

	"github.com/tonnage/tonnage/schedule"
	"github.com/tonnage/tonnage/trace"
)

// Training is a model that has been saved, and how it compares.
type Training struct {
	schedule.Training
	Path        string
	Interrupted bool
	// runs holds the model's schedule of the held-back jobs, and then each baseline's.
	runs []Schedule
}

// TrainingProgress words one stage of a training.
func TrainingProgress(p *schedule.Problem, done float64, latest schedule.CurvePoint) string {
	return fmt.Sprintf("training %3.0f%%: %s episodes, %s on the held-back jobs", 100*done, Count(latest.Episodes), lossInWords(p, latest.Loss))
}

// Compare plays the model and the baselines on the held-back jobs.
func (t *Training) Compare(ctx context.Context, file *trace.JobFile) error {
	names := []string{t.Model.Policy, "fcfs", "first-fit", "sjf", "ljf", "edf", "packer", "tetris", "random"}
	if file.Log {
		names = append(names, "easy", "easy++", "conservative", "wfp3", "f1")
	}
	for i, name := range names {
		policy, err := t.Model.New()
		if i > 0 {
			policy, err = schedule.New(name, t.Model.TrainedOn.Seed)
		}
		if err != nil {
			return err
		}
		result, err := schedule.Run(ctx, t.HeldBack, policy)
		if err != nil {
			return err
		}
		t.runs = append(t.runs, Schedule{Result: result, Policy: name, Problem: t.HeldBack, File: file})
	}
	return nil
}

// Winner returns the baseline that did best, if it beat the model.
func (t *Training) Winner() string {
	if best := bestSchedule(t.runs); best.Policy != t.Model.Policy {
		return best.Policy
	}
	return ""
}

// Table sets the model beside the baselines.
func (t *Training) Table() Table {
	on, compared := t.Model.TrainedOn, schedulesTable(t.runs)
	compared.Title = fmt.Sprintf("Saved %s: %s, trained on %s jobs for %s episodes.\nOn the %s held-back jobs, %s",
		t.Path, t.Model.Policy, Count(on.Jobs), Count(on.Episodes), Count(on.HeldBack), compared.Title)
	compared.Notes = append(compared.Notes, "The held-back jobs also chose which model to keep, so its figures may flatter it a little.")
	if on.BuiltIn {
		compared.Notes = append(compared.Notes, "Training did not beat the built-in model on them, so the file holds that one.")
	}
	return compared
}

// JSON prints the training as one object.
func (t *Training) JSON(out io.Writer) error {
	summaries := make([]scheduleSummary, len(t.runs))
	for i, run := range t.runs {
		summaries[i] = run.summary()
	}
	return JSON(out, struct {
		Version     int                   `json:"version"`
		Model       string                `json:"model"`
		TrainedOn   schedule.TrainedOn    `json:"trained_on"`
		HeldBack    scheduleSummary       `json:"held_back"`
		Baselines   []scheduleSummary     `json:"baselines"`
		BeatenBy    string                `json:"beaten_by,omitempty"`
		Curve       []schedule.CurvePoint `json:"curve"`
		Interrupted bool                  `json:"interrupted,omitempty"`
	}{summaryVersion, t.Path, t.Model.TrainedOn, summaries[0], summaries[1:], t.Winner(), t.Curve, t.Interrupted})
}

// WriteCurve writes the learning curve as CSV.
func (t *Training) WriteCurve(out io.Writer) error {
	return writeCSV(out, "phase,episodes,loss,reward,slowdown,postponed", func(r row) {
		for _, point := range t.Curve {
			r.Text(point.Phase).Int(point.Episodes).Number(point.Loss, point.Reward, point.Slowdown).Int(point.Postponed).EndRow()
		}
	})
}
