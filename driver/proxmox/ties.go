package proxmox

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tonnage/tonnage/cluster"
)

var (
	diskKey   = regexp.MustCompile(`^(rootfs|(ide|sata|scsi|virtio|efidisk|tpmstate|mp)\d+)$`)
	deviceKey = regexp.MustCompile(`^(hostpci|usb|serial|parallel|virtiofs|dev)\d+$`)
)

// ties is what binds a guest to nodes.
type ties struct {
	fixed    string
	storages []string
	barred   []string
	// unchecked says that the token may not ask for the pre-check.
	unchecked bool
}

func (c *Cluster) readTies(ctx context.Context, s *survey) error {
	all := make([]ties, len(s.VMs))
	errs := s.eachGuest(func(vm int) error {
		if s.VMs[vm].Fixed != "" {
			return nil
		}
		var config map[string]any
		if err := c.get(ctx, s.guests[vm].path("config")+"?current=1", &config); err != nil {
			return err
		}
		// Containers have no pre-check before version 9.
		if all[vm] = s.tiesIn(config); all[vm].fixed != "" || s.guests[vm].Type == "lxc" {
			return nil
		}
		return c.precheck(ctx, s.guests[vm], &all[vm])
	})
	s.warnOf(errs, "no move is planned, since the configuration could not be checked,")
	users := map[string][]int{}
	for vm, t := range all {
		if errs[vm] != nil {
			t.fixed = "its configuration could not be checked"
		}
		if s.fix(vm, t.fixed); s.VMs[vm].Fixed != "" {
			continue
		}
		for _, storage := range t.storages {
			users[storage] = append(users[storage], vm)
		}
		s.pin("Proxmox's pre-check", []int{vm}, func(host *cluster.Host) bool { return !slices.Contains(t.barred, host.ID) })
	}
	for _, storage := range slices.Sorted(maps.Keys(users)) {
		s.pin("storage "+storage, users[storage], func(host *cluster.Host) bool {
			return slices.ContainsFunc(s.storages[storage], func(row resource) bool {
				// A node that is off cannot say whether its storage works.
				return row.Node == host.ID && (row.Status == "available" || host.State == cluster.Unknown ||
					slices.ContainsFunc(users[storage], func(vm int) bool { return s.guests[vm].Node == host.ID }))
			})
		})
	}
	if slices.ContainsFunc(all, func(t ties) bool { return t.unchecked }) {
		s.warn("the token lacks VM.Migrate, which Proxmox's pre-check needs: what can move was judged from the guests' configurations")
	}
	if len(s.storages) == 0 {
		s.warn("no storage is listed, so guests with disks stay where they are: the token lacks Datastore.Audit on /storage")
	}
	return ctx.Err()
}

// tiesIn reads a guest's configuration, which a read-only token may see.
func (s *survey) tiesIn(config map[string]any) (t ties) {
	for _, key := range slices.Sorted(maps.Keys(config)) {
		text, _ := config[key].(string)
		source := cmp.Or(option(text, ""), option(text, "file"), option(text, "volume"), option(text, "host"))
		if deviceKey.MatchString(key) && source != "socket" && source != "spice" {
			return ties{fixed: "it uses a local device (" + key + ")"}
		}
		if !diskKey.MatchString(key) || source == "none" || option(text, "shared") == "1" {
			continue
		}
		storage, _, _ := strings.Cut(source, ":")
		switch rows := s.storages[storage]; {
		case len(rows) == 0 && storage != source && !strings.HasPrefix(source, "/"):
			return ties{fixed: "the token cannot see its storage " + storage}
		case len(rows) == 0 || rows[0].Shared == 0:
			return ties{fixed: "it has a local disk (" + source + ")"}
		case !slices.Contains(t.storages, storage):
			t.storages = append(t.storages, storage)
		}
	}
	return t
}

func (c *Cluster) precheck(ctx context.Context, guest resource, t *ties) error {
	// allowed_nodes is of no use: version 8 leaves it out for a VM that runs. Nodes
	// that HA rules bar just now are left to those rules.
	var check struct {
		Disks     []struct{ VolID string }  `json:"local_disks"`
		Resources []string                  `json:"local_resources"`
		Reasons   map[string]map[string]any `json:"not_allowed_nodes"`
	}
	err := c.get(ctx, guest.path("migrate"), &check)
	switch {
	case refused(err, http.StatusForbidden):
		t.unchecked = true
		return nil
	case len(check.Disks) > 0:
		t.fixed = "it has a local disk (" + check.Disks[0].VolID + ")"
	case len(check.Resources) > 0:
		t.fixed = "it uses a local device (" + check.Resources[0] + ")"
	}
	// A node that is allowed may be listed with no reason, and new versions add reasons.
	for node, reasons := range check.Reasons {
		maps.DeleteFunc(reasons, func(reason string, detail any) bool {
			list, isList := detail.([]any)
			return reason == "blocking-ha-resources" || isList && len(list) == 0
		})
		if node != guest.Node && len(reasons) > 0 {
			t.barred = append(t.barred, node)
		}
	}
	return err
}
