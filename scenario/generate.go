package scenario

import (
	"time"

	"github.com/tonnage/tonnage/internal/input/form"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
	"github.com/tonnage/tonnage/workload"
)

type taskMix struct {
	Count        int               `yaml:"count,required"`
	Gap          yamlfile.Duration `yaml:"gap"`
	Length       float64           `yaml:"length,required"`
	Distribution string            `yaml:"distribution" enum:"exponential,uniform,fixed"`
	Cores        []int             `yaml:"cores"`
}

func (t *taskMix) mix() workload.TaskMix {
	return workload.TaskMix{
		Count: t.Count, Gap: time.Duration(t.Gap), Length: t.Length,
		Distribution: workload.Distribution(t.Distribution), Cores: t.Cores,
	}
}

type dayNight struct {
	VMs      *int               `yaml:"vms"`
	Duration *yamlfile.Duration `yaml:"duration"`
	Step     *yamlfile.Duration `yaml:"step"`
	Mean     *yamlfile.Share    `yaml:"mean"`
	Swing    *yamlfile.Share    `yaml:"swing"`
	Noise    *yamlfile.Share    `yaml:"noise"`
	Bursts   *float64           `yaml:"bursts"`
	Memory   *yamlfile.Share    `yaml:"memory"`
}

func (d *dayNight) pattern() workload.DayNight {
	p := workload.DefaultDayNight()
	form.Assign(&p.VMs, d.VMs)
	form.Assign(&p.Duration, d.Duration)
	form.Assign(&p.Step, d.Step)
	form.Assign(&p.Mean, d.Mean)
	form.Assign(&p.Swing, d.Swing)
	form.Assign(&p.Noise, d.Noise)
	form.Assign(&p.Bursts, d.Bursts)
	form.Assign(&p.Memory, d.Memory)
	return p
}

// arrivals holds the keys that generated reservations and jobs share.
type arrivals struct {
	Count    int               `yaml:"count,required"`
	Duration yamlfile.Duration `yaml:"duration" default:"1d"`
	Swing    yamlfile.Share    `yaml:"swing" default:"60%"`
	Length   yamlfile.Duration `yaml:"length,required"`
	Cores    []int             `yaml:"cores"`
	Memory   yamlfile.Memory   `yaml:"memory_per_core" default:"2GiB"`
}

func (a *arrivals) model() workload.Arrivals {
	return workload.Arrivals{
		Count: a.Count, Duration: time.Duration(a.Duration), Swing: float64(a.Swing),
		Length: time.Duration(a.Length), Cores: a.Cores, Memory: int64(a.Memory),
	}
}
