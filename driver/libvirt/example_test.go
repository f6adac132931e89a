package libvirt_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tonnage/tonnage/driver/libvirt"
)

func ExampleNew() {
	c, err := libvirt.New(libvirt.Config{Hosts: []libvirt.Host{
		{URI: "qemu+ssh://ops@kvm1.example.org/system"},
		{URI: "qemu+ssh://ops@kvm2.example.org/system"},
	}})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	s, err := c.Snapshot(context.Background(), 0)
	if err != nil {
		log.Fatal(err)
	}
	for _, vm := range s.VMs {
		fmt.Println(vm.ID, "runs on", s.Hosts[vm.Host].ID)
	}
}
