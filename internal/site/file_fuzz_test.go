package site

import (
	"testing"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/source"
)

// FuzzFile reads a site file and lays it over a cluster. It opens no driver.
func FuzzFile(f *testing.F) {
	f.Add("version: 1\nall_hosts: {power: [1, 2], boot: 4m, reserved_memory: 1}\novercommit: {cpu: 2}\n" +
		"hosts: [{id: h, may_sleep: true, wake_command: [wake, '{host}']}]\nrules: [{spare_hosts: 1}, {pin: [v], hosts: [h]}]\n")
	f.Fuzz(func(t *testing.T, text string) {
		s := &Site{text: source.File{Name: "site.yaml", Text: text}}
		err := s.read("")
		if err == nil {
			size := cluster.Resources{cluster.Core, 4 * cluster.GiB}
			err = s.layOver(&cluster.Snapshot{Hosts: []cluster.Host{{ID: "h", Size: size}}, VMs: []cluster.VM{{ID: "v", Size: size}}})
		}
		if err != nil && !fault.IsInput(err) {
			t.Fatal(err)
		}
	})
}
