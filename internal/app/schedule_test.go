package app

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/schedule"
)

func TestALogNeedsThePoolThatItRanOn(t *testing.T) {
	const job = "|2026-01-05T10:00:00|10:00|cpu=4,gres/gpu=100\n"
	in := Jobs{Path: filepath.Join(t.TempDir(), "jobs.txt"), Goal: schedule.Slowdown}
	must(t, os.WriteFile(in.Path, []byte("JobID|Submit|Elapsed|AllocTRES\n1"+job+"2"+job), 0o600))
	cores := cluster.Resources{cluster.CPU: 8 * cluster.Core}
	for pool, want := range map[Pool]string{{}: "give --capacity", {Size: cores}: "used GPUs"} {
		in.Capacity = pool
		if _, _, err := in.read(quiet{}); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%v: got %v, want %q", pool, err, want)
		}
	}
	for gpus, want := range map[int64]float64{150: 300, 200: 0} {
		in.Capacity = Pool{cores, gpus * cluster.Whole}
		problem, _, err := in.read(quiet{})
		must(t, err)
		policy, err := schedule.New("fifo", 1)
		must(t, err)
		result, err := schedule.Run(t.Context(), problem, policy)
		if must(t, err); result.MeanWait != want {
			t.Errorf("with %d GPUs, got %+v", gpus, result)
		}
	}
}
