package libvirt

import (
	"context"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/driver"
)

func init() {
	driver.Register(driver.Driver{
		Name: "libvirt", Schemes: []string{"qemu"},
		Form: "qemu+ssh://HOST/system,...", Summary: "libvirt URIs, with commas between",
		Can: []driver.Capability{driver.Migrate}, Exporter: "libvirt", Open: openSource,
	})
}

func openSource(_ context.Context, o driver.Options) (driver.Source, string, error) {
	config, _ := o.Config.(Config)
	if config.Moves = o.Moves; o.Address != "" {
		config.Hosts = nil
		for uri := range strings.SplitSeq(o.Address, ",") {
			config.Hosts = append(config.Hosts, Host{URI: uri})
		}
	}
	c, err := New(config)
	if err != nil {
		return nil, "", err
	}
	var machines []string
	for _, d := range c.daemons {
		machines = append(machines, strings.ToLower(d.uri.Host)+d.uri.Query().Get("socket"))
	}
	slices.Sort(machines)
	return c, strings.Join(machines, ","), nil
}
