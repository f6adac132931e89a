package workload

import (
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// Request is a reservation: some resources on one host from Start until Finish.
// Times count from any fixed zero, such as the Unix epoch.
type Request struct {
	ID            string
	Start, Finish time.Duration
	Size          cluster.Resources
	// Needs is what it asks of a host beyond its size, or nil. Requests may share one.
	Needs *cluster.Needs
	// Labels go to the VM that stands for it in a simulation, where rules select by them.
	Labels cluster.Labels
	// Weight is what accepting the request earns.
	Weight float64
	// MaxDelay is how much later it may start; it lasts as long either way.
	MaxDelay time.Duration
	// Lead is how long before Start the request was made.
	Lead time.Duration
	// Promised says that it must be accepted, on the host with the id Host if that is set.
	Promised bool
	Host     string
	// User is who asks, if known.
	User string
	// Price is what the user pays, and Eta how much they mind time rather than price,
	// from 0 to 1. Placement takes nil as memory x duration, and as 0.5.
	Price, Eta *float64
}

// Duration returns how long the request lasts.
func (r *Request) Duration() time.Duration { return r.Finish - r.Start }

// Booked returns when the request was made.
func (r *Request) Booked() time.Duration { return r.Start - r.Lead }
