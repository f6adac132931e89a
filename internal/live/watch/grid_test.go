package watch

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

// pricedByHost has a price of minus the host's index, less 1.
type pricedByHost struct{ cluster.Grid }

func (pricedByHost) Now() time.Duration { return 0 }

func (pricedByHost) Watts(int) float64 { return 100 }

func (pricedByHost) Rate(of cluster.Tariff, host int, _ time.Duration) (float64, time.Duration) {
	if of == cluster.Price {
		return float64(-1 - host), time.Hour
	}
	return 0, time.Hour
}

func TestEachSiteHasItsLineInTheLog(t *testing.T) {
	var out strings.Builder
	var w watcher
	w.Log = slog.New(slog.NewTextHandler(&out, nil))
	north, south := cluster.Host{Labels: cluster.Labels{"site": "north"}}, cluster.Host{Labels: cluster.Labels{"site": "south"}}
	w.logGrid(pricedByHost{}, []cluster.Host{north, south, north})
	for _, want := range []string{"site=north watts=200 price=-1", "site=south watts=100 price=-2"} {
		if !strings.Contains(out.String(), want) {
			t.Errorf("%s lacks %q", &out, want)
		}
	}
}
