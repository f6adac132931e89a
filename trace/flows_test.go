package trace

import (
	"testing"

	"github.com/tonnage/tonnage/internal/fault"
)

func FuzzFlows(f *testing.F) {
	f.Add("id,start,from,to,bytes\nf,2.5,a,b,1e9\ng,1m,b,a,2MiB\n")
	f.Add("flow_id;time;src;dst;size\nf;2024-03-04 10:00;a;b;1,5GB\n")
	f.Fuzz(func(t *testing.T, text string) {
		known := func(end string) bool { return len(end) == 1 }
		flows, _, err := Flows(savedTable(t, text), known)
		if err != nil {
			if !fault.IsInput(err) {
				t.Fatal(err)
			}
			return
		}
		for _, flow := range flows.Items {
			if flow.ID == "" || flow.Start < 0 || !(flow.Bytes >= 0) || !known(flow.From) || !known(flow.To) {
				t.Fatalf("accepted %+v", flow)
			}
		}
	})
}
