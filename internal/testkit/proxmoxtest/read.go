package proxmoxtest

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"strings"
)

func pick[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}

func flag(set bool) int { return pick(set, 1, 0) }

func (g *Guest) kind() string        { return pick(g.Container, "lxc", "qemu") }
func (g *Guest) status() string      { return pick(g.Stopped || g.Template, "stopped", "running") }
func (g *Guest) memory() int64       { return int64(cmp.Or(g.GiB, 4)) << 30 }
func (c *Cluster) sees(g Guest) bool { return !g.Hidden && c.may("VM.Audit") }

func (c *Cluster) quorate() bool {
	margin := 0
	for _, n := range c.Nodes {
		margin += pick(n.Offline, -1, 1) * cmp.Or(n.Votes, 1)
	}
	return margin > 0
}

// permissions leaves out the paths on which the token has no right.
func (s *Server) permissions(*http.Request) any {
	granted := Object{}
	for _, privilege := range []string{"Sys.Audit", "VM.Audit", "Datastore.Audit", "VM.Migrate", "Sys.PowerMgmt", "SDN.Audit"} {
		if s.cluster.may(privilege) {
			granted[privilege] = 1
		}
	}
	return Object{"/": granted, "/access": granted, "/nodes": granted, "/storage": granted, "/vms": granted}
}

func (s *Server) acl(*http.Request) any {
	rows := []Object{{"path": "/", "roleid": "Tonnage", "type": "token", "ugid": "tonnage@pve!test"}}
	for _, g := range s.cluster.Guests {
		if g.Hidden {
			rows = append(rows, Object{"path": fmt.Sprint("/vms/", g.ID), "roleid": "NoAccess", "type": "token", "ugid": "tonnage@pve!test"})
		}
	}
	return pick(s.cluster.may("Sys.Audit"), rows, []Object{})
}

// resources hides what the token may not see, without a word.
func (s *Server) resources(r *http.Request) any {
	c, rows := &s.cluster, []Object{}
	for _, g := range c.Guests {
		if c.sees(g) {
			rows = append(rows, c.guestRow(g))
		}
	}
	if r.FormValue("type") == "vm" {
		return rows
	}
	for i, n := range c.Nodes {
		c.Nodes[i].storageLag = max(n.storageLag-1, 0)
		row := Object{"id": "node/" + n.Name, "type": "node", "node": n.Name, "status": pick(n.Offline, "offline", "online")}
		if !n.Offline && c.may("Sys.Audit") {
			row["maxcpu"], row["maxmem"] = cmp.Or(n.Cores, 16), int64(cmp.Or(n.GiB, 64))<<30
			row["cpu"], row["mem"] = c.use(n)
		}
		if n.Maintenance || c.ShutdownMigrates && (n.Offline || n.storageLag > 0) {
			row["hastate"] = "maintenance"
		}
		rows = append(rows, row)
		for _, storage := range []string{"local", "ceph"} {
			if c.may("Datastore.Audit") && (storage == "local" || !n.NoStorage) {
				row := Object{"id": "storage/" + n.Name + "/" + storage, "type": "storage", "node": n.Name, "storage": storage, "status": "unknown",
					"shared": flag(storage == "ceph"), "plugintype": pick(storage == "ceph", "rbd", cmp.Or(c.LocalType, "zfspool"))}
				if size, used := c.localUse(n); !n.Offline && n.storageLag == 0 {
					row["status"], row["maxdisk"], row["disk"] = "available", size<<30, used<<30
				}
				rows = append(rows, row)
			}
		}
	}
	return rows
}

func (c *Cluster) guestRow(g Guest) Object {
	row := Object{"id": fmt.Sprint(g.kind(), "/", g.ID), "type": g.kind(), "vmid": g.ID, "node": g.Node, "status": "unknown"}
	for key, value := range map[string]string{"tags": g.Tags, "lock": g.Lock, "hastate": pick(g.HA, pick(g.Lock == "migrate", "migrate", pick(g.Stopped, "stopped", "started")), "")} {
		if value != "" {
			row[key] = value
		}
	}
	if !c.node(g.Node).Offline {
		maps.Copy(row, Object{"status": g.status(), "name": fmt.Sprint("guest-", g.ID), "template": flag(g.Template),
			"maxcpu": cmp.Or(g.Cores, 2), "cpu": g.CPU, "maxmem": g.memory(), "mem": g.memory() / 2})
		if c.Version != 8 && !g.Container {
			row["memhost"] = g.memory() / 4 * 3
		}
	}
	return row
}

func (s *Server) nodeGuests(r *http.Request) any {
	rows := []Object{}
	for _, g := range s.cluster.Guests {
		if s.cluster.sees(g) && g.Node == r.PathValue("node") && g.kind() == r.PathValue("kind") {
			rows = append(rows, Object{"vmid": g.ID, "status": g.status()})
		}
	}
	return rows
}

func (s *Server) options(*http.Request) any {
	return pick(s.cluster.Rebalancer, Object{"crs": Object{"ha": "dynamic", "ha-auto-rebalance": 1}}, Object{})
}

