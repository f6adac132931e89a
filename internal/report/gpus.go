package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/report/page"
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

// gpuSummary is the JSON of a fleet's GPUs, and is empty without any.
type gpuSummary struct {
	Share *float64        `json:"gpu_allocated,omitempty"`
	Use   *cluster.GPUUse `json:"gpu_use,omitempty"`
}

func summariseGPUs(use *cluster.GPUUse) gpuSummary {
	if use == nil {
		return gpuSummary{}
	}
	return gpuSummary{new(use.Allocated / use.Devices), use}
}

// strandings returns the causes, the largest first.
func strandings(use *cluster.GPUUse) []string {
	return slices.SortedFunc(maps.Keys(use.Stranded), func(a, b string) int { return cmp.Or(cmp.Compare(use.Stranded[b], use.Stranded[a]), cmp.Compare(a, b)) })
}

func stranded(use *cluster.GPUUse) (sum float64) {
	for _, cause := range strandings(use) {
		sum += use.Stranded[cause]
	}
	return sum
}

func strandedBy(cause string) string {
	words := map[string]string{
		"slivers": "in slivers too small to use", "too few": "too few on their host", "model": "of the wrong model",
		"labels": "on hosts with the wrong labels", "out of service": "on hosts out of service",
	}
	return cmp.Or(words[cause], "for want of "+cause)
}

// noteGPUs says what became of the GPUs, if there are any.
func (t *Table) noteGPUs(when string, use *cluster.GPUUse) {
	if use == nil {
		return
	}
	note := fmt.Sprintf("%s, of %s, %s are allocated, %s idle and %s stranded", when, NumberOf(int(use.Devices), "GPU"), Figure(use.Allocated), Figure(use.Idle), Figure(stranded(use)))
	for i, cause := range strandings(use) {
		note += map[bool]string{true: ": ", false: ", "}[i == 0] + Figure(use.Stranded[cause]) + " " + strandedBy(cause)
	}
	t.Notes = append(t.Notes, note+".")
}

func gpuBars(title string, use *cluster.GPUUse) []page.Chart {
	if use == nil {
		return nil
	}
	return []page.Chart{barsOf(title, "Devices", append([]string{""}, strandings(use)...), func(cause string) (string, float64) {
		if cause == "" {
			return "idle", use.Idle
		}
		return strandedBy(cause), use.Stranded[cause]
	})}
}
