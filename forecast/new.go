package forecast

import (
	"strings"
	"time"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/suggest"
)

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
