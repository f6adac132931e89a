package bnb

import (
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// The defaults that the policies and the rating of past load share.
const (
	DefaultHorizon = 40 * time.Minute
	DefaultMove    = 30 // watts, drawn for MoveTime
	DefaultCharge  = 10 // joules for each search node
	// MaxCharge keeps ratings finite.
	MaxCharge = 1e9
)

const (
	// usualSlot is the shortest lambda. Finer samples are forecast at about this spacing.
	usualSlot = 5 * time.Minute
	// maxWindows is how many of its own windows a controller keeps: two weeks of them.
	maxWindows = 504
)

// Controller runs the searches for one cluster, from round to round.
type Controller struct {
	// Setting holds while there are no Windows.
	Setting   Setting
	Horizon   time.Duration
	MoveWatts float64
	// Windows choose each search's setting, the nearest Neighbours of them voting.
	Windows    []Rated
	Neighbours int
	// OnWindow, if set, is given each window of the past as it ends.
	OnWindow func(*Window)

	Searches, SearchNodes, RatingNodes int64

	latest, searchDue, slotDue time.Duration
	open                       *Window
}

// Learn makes the controller rate the windows that it lives through.
func (c *Controller) Learn(charge float64) {
	c.OnWindow = func(w *Window) {
		rated, nodes := w.Rate(c.MoveWatts, charge)
		c.Windows = append(c.Windows[max(0, len(c.Windows)+1-maxWindows):], rated)
		c.RatingNodes += nodes
	}
}

// Moves searches if that is due. The forecast gives a VM's MIPS a number of samples ahead.
func (c *Controller) Moves(s *cluster.Snapshot, forecast func(vm, steps int) float64) []cluster.Move {
	if s.Time < c.latest {
		c.searchDue, c.slotDue, c.open = s.Time, s.Time, nil
	}
	c.latest = s.Time
	var o *Outlook
	if c.OnWindow != nil && s.Time >= c.slotDue {
		o = c.look(s, forecast)
		c.record(s, o)
	}
	if s.Time < c.searchDue {
		return nil
	}
	if o == nil {
		o = c.look(s, forecast)
	}
	return c.search(s, o)
}

func (c *Controller) look(s *cluster.Snapshot, forecast func(vm, steps int) float64) *Outlook {
	o, stride := &Outlook{Slot: usualSlot}, 1
	if s.Step > 0 {
		stride = max(1, int(usualSlot/s.Step))
		o.Slot = time.Duration(stride) * s.Step
	}
	o.Slots = int((c.Horizon-1)/o.Slot) + 1
	o.MIPS = make([]float64, 0, len(s.VMs)*o.Slots)
	for vm := range s.VMs {
		for slot := range o.Slots {
			o.MIPS = append(o.MIPS, forecast(vm, slot*stride+(stride+1)/2))
		}
	}
	return o
}

func (c *Controller) record(s *cluster.Snapshot, o *Outlook) {
	w := c.open
	// A window that missed a slot would misjudge every setting.
	broken := w == nil || s.Time >= c.slotDue+o.Slot || o.Slot != w.outlooks[0].Slot
	whole := !broken && w.extend(s, o)
	if whole {
		c.OnWindow(w)
	}
	if broken || whole {
		c.open = newWindow(s)
		c.open.outlooks = []*Outlook{o}
	}
	c.slotDue = s.Time + o.Slot
}

func (c *Controller) search(s *cluster.Snapshot, o *Outlook) []cluster.Move {
	setting := c.Setting
	if len(c.Windows) > 0 {
		curve := demandCurve(s, o.Slots, func(vm, slot int) float64 { return o.of(vm)[slot] })
		setting = recommend(c.Windows, curve, c.Horizon, c.Neighbours)
	}
	moves, nodes := newFleet(s, c.MoveWatts).round(o, setting.K, setting.N)
	c.Searches++
	c.SearchNodes += nodes
	c.searchDue = s.Time + setting.Lambda
	return moves
}
