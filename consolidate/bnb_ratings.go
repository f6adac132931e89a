package consolidate

import (
	"errors"
	"io"
	"runtime"

	"github.com/tonnage/tonnage/consolidate/internal/bnb"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/parallel"
)

// The defaults of bnb-cf's settings horizon, move and charge, which its ratings must share.
const (
	BnBHorizon = bnb.DefaultHorizon
	BnBMove    = bnb.DefaultMove
	BnBCharge  = bnb.DefaultCharge
)

// Ratings is how each setting of bnb would have done on the windows of load that a
// policy has seen. bnb-cf chooses its settings by them.
type Ratings struct {
	rated   bnb.Ratings
	waiting []*bnb.Window
}

// Rate returns ratings that grow as a bnb policy runs. Charge is in joules a search node.
func Rate(policy Policy, charge float64) (*Ratings, error) {
	p, ok := policy.(*bnbPolicy)
	if !ok {
		return nil, errors.New("only bnb can be rated")
	}
	if !(charge >= 0 && charge <= bnb.MaxCharge) {
		return nil, fault.Inputf("charge: %g is not from 0 to %g", charge, bnb.MaxCharge)
	}
	c := &p.controller
	r := &Ratings{rated: bnb.Ratings{Horizon: c.Horizon.Seconds(), Move: c.MoveWatts, Charge: charge}}
	c.OnWindow = func(w *bnb.Window) {
		// Windows are large, so only enough wait to keep every core busy.
		if r.waiting = append(r.waiting, w); len(r.waiting) >= 2*runtime.GOMAXPROCS(0) {
			r.flush()
		}
	}
	return r, nil
}

func (r *Ratings) flush() {
	rated := make([]bnb.Rated, len(r.waiting))
	_ = parallel.Each(len(rated), func(i int) error { // No job fails.
		rated[i], _ = r.waiting[i].Rate(r.rated.Move, r.rated.Charge)
		return nil
	})
	r.rated.Windows, r.waiting = append(r.rated.Windows, rated...), nil
}

// Windows returns how many windows have ended.
func (r *Ratings) Windows() int { return len(r.rated.Windows) + len(r.waiting) }

// Write writes the file that bnb-cf's setting ratings names.
func (r *Ratings) Write(w io.Writer) error {
	r.flush()
	return r.rated.Write(w)
}
