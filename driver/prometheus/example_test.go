package prometheus_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/tonnage/tonnage/driver/prometheus"
	"github.com/tonnage/tonnage/snapshot"
)

// A week of history, at a sample every five minutes, is added to a stored snapshot.
func ExampleServer_Fill() {
	s, _, err := snapshot.Read("snapshot.json")
	if err != nil {
		log.Fatal(err)
	}
	server, err := prometheus.New(prometheus.Config{URL: "https://prometheus.example.org"})
	if err != nil {
		log.Fatal(err)
	}
	if err := server.Fill(context.Background(), s, 7*24*time.Hour, 5*time.Minute); err != nil {
		log.Fatal(err)
	}
	for _, vm := range s.VMs {
		fmt.Println(vm.ID, "has", len(vm.History.CPU), "samples")
	}
}
