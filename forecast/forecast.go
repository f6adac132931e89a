// Package forecast predicts the next samples of a series, with an error band.
// Each model is updated cheaply as samples arrive, and takes gaps, constant
// series and series with no samples yet as normal input.
package forecast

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
