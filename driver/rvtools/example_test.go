package rvtools_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tonnage/tonnage/driver/rvtools"
)

func ExampleNew() {
	source := rvtools.New("testdata/example.xlsx")
	defer source.Close()
	s, err := source.Snapshot(context.Background(), 0)
	if err != nil {
		log.Fatal(err)
	}
	for _, vm := range s.VMs {
		fmt.Println(vm.ID, "runs on", s.Hosts[vm.Host].ID)
	}
	// Output:
	// web runs on esx-1
	// db runs on esx-2
}
