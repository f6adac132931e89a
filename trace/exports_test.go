package trace

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
)

const (
	grafanaWide = "\"Time\",\"db\",\"web (prod)\"\r\n2026-03-01 10:00:00,,10%\r\n2026-03-01 10:01:00,50%,20%"
	maternaHead = `"Timestamp";"CPU cores";"CPU capacity provisioned [MHZ]";"CPU usage [MHZ]";"CPU usage [%]";` +
		`"Memory capacity provisioned [KB]";"Memory usage [KB]";"Memory usage [%]"` + "\n"
	maternaRows = `"30.11.2015 23:55:00";"4";"0";"1200";"12,5";"4194304";"1048576";"25"` + "\n" +
		`"01.12.2015 00:00:00";"4";"0";"4800";"50";"4194304";"2097152";"50"` + "\n"
)

func TestGrafanaExportsReadLikeALongTable(t *testing.T) {
	want, err := usageOf(t, "time,vm,cpu\n0,web (prod),10%\n60,web (prod),20%\n60,db,50%\n")
	noError(t, err)
	for _, text := range []string{
		grafanaWide,
		"\ufeffsep=,\r\n" + grafanaWide,
		"Time;db (%);web (prod) [%]\n1772359200000;null;10\n1772359260000;50;20\n",
		"Series;Time;Value\nweb (prod);2026-03-01T10:00:00Z;10%\nweb (prod);2026-03-01T10:01:00Z;20%\ndb;2026-03-01T10:01:00Z;50%\n",
	} {
		if got, err := usageOf(t, text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %+v, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		"time,server,cpu\n0,a,1":       `no column "vm"`,
		"time,a,Total\n0,1,1":          "looks like a total",
		"time,a,a\n0,1,1":              "both give",
		"time,a,b\n0,1,":               `"b" has no samples`,
		"time,a cpu,a memory\n0,1%,1%": "looks like memory",
		"time,a,b\n46052,1,1":          "day numbers",
	} {
		refused(t, text, want, leastTables["usage"].read)
	}
}

func TestMaternaShowsItsSpeedByItsUse(t *testing.T) {
	idle := `"01.12.2015 00:00:00";"2";"0";"0";"0";"4194304";"0";"0"`
	series, err := usageOf(t, maternaHead+maternaRows, maternaHead+idle)
	noError(t, err)
	busy := series[0]
	if busy.Speed != 2400 || busy.Size != (cluster.Resources{4 * cluster.Core, 4 * cluster.GiB}) || busy.End != 10*time.Minute ||
		!slices.Equal(busy.CPU.Values, []float64{0.125, 0.5}) || !slices.Equal(busy.Memory.Values, []float64{0.25, 0.5}) {
		t.Errorf("got %+v", busy)
	}
	if series[1].Speed != 2400 || series[1].Times[0] != 5*time.Minute {
		t.Errorf("the idle VM is %+v", series[1])
	}
}

func TestAzureBucketsOf2019(t *testing.T) {
	hash := strings.Repeat("a+/", 8)
	row := hash + "," + hash + "," + hash + ",0,600,9.5,1.25,8,Unknown,>24,>64\n"
	for _, text := range []string{
		row, "sep=;\r\n" + strings.ReplaceAll(row, ",", " ; "), `"` + strings.ReplaceAll(strings.TrimSpace(row), ",", `","`) + `"`,
		"vmid,subscriptionid,deploymentid,vmcreated,vmdeleted,maxcpu,avgcpu,p95maxcpu,vmcategory,vmcorecountbucket,vmmemorybucket\n" + row,
	} {
		if r := mustRequests(t, savedTable(t, text), RequestOptions{}).Requests[0]; r.Size != (cluster.Resources{30 * cluster.Core, 70 * cluster.GiB}) || r.Finish != 10*time.Minute {
			t.Errorf("%q gave %+v", text, r)
		}
	}
	refused(t, strings.Replace(row, ">24", ">12", 1), `:1: column "vm core count"`, leastTables["requests"].read)
}
