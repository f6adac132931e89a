package cluster

import "time"

// Tariff names what a kWh is paid in.
type Tariff uint8

// Price is in any currency, and Carbon in grams of CO2.
const (
	Price Tariff = iota
	Carbon
)

// Grid is what a policy may know of the electricity of hosts, by their indices. It serves one goroutine.
type Grid interface {
	// Now is the time on the clock of the snapshot or the simulation.
	Now() time.Duration
	// Rate returns a tariff at a host's site, and when that next changes. Up to now it is the true value, and
	// later a forecast. A simulation without that tariff gives 0, and a real site NaN.
	Rate(of Tariff, host int, at time.Duration) (value float64, until time.Duration)
	// PUE is the present energy of the host's site over that of its hosts.
	PUE(host int) float64
	// Watts is what the host draws now, or for NoHost all of them.
	Watts(host int) float64
}
