package schedule

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/workload"
)

// nodes holds the real hosts of a problem whose jobs span them, under the pools that policies see.
type nodes struct {
	// pools has a host for each site, whose real hosts are in sites. By real host, site and place tell where.
	pools       []cluster.Host
	sites       [][]int
	site, place []int
	rooms       []cluster.Room
	empty       []cluster.Room
	asleep      func(host int) bool
	// shapes and held are by a job's Index.
	shapes []*shape
	held   [][]Part
	// onlyCores says that any free core serves any job, so that a pool's count is the whole answer.
	onlyCores bool
	// version counts the changes to the rooms, and outlooks the reservations.
	version, outlooks int
	// offers and trial are scratch space.
	offers []offer
	trial  []Part
}

func newNodes(p *Problem, asleep func(host int) bool) *nodes {
	n := &nodes{empty: p.emptyRooms(), asleep: asleep, shapes: make([]*shape, len(p.Jobs)), held: make([][]Part, len(p.Jobs))}
	n.onlyCores = !slices.ContainsFunc(p.Jobs, func(j workload.Job) bool {
		cpu := j.Size[cluster.CPU]
		return j.Needs != nil || j.Size != cluster.Resources{cluster.CPU: cpu} || cpu == 0 || cpu != int64(j.Pieces())*cluster.Core || j.Nodes > 1
	})
	n.pool(p.Hosts)
	known := map[class]*shape{}
	for i := range p.Jobs {
		j := &p.Jobs[i]
		key := class{j.Size, j.Needs, j.Nodes}
		if known[key] == nil {
			s := newShape(j)
			for site := range n.sites {
				s.suits = append(s.suits, n.count(s, n.empty, site) >= s.pieces)
			}
			known[key] = s
		}
		n.shapes[i] = known[key]
	}
	return n
}

// pool sums up each site's hosts. It does not track a resource that one of them does not.
func (n *nodes) pool(hosts []cluster.Host) {
	named := map[string]int{}
	for h := range hosts {
		name := hosts[h].Labels[cluster.SiteLabel]
		site, known := named[name]
		if !known {
			site, named[name] = len(n.sites), len(n.sites)
			n.sites, n.pools = append(n.sites, nil), append(n.pools, cluster.Host{ID: cmp.Or(name, "pool"), Labels: hosts[h].Labels, Speed: hosts[h].Speed})
		}
		n.site, n.place, n.sites[site] = append(n.site, site), append(n.place, len(n.sites[site])), append(n.sites[site], h)
		if n.trim(&n.empty[h]); !hosts[h].Usable() {
			n.empty[h].Free = cluster.Resources{}
		}
	}
	for site, members := range n.sites {
		for r := range n.pools[site].Size {
			if r > int(cluster.Memory) && slices.ContainsFunc(members, func(h int) bool { return hosts[h].Size[r] == 0 }) {
				continue
			}
			for _, h := range members {
				n.pools[site].Size[r] += n.empty[h].Free[r]
			}
		}
	}
}

// trim leaves out the part of a core that no job could use.
func (n *nodes) trim(room *cluster.Room) {
	if n.onlyCores {
		room.Free[cluster.CPU] -= room.Free[cluster.CPU] % cluster.Core
	}
}

func (n *nodes) reset() {
	n.rooms, n.version = n.rooms[:0], n.version+1
	for h := range n.empty {
		n.rooms = append(n.rooms, n.empty[h].Clone())
	}
}

// setRoom comes before a host's room changes, and changes its pool's by as much.
func (n *nodes) setRoom(host int, room *cluster.Room, pools []cluster.Room) {
	site := n.site[host]
	for r, size := range n.pools[site].Size {
		if size > 0 {
			pools[site].Free[r] += room.Free[r] - n.rooms[host].Free[r]
		}
	}
	n.version++
}

// count returns how many pieces a site has room for, and stops once there are enough.
func (n *nodes) count(s *shape, rooms []cluster.Room, site int) (count int) {
	for _, h := range n.sites[site] {
		if count += s.fitting(&rooms[h]); count >= s.pieces {
			break
		}
	}
	return count
}

