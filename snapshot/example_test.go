package snapshot_test

import (
	"fmt"
	"log"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/snapshot"
)

func ExampleRead() {
	s, warnings, err := snapshot.Read("../examples/cluster.yaml")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(s.Hosts), "hosts,", len(s.VMs), "VMs,", len(warnings), "warnings")
	for _, finding := range cluster.Findings(s) {
		fmt.Println(finding.Kind)
	}
	// Output:
	// 4 hosts, 10 VMs, 0 warnings
	// broken-rule
}
