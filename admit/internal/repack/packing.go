package repack

import (
	"math/bits"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/units"
	"github.com/tonnage/tonnage/workload"
)

// packing squeezes the resources that requests use into fields of one word, so
// that a fit test is one subtraction. The top bit of each field is a guard, which
// is set as long as the field is not below zero.
//
// Where amounts need more bits than a field has, they are rounded down. What truly
// fits then still does, and the rare false fit is caught by the checker.
type packing struct {
	fields []field
	guards uint64
	exact  bool
}

type field struct {
	resource   cluster.Resource
	unit, most int64
	shift      int
}

func newPacking(hosts []cluster.Host, requests []workload.Request) packing {
	p := packing{exact: true}
	for r := range cluster.Resource(len(cluster.Resources{})) {
		var largest, total int64
		for i := range hosts {
			largest = max(largest, hosts[i].Capacity()[r])
		}
		f := field{resource: r}
		for i := range requests {
			if size := requests[i].Size[r]; size <= largest {
				f.unit, total = units.GCD(f.unit, size), min(total+size, largest)
			}
		}
		// Room beyond what all requests take together is never needed.
		if f.most = total; total > 0 {
			p.fields = append(p.fields, f)
		}
	}
	for i := range p.fields {
		f, width := &p.fields[i], 64/len(p.fields)
		if excess := bits.Len64(uint64(f.most/f.unit)) - (width - 2); excess > 0 {
			f.unit, p.exact = f.unit<<excess, false
		}
		f.shift = i * width
		p.guards |= 1 << (f.shift + width - 1)
	}
	return p
}

func (p *packing) pack(amount cluster.Resources) (word uint64) {
	for _, f := range p.fields {
		word |= uint64(min(amount[f.resource], f.most)/f.unit) << f.shift
	}
	return word
}
