package timetable

import (
	"slices"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// profile is a host's timeline as a flat list. A window has few instants and books
// the same ones again and again, which a list does several times faster than a tree.
type profile struct {
	// free[i] holds from at[i] until the next instant; the first is 0.
	at   []time.Duration
	free []cluster.Resources
}

func newProfile(capacity cluster.Resources) *profile {
	return &profile{at: []time.Duration{0}, free: []cluster.Resources{capacity}}
}

// find returns the last instant that is not after at, without a branch.
func (p *profile) find(at time.Duration) (i int) {
	for n := len(p.at); n > 1; n -= n / 2 {
		i += n / 2 &^ int((at-p.at[i+n/2])>>63)
	}
	return i
}

func (p *profile) split(i int, at time.Duration) {
	p.at, p.free = slices.Insert(p.at, i+1, at), slices.Insert(p.free, i+1, p.free[i])
}

func (p *profile) Add(start, finish time.Duration, size cluster.Resources) {
	i := p.find(start)
	if p.at[i] < start {
		p.split(i, start)
		i++
	}
	for ; p.at[i] < finish; i++ {
		if i+1 == len(p.at) || p.at[i+1] > finish {
			p.split(i, finish)
		}
		f := &p.free[i]
		f[0], f[1], f[2], f[3] = f[0]-size[0], f[1]-size[1], f[2]-size[2], f[3]-size[3]
	}
}

func (p *profile) Remove(start, finish time.Duration, size cluster.Resources) {
	p.Add(start, finish, cluster.Resources{-size[0], -size[1], -size[2], -size[3]})
}

func (p *profile) Earliest(from, latest, length time.Duration, size cluster.Resources) (time.Duration, bool) {
	for i := p.find(from); i < len(p.at) && p.at[i] < from+length && from <= latest; i++ {
		if f := &p.free[i]; (f[0]-size[0])|(f[1]-size[1])|(f[2]-size[2])|(f[3]-size[3]) < 0 {
			if i+1 == len(p.at) {
				return 0, false
			}
			from = p.at[i+1]
		}
	}
	return from, from <= latest
}

// tidy forgets the instants at which nothing changes.
func (p *profile) tidy() {
	n := 1
	for i := 1; i < len(p.at); i++ {
		if p.free[i] != p.free[n-1] {
			p.at[n], p.free[n] = p.at[i], p.free[i]
			n++
		}
	}
	p.at, p.free = p.at[:n], p.free[:n]
}
