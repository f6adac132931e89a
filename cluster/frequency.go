package cluster

// Frequency is a state in which a host's cores run slower.
type Frequency struct {
	// Share is of the full speed, above 0 and below 1.
	Share float64
	// Curve is as [Power.Curve], over the load at this speed. Without one, the watts above idle go with the cube of Share.
	Curve []float64
}

// Governor chooses a host's frequency, as Linux's of the same name does.
type Governor uint8

// The governors.
const (
	Schedutil Governor = iota
	Performance
	Powersave
	Ondemand
	Conservative
)

// At returns what a host draws at a frequency.
func (p *Power) At(f Frequency) Power {
	if f.Curve != nil {
		return Power{Curve: f.Curve}
	}
	scale := func(idle, watts float64) float64 { return idle + float64((watts-idle)*f.Share*f.Share*f.Share) }
	var slow Power
	for _, watts := range p.Curve {
		slow.Curve = append(slow.Curve, scale(p.Curve[0], watts))
	}
	if exact := p.Exact; exact != nil {
		slow.Exact = func(load float64) float64 { return scale(exact(0), exact(load)) }
	}
	return slow
}
