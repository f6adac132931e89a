package inspect

import (
	"math"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/forecast"
)

const (
	shownHistory = 7 * 24 * time.Hour
	horizon      = 24 * time.Hour
	// leastSamples is the fewest from which a forecast is worth showing.
	leastSamples = 6
)

// Series is a past and a forecast, as shares of a size.
type Series struct {
	// End is when the last of the past samples ends, and the first forecast begins.
	End  time.Time `json:"end"`
	Step float64   `json:"step_seconds"`
	// Past is oldest first, with nil for a gap.
	Past []*float32 `json:"past"`
	// Forecast reaches a day ahead, but no further than the past reaches back.
	Forecast []Estimate `json:"forecast"`
}

// Estimate is a forecast, with the standard deviation of its error.
type Estimate struct {
	Mean      float64 `json:"mean"`
	Deviation float64 `json:"deviation"`
}

// History is what was measured, and what is expected.
type History struct {
	CPU    Series `json:"cpu"`
	Memory Series `json:"memory"`
}

func (c *Cluster) series(samples []float32) Series {
	s := Series{End: At(c.Sampled), Step: c.Step.Seconds(), Past: []*float32{}, Forecast: []Estimate{}}
	if c.Step <= 0 || !measured(samples) {
		return s
	}
	model := forecast.NewSeasonal(c.Step)
	for i := range samples {
		if model.Observe(float64(samples[i])); len(samples)-i > max(int(shownHistory/c.Step), 1) {
			continue
		}
		if s.Past = append(s.Past, &samples[i]); math.IsNaN(float64(samples[i])) {
			s.Past[len(s.Past)-1] = nil
		}
	}
	for ahead := 1; ahead <= min(int(horizon/c.Step), len(samples)); ahead++ {
		if e := model.Forecast(ahead); e.Samples >= leastSamples {
			s.Forecast = append(s.Forecast, Estimate{max(e.Mean, 0), e.Deviation})
		}
	}
	return s
}

// hostHistory adds up the VMs that are on a host now, wherever they were then.
func (c *Cluster) hostHistory(host int) History {
	sum := func(part func(*cluster.VM) ([]float32, float64)) Series {
		length := 0
		for _, vm := range c.residents[host] {
			samples, _ := part(&c.VMs[vm])
			length = max(length, len(samples))
		}
		total, seen := make([]float32, length), make([]bool, length)
		for _, vm := range c.residents[host] {
			samples, share := part(&c.VMs[vm])
			for i, sample := range samples {
				if at := length - len(samples) + i; !math.IsNaN(float64(sample)) && !math.IsInf(share, 0) && !math.IsNaN(share) {
					total[at], seen[at] = total[at]+sample*float32(share), true
				}
			}
		}
		for i := range total {
			if !seen[i] {
				total[i] = float32(math.NaN())
			}
		}
		return c.series(total)
	}
	h := &c.Hosts[host]
	return History{
		sum(func(vm *cluster.VM) ([]float32, float64) { return vm.History.CPU, vm.MIPS() / h.MIPS() }),
		sum(func(vm *cluster.VM) ([]float32, float64) {
			return vm.History.Memory, float64(vm.Size[cluster.Memory]) / float64(h.Size[cluster.Memory])
		}),
	}
}
