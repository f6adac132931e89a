package rvtools

import (
	"errors"
	"slices"

	"github.com/tonnage/tonnage/internal/input/table"
)

// internalNames has the names that differ by more than spacing when RVTools is told to export its
// own (-DBColumnNames). In a header they follow the sheet's name, as in vHostCpuMhz.
var internalNames = map[string][]string{
	"Host": {"HostName"}, "VM ID": {"ObjectID"}, "VI SDK Server": {"SDKServer"},
	"Speed": {"CpuMhz"}, "# Cores": {"NumCpuCores"}, "# Memory": {"MemorySize"},
	"CPU usage %": {"OverallCpuUsage"}, "Memory usage %": {"OverallMemoryUsage"},
	"VMotion support": {"VmotionSupported"}, "Current EVC": {"CurrentEVCModeKey"}, "Max EVC": {"MaxEVCModeKey"},
	"Overall": {"OverallCpuUsage"}, "Consumed": {"HostMemoryUsage"},
	"Cluster rule(s)": {"ClusterRule"}, "Cluster rule name(s)": {"ClusterRuleName"},
}

// sheet opens a sheet under any of the names that RVTools has given it and its columns.
func (in *inventory) sheet(name string, columns ...table.Column) (*table.Reader, error) {
	for i := range columns {
		c := &columns[i]
		spellings := slices.Concat([]string{c.Name}, c.Aliases, internalNames[c.Name])
		if name == "vHost" && c.Name == "Host" {
			spellings = append(spellings, "Name")
		}
		for _, spelling := range spellings {
			c.Aliases = append(c.Aliases, name+spelling)
		}
	}
	r, err := in.book.Sheet(name, columns...)
	for _, prefix := range []string{"tab", "RVTools_tab"} {
		if !errors.Is(err, table.ErrNoSheet) {
			break
		}
		if other, errOther := in.book.Sheet(prefix+name, columns...); !errors.Is(errOther, table.ErrNoSheet) {
			r, err = other, errOther
		}
	}
	return r, err
}