// fits reports whether a job can start at a site now.
func (n *nodes) fits(job, site int) bool {
	s := n.shapes[job]
	if s.fits.version != n.version || s.fits.question != site {
		s.fits = answer{n.version, site, s.suits[site] && n.count(s, n.rooms, site) >= s.pieces}
	}
	return s.fits.yes
}

// offer is the pieces that a host has room for.
type offer struct {
	host, count, asleep int
	cpu                 int64
}

func compareOffers(a, b offer) int {
	switch {
	case a.asleep != b.asleep:
		return a.asleep - b.asleep
	case a.count != b.count:
		return b.count - a.count
	case a.cpu != b.cpu:
		return cmp.Compare(a.cpu, b.cpu)
	}
	return a.host - b.host
}

// divide appends the parts of a job that fits a site now. It takes hosts that are awake first, and
// as few as it can. Of those that would do as well it takes the fullest, which keeps others whole.
func (n *nodes) divide(parts []Part, s *shape, site int) []Part {
	offers := n.offers[:0]
	for _, h := range n.sites[site] {
		if room := &n.rooms[h]; room.Free[cluster.CPU] > 0 || s.size[cluster.CPU] == 0 {
			o := offer{host: h, count: s.fitting(room), cpu: room.Free[cluster.CPU]}
			if n.asleep != nil && n.asleep(h) {
				o.asleep = 1
			}
			if o.count > 0 {
				offers = append(offers, o)
			}
		}
	}
	n.offers = offers
	slices.SortFunc(offers, compareOffers)
	for done := 0; done < s.pieces; offers = offers[1:] {
		o, left := offers[0], s.pieces-done
		for _, other := range offers[1:] { // One of these may do for the last part.
			if other.count < left || other.asleep != o.asleep {
				break
			}
			if other.cpu < o.cpu {
				o = other
			}
		}
		count := min(o.count, left)
		part := Part{Host: o.host, Size: s.sizeOf(done, done+count), Needs: s.needsOf(count)}
		if part.Needs != nil {
			part.GPUs = n.rooms[o.host].Pick(new(part.demand()))
		}
		parts, done = append(parts, part), done+count
	}
	return parts
}

// start gives a job that fits a site its hosts.
func (n *nodes) start(job, site int) []Part {
	n.trial = n.divide(n.trial[:0], n.shapes[job], site)
	parts := slices.Clone(n.trial)
	slices.SortFunc(parts, func(a, b Part) int { return a.Host - b.Host })
	for i := range parts {
		n.rooms[parts[i].Host].Take(new(parts[i].demand()), parts[i].GPUs)
	}
	n.held[job], n.version = parts, n.version+1
	return parts
}

func (n *nodes) release(job int) {
	for _, part := range n.held[job] {
		n.rooms[part.Host].Give(new(part.demand()), part.GPUs)
	}
	n.held[job], n.version = nil, n.version+1
}

// whyRejected returns "" for a job that some site could run.
func (n *nodes) whyRejected(p *Problem, job int) string {
	s, most := n.shapes[job], 0
	if slices.Contains(s.suits, true) {
		return ""
	}
	for site := range n.sites {
		most = max(most, n.count(s, n.empty, site))
	}
	piece, where := workload.Job{Size: s.sizeOf(0, 1), Needs: s.needsOf(1)}, "there is room for"
	if len(n.sites) > 1 {
		where = "no site has room for more than"
	}
	switch {
	case s.pieces == 1:
		return p.whyRejected(p.emptyRooms(), &p.Jobs[job])
	case !fitsAny(p.emptyRooms(), &piece):
		return fmt.Sprintf("for each of its %d parts, %s", s.pieces, p.whyRejected(p.emptyRooms(), &piece))
	case s.most == 1:
		return fmt.Sprintf("it needs %d hosts, and %s %d of its parts", s.pieces, where, most)
	case s.needs != nil && s.needs.GPU > 0:
		return fmt.Sprintf("it needs %d GPUs, and %s %d with their share of the rest", s.pieces, where, most)
	}
	return fmt.Sprintf("it needs %d cores, and %s %d with their share of the rest", s.pieces, where, most)
}
