package driver_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
)

// inventory is a source of your own, such as a list kept in a database.
type inventory struct{ hosts []string }

func (inv inventory) Snapshot(context.Context, time.Duration) (*cluster.Snapshot, error) {
	s := &cluster.Snapshot{Time: time.Duration(time.Now().UnixNano())}
	for _, id := range inv.hosts {
		size := cluster.Resources{cluster.CPU: 32 * cluster.Core, cluster.Memory: 256 * cluster.GiB}
		s.Hosts = append(s.Hosts, cluster.Host{ID: id, Size: size, KeepOn: true})
	}
	return s, s.Validate()
}

func (inventory) Close() error { return nil }

func ExampleSource() {
	var source driver.Source = inventory{hosts: []string{"a", "b"}}
	defer source.Close()
	s, err := source.Snapshot(context.Background(), 0)
	if err != nil {
		log.Fatal(err)
	}
	_, movable := source.(driver.Cluster)
	fmt.Println(len(s.Hosts), "hosts; can move VMs:", movable)
	// Output: 2 hosts; can move VMs: false
}
