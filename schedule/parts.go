package schedule

import (
	"errors"
	"math/bits"
	"slices"
	"sort"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/workload"
)

// Part is what a job holds on one of its hosts.
type Part struct {
	Host  int
	Size  cluster.Resources
	Needs *cluster.Needs
	GPUs  cluster.Devices
}

func (p *Part) demand() cluster.Demand { return cluster.NewDemand(p.Size, p.Needs) }

// Held returns the parts of a job that ran, which are one unless the problem [Problem.Spans].
func (e *End) Held(j *workload.Job) []Part {
	if e.Parts != nil || e.Host == cluster.NoHost {
		return e.Parts
	}
	return []Part{{e.Host, j.Size, j.Needs, e.GPUs}}
}

// Spans reports whether some job may run on several hosts at once. A single host is a pool, which holds all of a job's nodes.
func (p *Problem) Spans() bool {
	return len(p.Hosts) > 1 && slices.ContainsFunc(p.Jobs, func(j workload.Job) bool { return j.Pieces() > 1 })
}

// checkParts is the part of the check that bookings cannot show.
func (p *Problem) checkParts(j *workload.Job, parts []Part) error {
	var sum cluster.Resources
	for i := range parts {
		if i > 0 && (parts[i].Host <= parts[i-1].Host || p.Hosts[parts[i].Host].Labels[cluster.SiteLabel] != p.Hosts[parts[0].Host].Labels[cluster.SiteLabel]) {
			return errors.New("has two parts on one host, or spans sites")
		}
		sum = sum.Add(parts[i].Size)
	}
	if parts != nil && (sum != j.Size || j.Nodes != workload.AnyNodes && len(parts) != j.Pieces()) {
		return errors.New("does not get its size, or its number of nodes")
	}
	return nil
}

// onOneHost returns the problem with no job spanning.
func (p *Problem) onOneHost() *Problem {
	whole := *p
	whole.Jobs = slices.Clone(p.Jobs)
	for i := range whole.Jobs {
		whole.Jobs[i].Nodes = 0
	}
	return &whole
}

// shape is how the jobs of one class divide: into equal pieces, of which a host takes at most some.
type shape struct {
	class
	pieces, most int
	leastCPU     int64
	// shares holds the needs of each number of pieces that has been asked about.
	shares map[int]*cluster.Needs
	// suits says of each site whether it could run such a job if it were empty.
	suits []bool
	// A long queue asks the same of many jobs, so the last answers are kept.
	fits, delays answer
}

// answer holds for one question, while the rooms stay at a version.
type answer struct {
	version, question int
	yes               bool
}

func newShape(j *workload.Job) *shape {
	s := &shape{class: class{j.Size, j.Needs, j.Nodes}, pieces: j.Pieces(), most: 1}
	s.leastCPU = j.Size[cluster.CPU] / int64(s.pieces)
	if j.Nodes == workload.AnyNodes {
		s.most = s.pieces
	}
	return s
}

// scaled returns a * b / c, rounded down, where the product alone may overflow.
func scaled(a, b, c int64) int64 {
	high, low := bits.Mul64(uint64(a), uint64(b))
	quotient, _ := bits.Div64(high, low, uint64(c))
	return int64(quotient)
}

// sizeOf returns the size of the pieces from one number to another. All of them add up to the job exactly.
func (s *shape) sizeOf(from, to int) (size cluster.Resources) {
	for r, whole := range &s.size {
		if whole > 0 {
			size[r] = scaled(whole, int64(to), int64(s.pieces)) - scaled(whole, int64(from), int64(s.pieces))
		}
	}
	return size
}

// needsOf returns the needs of some pieces. Whole GPUs are rounded up, as they cannot be shared out.
func (s *shape) needsOf(count int) *cluster.Needs {
	if s.needs == nil || count == s.pieces {
		return s.needs
	}
	if known := s.shares[count]; known != nil {
		return known
	}
	needs := *s.needs
	devices, each := needs.Devices()
	needs.GPU, needs.Named = int64((devices*count+s.pieces-1)/s.pieces)*each, slices.Clone(needs.Named)
	for i := range needs.Named {
		needs.Named[i].Amount = scaled(needs.Named[i].Amount, int64(count), int64(s.pieces))
	}
	if s.shares == nil {
		s.shares = map[int]*cluster.Needs{}
	}
	s.shares[count] = &needs
	return &needs
}

// fitting returns how many pieces a room takes.
func (s *shape) fitting(room *cluster.Room) int {
	if room.Free[cluster.CPU] < s.leastCPU { // Most hosts of a busy cluster are full.
		return 0
	}
	count := s.most
	for r, size := range &s.size {
		switch free := room.Free[r]; {
		case free >= size:
		case free <= 0:
			return 0
		default:
			count = min(count, int(scaled(free, int64(s.pieces), size)))
		}
	}
	if !room.FitsSize(&cluster.Resources{}) { // It is out of service.
		return 0
	}
	if s.needs == nil {
		return count
	}
	return sort.Search(count, func(i int) bool {
		d := cluster.NewDemand(cluster.Resources{}, s.needsOf(i+1))
		return !room.Fits(&d)
	})
}
