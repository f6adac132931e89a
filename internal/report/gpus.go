package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/workload"
)

// gpusColumn ends the header of a table of requests. It is empty unless one asks for a GPU.
type gpusColumn string

func gpusColumnFor(requests []workload.Request) gpusColumn {
	if slices.ContainsFunc(requests, func(r workload.Request) bool { return r.Needs != nil && r.Needs.GPU > 0 }) {
		return ",gpus"
	}
	return ""
}

// endRow writes the indices of some devices, with spaces between them.
func (c gpusColumn) endRow(r row, held cluster.Devices) {
	if c != "" {
		r.Text(strings.Trim(fmt.Sprint(held.Indices()), "[]"))
	}
	r.EndRow()
}
