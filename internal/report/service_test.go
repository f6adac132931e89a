package report

import (
	"strings"
	"testing"

	"github.com/tonnage/tonnage/sim"
)

func TestDoingLessNeverWins(t *testing.T) {
	none := Run{"none", sim.Result{Duration: 60, EnergyKWh: 10, VMsPlaced: 4}}
	for _, c := range []struct {
		other sim.Result
		fair  bool
		tells string
	}{
		{sim.Result{VMsPlaced: 4, UnservedShare: 0.005}, true, "leaves 0.50% of the CPU work unserved"},
		{sim.Result{VMsPlaced: 4, UnservedShare: 0.3}, false, "leaves 30.0% of the CPU work unserved"},
		{sim.Result{VMsPlaced: 3, VMsRejected: 1}, false, "leaves 1 of 4 VMs rejected"},
		{sim.Result{ReservationsServed: 1, ReservationsRefused: 2}, false, "leaves 2 of 3 reservations refused"},
		{sim.Result{JobsFinished: 1, JobsDropped: 1}, false, "leaves 1 of 2 jobs dropped"},
	} {
		c.other.Duration, c.other.EnergyKWh = 60, 5
		runs := []Run{none, {"mine", c.other}}
		compared, replayed := Comparison{Runs: runs}.Table(), NewReplay(runs, 1, nil).Table()
		if strings.HasPrefix(compared.Title, "mine uses the least energy") != c.fair || strings.HasPrefix(compared.Title, "none") == c.fair {
			t.Errorf("got %s", compared.Title)
		}
		for _, table := range []Table{compared, replayed} {
			if !strings.Contains(table.Title, c.tells) || strings.Contains(strings.Join(table.Notes, ""), "no fair one") == c.fair {
				t.Errorf("got %s %q, want %s", table.Title, table.Notes, c.tells)
			}
		}
	}
}
