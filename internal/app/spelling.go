package app

import (
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/workload"
)

func needsOfRequest(r *workload.Request) *cluster.Needs { return r.Needs }

func needsOfJob(j *workload.Job) *cluster.Needs { return j.Needs }

// readHostsFor refuses a resource or a label that the hosts have only in another letter case than
// the work, as all that ask for it would be turned away.
func readHostsFor[T any](path string, work []T, needs func(*T) *cluster.Needs, front Front) ([]cluster.Host, error) {
	hosts, err := readHosts(path, front)
	have, folded := map[string]bool{}, map[string]string{}
	note := func(name string) { have[name], folded[strings.ToLower(name)] = true, name }
	for i := range hosts {
		eachName(hosts[i].Named, hosts[i].Labels, note)
	}
	check := func(name string) {
		if like := folded[strings.ToLower(name)]; like != "" && !have[name] {
			err = fault.Inputf("%s has the %.80s, but the work asks for the %.80s: spell them alike", path, like, name)
		}
	}
	for i := 0; i < len(work) && len(have) > 0 && err == nil; i++ {
		if n := needs(&work[i]); n != nil {
			eachName(n.Named, n.Where, check)
		}
	}
	return hosts, err
}

func eachName(named cluster.Amounts, labels cluster.Labels, visit func(string)) {
	for _, amount := range named {
		visit("resource " + amount.Name)
	}
	for label := range labels {
		visit("label " + label)
	}
}
