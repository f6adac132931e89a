package trace

import (
	"slices"
	"testing"

	"github.com/tonnage/tonnage/workload"
)

func TestJobsSayHowTheySpan(t *testing.T) {
	const anywhere, table = workload.AnyNodes, "id,submit,runtime,cpu,nodes\na,0,1,8,2\nb,0,1,8,\nc,0,1,8,any\n"
	for _, c := range []struct {
		text string
		span bool
		want []int
	}{
		{table, false, []int{2, 0, anywhere}},
		{table, true, []int{2, anywhere, anywhere}},
		{swfRow, false, []int{anywhere}},
		{"JobID|Submit|Elapsed|NCPUS|NNodes\n1|2026-01-05T10:00:00|01:00|8|4\n2|2026-01-05T10:00:00|01:00|8|\n", false, []int{4, anywhere}},
	} {
		f, _, err := Jobs(savedTable(t, c.text), JobOptions{Span: c.span})
		noError(t, err)
		if !slices.EqualFunc(f.Jobs, c.want, func(j workload.Job, nodes int) bool { return j.Nodes == nodes }) {
			t.Errorf("%q: got %+v", c.text, f.Jobs)
		}
	}
	refused(t, "id,submit,runtime,cpu,nodes\na,0,1,8,0\n", "from 1 to a million", leastTables["jobs"].read)
}
