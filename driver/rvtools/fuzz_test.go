package rvtools_test

import (
	"strings"
	"testing"

	"github.com/tonnage/tonnage/internal/fault"
)

func FuzzRows(f *testing.F) {
	f.Add("e|dc|prod|False|2000|2|32|262144", "new|poweredOn|False|4|8192|dc|prod|e|vm-7", "new|3000|vm-7", "new|1024|9|e")
	f.Fuzz(func(t *testing.T, host, vm, cpu, memory string) {
		if len(host)+len(vm)+len(cpu)+len(memory) > 2000 {
			t.Skip("too long for a sheet's row")
		}
		sheets := tidy()
		for name, row := range map[string]string{"vHost": host, "vInfo": vm, "vCPU": cpu, "vMemory": memory} {
			sheets[name] += "\n" + strings.ToValidUTF8(row, "?")
		}
		s, err := read(t, sheets)
		if fault.IsInput(err) {
			return
		}
		must(t, err)
		must(t, s.Validate())
	})
}
