package trace

import (
	"reflect"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/cluster"
)

func TestHostColumnsOfTheModel(t *testing.T) {
	hosts, warnings, err := Hosts(savedTable(t, "id,cpu,memory,resources.nvidia.com/mig,GPUs,gpu_model,Labels.Rack,labels.zone,maintenance\n"+
		"a,8,8,2.5,4,Tesla T4,r1,,yes\nb,8,8,,,,,,\n"))
	noError(t, err)
	size := cluster.Resources{8 * cluster.Core, 8 * cluster.GiB}
	want := []cluster.Host{
		{ID: "a", Size: size, Named: cluster.Amounts{{Name: "nvidia.com/mig", Amount: 2_500_000}}, GPUs: 4, GPUModel: "Tesla T4", Labels: cluster.Labels{"Rack": "r1"}, Maintenance: true},
		{ID: "b", Size: size},
	}
	if !reflect.DeepEqual(hosts, want) || len(warnings) > 0 {
		t.Errorf("got %+v, with warnings %q", hosts, warnings)
	}
}

func TestRequestsAndJobsReadNeedsAlike(t *testing.T) {
	const columns, cells = ",cpu,resources.licence,gpu,gpu_models,where.rack", ",1,2,0.5,Tesla T4 | A10,r1"
	want := &cluster.Needs{Named: cluster.Amounts{{Name: "licence", Amount: 2 * cluster.Whole}}, GPU: cluster.Whole / 2, GPUModels: []string{"Tesla T4", "A10"}, Where: cluster.Labels{"rack": "r1"}}
	requests := mustRequests(t, savedTable(t, "id,start,finish"+columns+",labels.app\na,0,1"+cells+",db\nb,0,1,1,0,0,,,\n"), RequestOptions{}).Requests
	jobs, warnings, err := Jobs(savedTable(t, "id,submit,runtime"+columns+"\na,0,1"+cells+"\nb,0,1,1,0,0,,\n"), JobOptions{})
	noError(t, err)
	if !reflect.DeepEqual(requests[0].Needs, want) || !reflect.DeepEqual(jobs.Jobs[0].Needs, want) || requests[0].Labels["app"] != "db" || len(warnings) > 0 {
		t.Errorf("got %+v and %+v, with warnings %q", requests[0], jobs.Jobs[0], warnings)
	}
	if requests[1].Needs != nil || jobs.Jobs[1].Needs != nil {
		t.Error("a row that asks nothing has needs")
	}
}

func TestBadCellsOfTheModel(t *testing.T) {
	hosts := func(column, cell string) (any, error) {
		return first(Hosts(savedTable(t, "id,cpu,memory,"+column+"\na,1,1,"+cell+"\n")))
	}
	requests := func(column, cell string) (any, error) {
		return first(Requests(savedTable(t, "id,start,finish,cpu,"+column+"\na,0,1,1,"+cell+"\n"), RequestOptions{}))
	}
	tasks := func(column, cell string) (any, error) {
		return first(Tasks(savedTable(t, "id,submit,length,"+column+"\na,0,1,"+cell+"\n")))
	}
	for _, c := range []struct {
		read               func(column, cell string) (any, error)
		column, cell, want string
	}{
		{hosts, "gpus", "65", `in.csv:2: column "gpus": "65" is not from 0 to 64`},
		{hosts, "gpu_model", "T4", `in.csv:2: column "gpu_model": the host has a GPU model, but no gpus`},
		{hosts, "maintenance", "soon", `in.csv:2: column "maintenance": "soon" is neither yes nor no`},
		{hosts, "resources.cpu", "1", `in.csv:2: column "resources.cpu": cpu has a key of its own`},
		{hosts, "labels.a,labels.a", "1,2", `in.csv:1: columns "labels.a" and "labels.a" both give labels.a`},
		{requests, "resources.x", "-1", `in.csv:2: column "resources.x": "-1" is negative`},
		{requests, "resources.x", "2 cores", `in.csv:2: column "resources.x": "2 cores" is not a number`},
		{requests, "gpu", "1.5", `in.csv:2: column "gpu": gpu must be a share of one device`},
		{requests, "gpu", "1e-9", `in.csv:2: column "gpu": "1e-9" is less than a millionth`},
		{requests, "gpu_models", "T4", `in.csv:2: column "gpu_models": it names GPU models, but asks for no gpu`},
		{tasks, "gpu", "1", `in.csv:1: column "gpu": a task runs inside a VM`},
		{tasks, "where.rack", "r1", `in.csv:1: column "where.rack": a task runs inside a VM`},
	} {
		if _, err := c.read(c.column, c.cell); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s=%s: got %v, want %s", c.column, c.cell, err, c.want)
		}
	}
}
