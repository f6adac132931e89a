package slurm

import "testing"

func TestLimits(t *testing.T) {
	got, err := parseLimits("MaxArraySize            = 1001\nMaxJobCount             = 10000\nSchedulerParameters     = defer,max_array_tasks=50\n")
	if err != nil || got != (Limits{50, 10000}) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := parseLimits("MaxArraySize = 0\n"); err == nil {
		t.Error("a cluster without arrays was accepted")
	}
}

func TestOptions(t *testing.T) {
	for option, ok := range map[string]bool{
		"--time=30": true, "-pshort": true, "--comment=two words": true, "--account=a": true,
		"script.sh": false, "--time 30": false, "--array=1-2": false, "-Jname": false, "--wait": false,
	} {
		if err := CheckOptions([]string{option}); (err == nil) != ok {
			t.Errorf("%s: %v", option, err)
		}
	}
}
