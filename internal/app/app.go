// Package app holds what tonnage does for its users, a function for each use case.
//
// Each takes a context, options and a [Front], and returns a result for the front to
// show and save. Its messages call an option by the manual's name, such as --drain.
//
// Each returns within a second of the end of its context. A result that comes with an
// error is worth showing, such as the best answer so far; otherwise it is nil.
package app

import (
	"context"

	"github.com/tonnage/tonnage/internal/interrupt"
	"github.com/tonnage/tonnage/internal/report"
)

// Front is whoever asked for a use case. It is called from several goroutines, and by
// work that an interruption left behind even after the use case has returned.
type Front interface {
	// Warn tells of what may be amiss, and Note of what is not, such as a default that was taken.
	Warn(warnings ...string)
	Note(text string)
	// Log tells of a step in long work.
	Log(line string)
	// Progress returns what to call with the share done of one job among several, or nil.
	Progress(doing string, job, jobs int) func(done float64)
	// CheckOutputs lets the front refuse, before time is spent, to save over an input.
	// Results are the files that the result would save in a folder, and inputs finds
	// those that only other files name. Either may be nil.
	CheckOutputs(results report.Files, inputs func() []string) error
}

// awaitBest awaits work that answers the end of ctx with its best result so far.
func awaitBest[T any](ctx context.Context, work func() (T, error)) (T, error) {
	late, release := interrupt.WindDown(ctx)
	defer release()
	return interrupt.Await(late, work)
}
