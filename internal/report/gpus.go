package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/workload"
)

// gpusColumn ends the header of a table of requests or jobs. It is empty unless one asks for a GPU.
type gpusColumn string

func asksGPU(needs *cluster.Needs) bool { return needs != nil && needs.GPU > 0 }

func gpusColumnFor(requests []workload.Request) gpusColumn {
	return gpusColumnIf(requests, func(r workload.Request) bool { return asksGPU(r.Needs) })
}

func gpusColumnIf[T any](rows []T, has func(T) bool) gpusColumn {
	if slices.ContainsFunc(rows, has) {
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
