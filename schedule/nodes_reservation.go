package schedule

import "github.com/tonnage/tonnage/cluster"

// siteOutlook is what a site's hosts will have when a reservation is due.
type siteOutlook struct {
	number int
	// rooms is by place in the site. It points to the present room of a host where no job ends.
	rooms []*cluster.Room
	// spare is how many more pieces they take than the reserved job has.
	spare int
}

// reserveNodes is [State.reserve] where the real hosts decide what fits.
func (s *State) reserveNodes(j *WaitingJob, running []RunningJob) (best Reservation) {
	n, shape := s.nodes, s.nodes.shapes[j.Index]
	best.Host, best.index = cluster.NoHost, j.Index
	for site, hosts := range n.sites {
		if !shape.suits[site] {
			continue
		}
		n.outlooks++
		then, at := &siteOutlook{n.outlooks, make([]*cluster.Room, len(hosts)), -shape.pieces}, s.Now
		for i, h := range hosts {
			then.rooms[i] = &n.rooms[h]
			then.spare += shape.fitting(&n.rooms[h])
		}
		for i := range running {
			r := &running[i]
			if r.End > at && (then.spare >= 0 || best.Host != cluster.NoHost && r.End >= best.At) {
				break
			}
			if r.Host == site {
				at = max(at, r.End)
				n.foresee(then, shape, n.held[r.Index])
			}
		}
		if then.spare >= 0 && (best.Host == cluster.NoHost || at < best.At) {
			best.Host, best.At, best.nodes = site, at, then
		}
	}
	return best
}

// foresee gives the parts of a running job back to an outlook.
func (n *nodes) foresee(then *siteOutlook, reserved *shape, parts []Part) {
	for i := range parts {
		part := &parts[i]
		room := then.rooms[n.place[part.Host]]
		if room == &n.rooms[part.Host] {
			room = new(room.Clone())
			then.rooms[n.place[part.Host]] = room
		}
		then.spare -= reserved.fitting(room)
		room.Give(new(part.demand()), part.GPUs)
		then.spare += reserved.fitting(room)
	}
}

// delaysNodes reports whether a job that fits now, and outlasts a reservation, would leave it too few hosts.
func (s *State) delaysNodes(j *WaitingJob, r *Reservation) bool {
	n, then := s.nodes, r.nodes
	shape, reserved := n.shapes[j.Index], n.shapes[r.index]
	if shape.delays.version == n.version && shape.delays.question == then.number {
		return shape.delays.yes
	}
	spare := -1
	if n.fits(j.Index, r.Host) {
		spare, n.trial = then.spare, n.divide(n.trial[:0], shape, r.Host)
		for i := range n.trial {
			part := &n.trial[i]
			s.try(then.rooms[n.place[part.Host]])
			spare -= reserved.fitting(&s.trial)
			s.trial.Take(new(part.demand()), part.GPUs)
			spare += reserved.fitting(&s.trial)
		}
	}
	shape.delays = answer{n.version, then.number, spare < 0}
	return spare < 0
}

// siteFor is [State.hostFor] where the real hosts decide what fits.
func (s *State) siteFor(j *WaitingJob, r *Reservation) int {
	for site := range s.Rooms {
		if s.mayStart(j, site) && (r == nil || site != r.Host || !s.delays(j, r)) {
			return site
		}
	}
	return cluster.NoHost
}
