package proxmox

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// number is a value that Perl may send as a number, a string or a boolean.
type number float64

func (n *number) UnmarshalJSON(data []byte) error {
	switch text := strings.Trim(string(data), `"`); text {
	case "true":
		*n = 1
	case "false", "null", "":
		*n = 0
	default:
		value, err := strconv.ParseFloat(text, 64)
		if err != nil || !(math.Abs(value) <= 1<<60) {
			return fmt.Errorf("%.40s is not a number in range", data)
		}
		*n = number(value)
	}
	return nil
}

// resource is a row of /cluster/resources. Only ID and Type are sure to be there.
type resource struct {
	ID, Type, Node, Name, Status, Tags, Lock, HAState, Storage, PluginType string
	Template, Shared, MaxCPU, MaxMem, MemHost, Uptime, Disk, MaxDisk       number
	CPU, Mem                                                               *number
}

func (r *resource) vmid() string { return strings.TrimPrefix(r.ID, r.Type+"/") }

// service is the guest's name in the HA manager.
func (r *resource) service() string {
	if r.Type == "lxc" {
		return "ct:" + r.vmid()
	}
	return "vm:" + r.vmid()
}

func (r *resource) path(leaf string) string { return nodePath(r.Node, r.Type, r.vmid(), leaf) }

// active is true of a guest that is paused or unknown too: it may hold memory.
func (r *resource) active() bool {
	knownStopped := r.Status == "unknown" && r.HAState == "stopped"
	return r.Template == 0 && r.Status != "stopped" && !knownStopped
}

// rests is true of a guest, not a template, that is known to be stopped.
func (r *resource) rests() bool { return r.Template == 0 && r.Status == "stopped" }

// booted is true of a node whose services may still be starting.
func (r *resource) booted() bool {
	return r.Uptime > 0 && r.Uptime < number((10*time.Minute).Seconds())
}

type inventory struct {
	nodes, guests []resource
	storages      map[string][]resource
}

// inventory may be as old as age, during a run.
func (c *Cluster) inventory(ctx context.Context, age time.Duration) (*inventory, error) {
	const path = "/cluster/resources"
	var rows []resource
	if err := c.getAged(ctx, path, path, age, &rows); err != nil {
		return nil, err
	}
	in := &inventory{storages: map[string][]resource{}}
	for _, row := range rows {
		switch row.Type {
		case "node":
			in.nodes = append(in.nodes, row)
		case "qemu", "lxc":
			in.guests = append(in.guests, row)
		case "storage":
			in.storages[row.Storage] = append(in.storages[row.Storage], row)
		}
	}
	slices.SortFunc(in.nodes, func(a, b resource) int { return cmp.Compare(a.Node, b.Node) })
	slices.SortFunc(in.guests, func(a, b resource) int {
		return cmp.Or(len(a.vmid())-len(b.vmid()), cmp.Compare(a.vmid(), b.vmid()))
	})
	return in, nil
}

// rights holds the token's privileges by path. A value of 1 means that it propagates.
type rights map[string]map[string]number

func (r rights) has(path, privilege string) bool {
	_, ok := r[path][privilege]
	return ok
}

// onNode reports whether a privilege holds for a node, by the nearest path that is listed.
func (r rights) onNode(node, privilege string) bool {
	if path := "/nodes/" + node; r[path] != nil {
		return r.has(path, privilege)
	}
	if r["/nodes"] != nil {
		return r["/nodes"][privilege] != 0
	}
	return r["/"][privilege] != 0
}

// blindSpot says why guests may be missing from the inventory, which the API
// never admits, or is empty.
func (c *Cluster) blindSpot(ctx context.Context) (string, error) {
	var granted rights
	if err := c.getKept(ctx, "/access/permissions", &granted); err != nil {
		return "", err
	}
	if granted["/vms"]["VM.Audit"] == 0 {
		return "the token lacks VM.Audit on all of /vms", nil
	}
	// A path on which the token has no right at all shows only in the access list.
	var entries []struct{ Path string }
	err := c.getKept(ctx, "/access/acl", &entries)
	if !granted.has("/access", "Sys.Audit") || refused(err, http.StatusForbidden) {
		return "the token lacks Sys.Audit on /access, which shows whether single guests are denied to it", nil
	}
	for _, entry := range entries {
		if (strings.HasPrefix(entry.Path, "/vms/") || strings.HasPrefix(entry.Path, "/pool/")) && !granted.has(entry.Path, "VM.Audit") {
			return "the token lacks VM.Audit on " + entry.Path, nil
		}
	}
	return "", err
}

// split reads a list such as a guest's tags.
func split(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ';' || r == ',' || r == ' ' })
}

// option returns a value from a string such as "local:100/disk.raw,size=8G".
// The value without a key has the key "".
func option(text, key string) string {
	for part := range strings.SplitSeq(text, ",") {
		if name, value, keyed := strings.Cut(part, "="); keyed && name == key {
			return value
		} else if !keyed && key == "" {
			return part
		}
	}
	return ""
}
