package place

import (
	"cmp"
	"math"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/booking"
)

// present makes a calendar a [Gauge] while it only takes requests. Its rooms hold all that has been
// placed, and has not finished by the latest start so far.
type present struct {
	now   time.Duration
	rooms []cluster.Room
	// finishing lists the requests that have not finished, the first to finish first.
	finishing []int
	// wished is the devices that the next Take should use, if they have room.
	wished cluster.Devices
}

func (c *calendar) advance(to time.Duration) {
	if c.rooms == nil {
		c.now = math.MinInt64
		c.finishing = booking.Order(len(c.Requests), func(a, b int) int { return cmp.Compare(c.Requests[a].Finish, c.Requests[b].Finish) })
		for h := range c.Hosts {
			c.rooms = append(c.rooms, cluster.NewRoom(&c.Hosts[h], c.Overcommit))
		}
	}
	for c.now = max(c.now, to); len(c.finishing) > 0 && c.Requests[c.finishing[0]].Finish <= c.now; c.finishing = c.finishing[1:] {
		if i := c.finishing[0]; c.hostOf[i] != cluster.NoHost {
			c.rooms[c.hostOf[i]].Give(new(cluster.NewDemand(c.Requests[i].Size, c.Requests[i].Needs)), c.gpusOf[i])
		}
	}
}

// Left implements [Gauge].
func (c *calendar) Left(host int) (cpu, memory int64, gpus []int64) {
	room := &c.rooms[host]
	return room.Free[cluster.CPU], room.Free[cluster.Memory], room.GPUs
}

func (c *calendar) Take(request, host int) {
	r := &c.Requests[request]
	gpus := c.wished
	if c.wished = 0; gpus == 0 || r.Start < c.now {
		gpus = c.lines[host].Pick(r, r.Start)
	}
	if c.takeOn(request, host, gpus); c.rooms != nil && r.Finish > c.now {
		c.rooms[host].Take(new(cluster.NewDemand(r.Size, r.Needs)), gpus)
	}
}
