package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tonnage/tonnage/admit"
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/source"
	"github.com/tonnage/tonnage/workload"
)

// fleet finds the fewest machines for set a1 of the temporal bin packing instances.
func fleet(b *bench) {
	var instances, proven, machines, bound, worst int
	err := source.Each(b.sharedFile("data/benchmarks/tbpp-instances.tar.gz"), func(file source.File) error {
		if !strings.Contains(file.Name, "/a1/") {
			return nil
		}
		problem, err := binPacking(file.Text)
		if err != nil {
			return fmt.Errorf("%s: %w", file.Name, err)
		}
		found, err := admit.Fewest(b.ctx, problem, admit.Options{})
		instances, machines, bound = instances+1, machines+len(found.Hosts), bound+found.Bound
		worst = max(worst, len(found.Hosts)-found.Bound)
		if len(found.Hosts) == found.Bound {
			proven++
		}
		return err
	})
	b.note("machines, and their lower bound", "%d, %d", machines, bound)
	b.atLeast(fmt.Sprint("instances proven of ", instances), float64(proven), 150)
	b.note("most machines above the bound", "%d", worst)
	b.must(err)
}

// binPacking reads a line of "items capacity 0 0", and then "index start end size" for each item.
func binPacking(text string) (*admit.Problem, error) {
	var items, capacity, unused, start, end, size int64
	in := strings.NewReader(text)
	_, err := fmt.Fscan(in, &items, &capacity, &unused, &unused)
	p := &admit.Problem{Hosts: []cluster.Host{{ID: "machine", Size: cluster.Resources{capacity}}}}
	for i := 0; i < int(items) && err == nil; i++ {
		_, err = fmt.Fscan(in, &unused, &start, &end, &size)
		p.Requests = append(p.Requests, workload.Request{
			ID: strconv.Itoa(i), Start: time.Duration(start), Finish: time.Duration(end), Size: cluster.Resources{size},
		})
	}
	return p, err
}
