package watch

import (
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

func TestHistoryStaysValidWhenVMsWithGPUsAreNoLongerSeen(t *testing.T) {
	size := cluster.Resources{cluster.CPU: cluster.Core, cluster.Memory: cluster.GiB}
	past := &cluster.Snapshot{Time: time.Hour, Hosts: []cluster.Host{{ID: "a", Size: size, GPUs: 1}, {ID: "b", Size: size, GPUs: 1}}}
	for host, id := range []string{"stops", "hidden"} {
		past.VMs = append(past.VMs, cluster.VM{ID: id, Host: host, Size: size, Needs: &cluster.Needs{GPU: cluster.Whole}, GPUs: 1, History: cluster.History{CPU: []float32{0.5}}})
	}
	now := &cluster.Snapshot{Time: time.Hour + leastStep, Hosts: []cluster.Host{past.Hosts[0], {ID: "b", State: cluster.Unknown}}}
	if kept := merge(now, past, leastStep); len(kept.VMs) != 2 || kept.Validate() != nil {
		t.Errorf("%+v: %v", kept.VMs, kept.Validate())
	}
}
