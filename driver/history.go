package driver

import (
	"math"
	"slices"

	"github.com/tonnage/tonnage/cluster"
)

// TrimHistory drops the time before any VM's CPU was measured, so that a history is as long as its data.
func TrimHistory(s *cluster.Snapshot) {
	length := 1
	for _, vm := range s.VMs {
		if first := slices.IndexFunc(vm.History.CPU, func(share float32) bool { return !math.IsNaN(float64(share)) }); first >= 0 {
			length = max(length, len(vm.History.CPU)-first)
		}
	}
	for i := range s.VMs {
		h := &s.VMs[i].History
		h.CPU, h.Memory = h.CPU[max(len(h.CPU)-length, 0):], h.Memory[max(len(h.Memory)-length, 0):]
	}
}
