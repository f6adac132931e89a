package state

import "time"

const (
	energyFile = "energy.json"
	// keptHours is five weeks.
	keptHours = 5 * 7 * 24
)

// Tally is some energy, with what it cost and emitted.
type Tally struct {
	KWh      float64 `json:"kwh"`
	Cost     float64 `json:"cost"`
	CarbonKg float64 `json:"carbon_kg"`
}

// Add adds to a tally.
func (t *Tally) Add(more Tally) {
	t.KWh, t.Cost, t.CarbonKg = t.KWh+more.KWh, t.Cost+more.Cost, t.CarbonKg+more.CarbonKg
}

// Period is what a cluster used while it was watched, from some time on, and what its sleeping hosts saved.
type Period struct {
	Start time.Time `json:"start"`
	// Hours is how long it was watched.
	Hours float64 `json:"hours"`
	Used  Tally   `json:"used"`
	Saved Tally   `json:"saved"`
}

// Add adds a later period.
func (p *Period) Add(more Period) {
	if p.Hours == 0 {
		p.Start = more.Start
	}
	p.Hours += more.Hours
	p.Used.Add(more.Used)
	p.Saved.Add(more.Saved)
}

// Energy is the account of all the time that a cluster was watched.
type Energy struct {
	Version int    `json:"version"`
	Total   Period `json:"total"`
	// Hourly holds the latest hours, oldest first.
	Hourly []Period `json:"hourly"`
}

// Add counts a period in the hour in which it starts. It leaves earlier copies of the account as they are.
func (e *Energy) Add(p Period) {
	e.Total.Add(p)
	p.Start = p.Start.Truncate(time.Hour)
	e.Hourly = append([]Period{}, e.Hourly[max(len(e.Hourly)-keptHours, 0):]...)
	if n := len(e.Hourly); n > 0 && e.Hourly[n-1].Start.Equal(p.Start) {
		e.Hourly[n-1].Add(p)
	} else {
		e.Hourly = append(e.Hourly, p)
	}
}

// Energy reads the account, which is empty at first.
func (f Folder) Energy() (Energy, error) {
	e := Energy{Version: version, Hourly: []Period{}}
	err := f.read(energyFile, &e, &e.Version)
	return e, err
}

// KeepEnergy stores the account. The caller must hold the lock of a watch.
func (f Folder) KeepEnergy(e Energy) error { return f.write(energyFile, e) }
