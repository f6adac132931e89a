// Package forecast predicts the next samples of a series, with an error band.
// Each model is updated cheaply as samples arrive, and takes gaps, constant
// series and series with no samples yet as normal input.
package forecast

import (
	"strings"
	"time"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/suggest"
)

// Model follows one series of evenly spaced samples.
type Model interface {
	// Observe takes the next sample. NaN marks a gap.
	Observe(sample float64)
	// Forecast returns the sample that is a number of steps ahead, where 1 is the next.
	Forecast(steps int) Estimate
}

// Estimate is a forecast and the standard deviation of its error. A model that has
// seen no sample returns the zero value.
type Estimate struct {
	Mean, Deviation float64
	// Samples is how many samples it rests on, gaps not counted.
	Samples int
}

// Names lists the models that [New] knows, from the simplest.
func Names() []string { return []string{"last", "smoothed", "ar", "seasonal"} }

// New returns the model with one of the [Names], in any letter case, for samples a step apart.
func New(name string, step time.Duration) (Model, error) {
	if step <= 0 {
		return nil, fault.Inputf("the step between samples must be above zero, not %s", step)
	}
	switch strings.ToLower(strings.TrimSpace(name)) {
	case "last":
		return new(last), nil
	case "smoothed":
		return NewSmoothed(step), nil
	case "ar":
		return NewAutoregressive(), nil
	case "seasonal":
		return NewSeasonal(step), nil
	}
	return nil, suggest.Unknown("model", name, Names())
}
