package vsphere_test

import (
	"fmt"

	"github.com/tonnage/tonnage/driver/vsphere"
)

func ExampleNew() {
	_, err := vsphere.New(vsphere.Config{URL: "vsphere://me:secret@vcenter.example.org", Login: "me:secret"})
	fmt.Println(err)
	// Output: a vCenter's address is vsphere://HOST[:PORT], with no user, password or path
}
