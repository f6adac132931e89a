package workload

import "time"

// Flow is bytes to be sent over the network. An end is the id of a VM or a host, or a host's index.
type Flow struct {
	ID       string
	Start    time.Duration
	From, To string
	Bytes    float64
}
