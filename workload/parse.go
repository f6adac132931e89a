package workload

import (
	"errors"
	"strings"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/units"
)

var errForm = errors.New(`write it like "full", "50%", "ramp 10% 90% 5m", "random 10% 90% 30s" or "trace 5m 10% 20% 30%"`)

// ParseUtilisation reads a model of use in one of these forms:
//
//	full
//	50%
//	ramp 10% 90% 5m         from, to, over
//	random 10% 90% 30s      low, high, every
//	trace 5m 10% 20% 30%    every, then the levels
func ParseUtilisation(s string) (Utilisation, error) {
	use, err := utilisationOf(strings.Fields(strings.ReplaceAll(strings.ToLower(s), " %", "%")))
	if err == nil {
		err = use.Validate()
	}
	if err != nil {
		return nil, fault.Inputf("%.60q is not a model of use: %w", s, err)
	}
	return use, nil
}

func utilisationOf(words []string) (Utilisation, error) {
	switch {
	case len(words) == 1 && words[0] == "full":
		return Full, nil
	case len(words) == 1:
		share, err := units.Share(words[0])
		if err != nil {
			return nil, errForm
		}
		return Constant(share), nil
	case len(words) == 4 && words[0] == "ramp":
		steps, err := parseSteps(words[3], words[1:3])
		return Ramp{From: steps.Shares[0], To: steps.Shares[1], Over: steps.Every}, err
	case len(words) == 4 && words[0] == "random":
		steps, err := parseSteps(words[3], words[1:3])
		return Random{Low: steps.Shares[0], High: steps.Shares[1], Every: steps.Every}, err
	case len(words) >= 3 && words[0] == "trace":
		return parseSteps(words[1], words[2:])
	}
	return nil, errForm
}

// parseSteps returns a share for each level, even with an error.
func parseSteps(period string, levels []string) (Trace, error) {
	steps := Trace{Shares: make([]float64, len(levels))}
	var err error
	steps.Every, err = units.Duration(period)
	for i := 0; i < len(levels) && err == nil; i++ {
		steps.Shares[i], err = units.Share(levels[i])
	}
	return steps, err
}
