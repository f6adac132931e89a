package cli

import (
	"math"
	"slices"
	"testing"

	"github.com/tonnage/tonnage/cluster"
)

func FuzzFlags(f *testing.F) {
	for _, text := range []string{"5..20", "cpu=4,memory=1GiB", "cpu=0.04,storage=1", "2000:1024"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if s := new(sizeRange); s.Set(text) == nil && (s.from < 1 || s.to < s.from || s.to > maxMachines) {
			t.Errorf("accepted the range %+v", *s)
		}
		if c := new(capacityFlag); c.Set(text) == nil && (c.Size[cluster.CPU] <= 0 || slices.Min(c.Size[:]) < 0 || c.GPUs < 0) {
			t.Errorf("accepted the capacity %v", *c)
		}
		if w := new(windowFlag); w.Set(text) == nil && (w.First < 0 || w.Count < 1) {
			t.Errorf("accepted the window %+v", *w)
		}
		if prices := (pricesFlag{}); prices.Set(text) == nil {
			for name, price := range prices {
				if math.IsNaN(price) || math.IsInf(price, 0) {
					t.Errorf("accepted the price %s=%v", name, price)
				}
			}
		}
	})
}
