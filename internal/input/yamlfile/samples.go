package yamlfile

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/tonnage/tonnage/internal/input/units"
)

// Samples is a list of shares, which may be above 1. A gap, written "null" or "gap", is NaN.
type Samples []float32

// decodeSamples stops at the first fault, of which a history could have millions.
func (d *Document) decodeSamples(list *yaml.Node, path string) (samples Samples) {
	if samples, ok := splitSamples(list.Value); ok {
		return samples
	}
	for i, item := range content(list) {
		share, err := parseSample(resolve(item).Value)
		switch {
		case isAbsent(item):
			share, err = float32(math.NaN()), nil
		case resolve(item).Kind != yaml.ScalarNode:
			err = errors.New("expected a number, or null for a gap")
		}
		if err != nil {
			d.fail(item, join(path, strconv.Itoa(i)), "%w", err)
			break
		}
		samples = append(samples, share)
	}
	return samples
}

// splitSamples reads a deferred list without making its nodes, which halves the time and
// memory. It is not ok if an item is no sample.
func splitSamples(list string) (samples Samples, ok bool) {
	if list == "" {
		return nil, false
	}
	samples = make(Samples, 0, strings.Count(list, ",")+1)
	for start, i := 1, 1; i < len(list); i++ {
		if list[i] != ',' && i < len(list)-1 {
			continue
		}
		share, err := parseSample(strings.TrimSpace(list[start:i]))
		if err != nil {
			return nil, false
		}
		samples, start = append(samples, share), i+1
	}
	return samples, true
}

func isGap(word string) bool { return word == "null" || word == "~" || word == "gap" }

func parseSample(text string) (float32, error) {
	if isGap(text) {
		return float32(math.NaN()), nil
	}
	share, err := units.Number(text) // Several times faster than Share.
	if err != nil || share < 0 {
		share, err = units.Share(text)
	}
	switch {
	case err != nil:
		return 0, err
	case math.IsInf(float64(float32(share)), 0):
		return 0, errors.New("it is too large for a share")
	case share > 0 && share < 1e-20 && !strings.HasSuffix(text, "%"):
		// Down here, rounding twice can miss the nearest float32.
		share, err = strconv.ParseFloat(text, 32)
	}
	return float32(share), err
}