func (s *Server) status(*http.Request) any {
	rows := []Object{{"type": "cluster", "id": "cluster", "name": s.cluster.Name, "quorate": flag(s.cluster.quorate())}}
	for i, n := range s.cluster.Nodes {
		rows = append(rows, Object{"type": "node", "id": "node/" + n.Name, "name": n.Name, "online": flag(!n.Offline), "local": flag(i == 0), "ip": fmt.Sprint("192.0.2.", i+1)})
	}
	return rows
}

func (s *Server) members(*http.Request) any {
	var rows []Object
	for _, n := range s.cluster.Nodes {
		rows = append(rows, Object{"node": n.Name, "name": n.Name, "quorum_votes": fmt.Sprint(cmp.Or(n.Votes, 1))})
	}
	return rows
}

func (s *Server) ha(r *http.Request) any {
	c, rows := &s.cluster, []Object{}
	switch list := r.PathValue("list"); {
	case list == "groups" && c.Version != 8 && c.Groups == nil:
		return failure{500, "cannot index groups: ha groups have been migrated to rules"}
	case list == "groups":
		return append(rows, c.Groups...)
	case list == "rules" && c.Version != 8:
		return append(rows, c.Rules...)
	case list != "resources":
		return failure{501, "Method 'GET /cluster/ha/" + list + "' not implemented"}
	}
	for _, g := range c.Guests {
		row := Object{"sid": g.service(), "state": pick(g.Stopped, "stopped", "started")}
		if g.Group != "" {
			row["group"] = g.Group
		}
		if g.NoFailback {
			row["failback"] = 0
		}
		if g.HA {
			rows = append(rows, row)
		}
	}
	return rows
}

func (s *Server) nodeConfig(r *http.Request) any {
	return pick(s.cluster.node(r.PathValue("node")).NoMAC, Object{}, Object{"wakeonlan": "02:00:00:00:00:01"})
}

func (g *Guest) config() Object {
	config := Object{"cores": cmp.Or(g.Cores, 2), pick(g.Container, "rootfs", "scsi0"): fmt.Sprintf("ceph:vm-%d-disk-0,size=8G", g.ID)}
	config["net0"] = "virtio=02:00:00:00:01:00,bridge=vmbr0"
	maps.Copy(config, g.Config)
	return config
}

func (s *Server) config(_ *http.Request, g *Guest) any { return g.config() }

// local returns the guest's disks and devices that belong to its node.
func (g *Guest) local() (disks []Object, devices []string) {
	disks, devices = []Object{}, []string{}
	for _, v := range g.volumes() {
		disk := Object{"volid": v.id, "cdrom": flag(v.cdrom), "is_unused": flag(v.unused)}
		if g.Config["parent"] != nil {
			disk["referenced_in_snapshot"] = Object{fmt.Sprint(g.Config["parent"]): 1}
		}
		disks = append(disks, disk)
	}
	for key := range g.Config {
		if strings.HasPrefix(key, "hostpci") {
			devices = append(devices, key)
		}
	}
	return disks, devices
}

func (s *Server) precheck(_ *http.Request, g *Guest) any {
	allowed, barred := []string{}, Object{}
	for _, n := range s.cluster.Nodes {
		if n.NoStorage {
			barred[n.Name] = Object{"unavailable_storages": []string{"ceph"}}
		} else if blockers := s.cluster.blockers(g, n.Name); blockers != nil {
			barred[n.Name] = Object{"blocking-ha-resources": blockers}
		} else if n.Name != g.Node {
			allowed, barred[n.Name] = append(allowed, n.Name), Object{}
		}
	}
	disks, devices := g.local()
	switch old := s.cluster.Version == 8; {
	case g.Container && old:
		return failure{501, "Method not implemented"}
	case g.Container:
		return Object{"running": flag(!g.Stopped), "allowed-nodes": allowed, "not-allowed-nodes": barred}
	case old:
		return Object{"running": flag(!g.Stopped), "local_disks": disks, "local_resources": devices}
	}
	return Object{"running": flag(!g.Stopped), "local_disks": disks, "local_resources": devices, "allowed_nodes": allowed, "not_allowed_nodes": barred}
}

func (s *Server) history(r *http.Request, g *Guest) any {
	// Each timeframe has its length, and its steps in versions 8 and 9, in minutes.
	frame, known := map[string][3]int64{"hour": {60, 1, 1}, "day": {1440, 30, 1}, "week": {10080, 180, 30},
		"month": {43200, 720, 30}, "year": {525600, 10080, 360}}[r.FormValue("timeframe")]
	if !known {
		return failure{400, "Parameter verification failed."}
	}
	if g.History != nil {
		return g.History
	}
	step, now := 60*pick(s.cluster.Version == 8, frame[1], frame[2]), s.now().Unix()
	var rows []Object
	at := (now - 60*frame[0]) / step * step
	for ; at <= now; at += step {
		rows = append(rows, Object{"time": at, "cpu": g.CPU, "maxcpu": cmp.Or(g.Cores, 2), "mem": g.memory() / 2, "maxmem": g.memory()})
	}
	return append(rows, Object{"time": at})
}
