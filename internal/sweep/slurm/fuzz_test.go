package slurm

import "testing"

func FuzzLimits(f *testing.F) {
	f.Add("MaxArraySize = 1001\nMaxJobCount = 10000\nSchedulerParameters = max_array_tasks=50\n")
	f.Fuzz(func(t *testing.T, config string) {
		if limits, err := parseLimits(config); err == nil && (limits.ArraySize < 1 || limits.Jobs < 0) {
			t.Errorf("accepted %+v", limits)
		}
	})
}
