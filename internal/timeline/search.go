package timeline

import (
	"math"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// over reports whether a + b is above limit in any resource. It takes pointers and
// has one branch because every search spends its time here.
func over(a, b, limit *cluster.Resources) bool {
	return (limit[0]-a[0]-b[0])|(limit[1]-a[1]-b[1])|(limit[2]-a[2]-b[2])|(limit[3]-a[3]-b[3]) < 0
}

// The type fails to compile if Resources outgrows what over and peak spell out.
var nothing cluster.Resources = [4]int64{}

// exceeds reports whether the use is ever above limit. It stops at the first subtree
// that is covered and too high somewhere, or touched and too high throughout.
func (n *node) exceeds(start, finish, end time.Duration, limit cluster.Resources) bool {
	for i := n.index(start); i < len(n.at) && n.at[i] < finish; i++ {
		if n.leaf() {
			if over(&n.use[i], &nothing, &limit) {
				return true
			}
			continue
		}
		k, until := &n.kids[i], n.endOf(i, end)
		if over(&n.use[i], &k.high, &limit) && (start <= n.at[i] && until <= finish ||
			over(&n.use[i], &k.low, &limit) || k.exceeds(start, finish, until, limit.Sub(n.use[i]))) {
			return true
		}
	}
	return false
}

func (n *node) firstOver(start, finish time.Duration, limit cluster.Resources) (time.Duration, bool) {
	for i := n.index(start); i < len(n.at) && max(start, n.at[i]) < finish; i++ {
		if n.leaf() {
			if over(&n.use[i], &nothing, &limit) {
				return max(start, n.at[i]), true
			}
		} else if over(&n.use[i], &n.kids[i].high, &limit) {
			if at, found := n.kids[i].firstOver(start, finish, limit.Sub(n.use[i])); found {
				return at, true
			}
		}
	}
	return 0, false
}

func (n *node) firstWithin(start, finish time.Duration, limit cluster.Resources) (time.Duration, bool) {
	for i := n.index(start); i < len(n.at) && max(start, n.at[i]) < finish; i++ {
		if n.leaf() {
			if !over(&n.use[i], &nothing, &limit) {
				return max(start, n.at[i]), true
			}
		} else if !over(&n.use[i], &n.kids[i].low, &limit) {
			if at, found := n.kids[i].firstWithin(start, finish, limit.Sub(n.use[i])); found {
				return at, true
			}
		}
	}
	return 0, false
}

func (n *node) peak(start, finish, end time.Duration) cluster.Resources {
	peak := cluster.Resources{math.MinInt64, math.MinInt64, math.MinInt64, math.MinInt64}
	for i := n.index(start); i < len(n.at) && n.at[i] < finish; i++ {
		var below cluster.Resources
		switch until := n.endOf(i, end); {
		case n.leaf():
		case start <= n.at[i] && until <= finish:
			below = n.kids[i].high
		default:
			below = n.kids[i].peak(start, finish, until)
		}
		for r := range peak {
			peak[r] = max(peak[r], n.use[i][r]+below[r])
		}
	}
	return peak
}
