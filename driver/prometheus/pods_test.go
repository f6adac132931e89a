package prometheus

import (
	"testing"
	"time"

	"github.com/tonnage/tonnage/internal/testkit/prometheustest"
)

func TestPodsAreTheSumOfTheirContainers(t *testing.T) {
	var series []prometheustest.Series
	for _, container := range []string{"app", "sidecar", "POD", ""} {
		labels := `{namespace="shop",pod="web-1",container="` + container + `"}`
		series = append(series,
			prometheustest.Series{Name: "container_cpu_usage_seconds_total" + labels, End: end, Step: time.Minute, Values: prometheustest.Counter(time.Minute, flat(1, 30))},
			prometheustest.Series{Name: "container_memory_working_set_bytes" + labels, End: end, Step: time.Minute, Values: flat(gib, 30)})
	}
	s := fleet("shop/web-1")
	if err := fill(t, Config{URL: prometheustest.Start(t, series...), Exporter: "kubernetes"}, s, 2*step, step); err != nil {
		t.Fatal(err)
	}
	wantShares(t, s.VMs[0].History.CPU, 0.5, 0.5)
	wantShares(t, s.VMs[0].History.Memory, 0.25, 0.25)
}
