package form

import (
	"cmp"
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
)

// Scaling holds the keys of a simulated host whose frequency changes.
type Scaling struct {
	Frequencies []frequency `yaml:"frequencies"`
	Governor    string      `yaml:"governor" enum:"schedutil,performance,powersave,ondemand,conservative"`
}

type frequency struct {
	Share yamlfile.Share `yaml:"share,shorthand"`
	Curve *curve         `yaml:"power"`
}

// CheckScaling records what is wrong with the keys at path, and returns warnings about them.
func (k *Scaling) CheckScaling(doc *yamlfile.Document, path string) (doubts []string) {
	if k.Governor != "" && len(k.Frequencies) == 0 {
		doc.Errorf(path+".governor", "it needs frequencies to choose from, such as [50%%, 75%%]")
	}
	for i, f := range k.Frequencies {
		at := Item(path+".frequencies", i)
		switch {
		case f.Share < 0.01:
			doc.Errorf(at, "give its share of the full speed, from 1%% to 100%%")
		case f.Share == 1 && f.Curve != nil:
			doc.Errorf(at+".power", "the curve at full speed is the host's own power")
		case slices.ContainsFunc(k.Frequencies[:i], func(other frequency) bool { return other.Share == f.Share }):
			doc.Errorf(at, "this share is listed twice")
		}
		doubts = append(doubts, f.Curve.check(doc, at+".power")...)
	}
	return doubts
}

// ApplyScaling gives a host's power its slower states.
func (k *Scaling) ApplyScaling(p *cluster.Power) {
	for _, f := range k.Frequencies {
		state := cluster.Frequency{Share: float64(f.Share)}
		if f.Curve != nil {
			state.Curve = f.Curve.watts()
		}
		if f.Share < 1 {
			p.Frequencies = append(p.Frequencies, state)
		}
	}
	slices.SortFunc(p.Frequencies, func(a, b cluster.Frequency) int { return cmp.Compare(a.Share, b.Share) })
	p.Governor = map[string]cluster.Governor{
		"performance": cluster.Performance, "powersave": cluster.Powersave, "ondemand": cluster.Ondemand, "conservative": cluster.Conservative,
	}[k.Governor]
}
