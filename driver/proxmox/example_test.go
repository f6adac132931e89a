package proxmox_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/tonnage/tonnage/driver/proxmox"
)

func ExampleNew() {
	c, err := proxmox.New(proxmox.Config{URL: "https://pve.example.org:8006", Token: os.Getenv("TONNAGE_PROXMOX_TOKEN"), CAFile: "pve-root-ca.pem"})
	if err != nil {
		log.Fatal(err)
	}
	defer c.Close()
	s, err := c.Snapshot(context.Background(), 7*24*time.Hour)
	if err != nil {
		log.Fatal(err)
	}
	for _, vm := range s.VMs {
		fmt.Println(vm.ID, "runs on", s.Hosts[vm.Host].ID)
	}
}
