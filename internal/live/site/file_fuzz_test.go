package site

import (
	"testing"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
)

// FuzzFile reads a site file and lays it over a cluster. It opens no driver.
func FuzzFile(f *testing.F) {
	f.Add("version: 1\nall_hosts: {power: [1, 2], boot: 4m, reserved_memory: 1}\novercommit: {cpu: 2}\n" +
		"hosts: [{id: a, cpu: 2, memory: 8, may_sleep: true, wake_command: [wake, '{host}']}]\nrules: [{spare_hosts: 1}, {pin: [x], hosts: [a]}]\n")
	f.Fuzz(func(t *testing.T, text string) {
		s := &Site{text: source.File{Name: "site.yaml", Text: text}}
		err := s.read("")
		if err == nil {
			s.driver = twoHosts{}
			var snapshot *cluster.Snapshot
			if snapshot, err = s.Snapshot(t.Context(), 0); err == nil && (len(snapshot.Hosts) != 2 || len(snapshot.VMs) != 2) {
				t.Errorf("a host or a VM is lost: %+v", snapshot)
			}
		}
		if err != nil && !fault.IsInput(err) {
			t.Fatal(err)
		}
	})
}
