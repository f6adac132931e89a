package proxmoxtest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// use returns the share of its CPU and the bytes that a node uses in all.
func (c *Cluster) use(n Node) (cpu float64, bytes int64) {
	cpu, bytes = float64(n.OwnCores), int64(n.OwnGiB)<<30
	for _, g := range c.Guests {
		if g.Node == n.Name && g.status() == "running" {
			cpu += g.CPU * float64(cmp.Or(g.Cores, 2))
			bytes += pick(c.Version != 8 && !g.Container, g.memory()/4*3, g.memory()/2)
		}
	}
	return cpu / float64(cmp.Or(n.Cores, 16)), bytes
}

func (n *Node) bridges() []string { return append([]string{"vmbr0"}, n.Bridges...) }

// network leaves out, without a word, the bridges that the token may not see.
func (s *Server) network(r *http.Request) any {
	n, rows := s.cluster.node(r.PathValue("node")), []Object{}
	if r.FormValue("type") != "any_bridge" {
		return failure{400, "Parameter verification failed."}
	}
	for _, name := range n.bridges() {
		rows = append(rows, Object{"iface": name, "type": "bridge", "active": 1})
	}
	for _, name := range n.Pending {
		rows = append(rows, Object{"iface": name, "type": "bridge"})
	}
	return pick(s.cluster.may("SDN.Audit"), rows, []Object{})
}

func (s *Server) nodeStatus(r *http.Request) any {
	n := s.cluster.node(r.PathValue("node"))
	return Object{"cpuinfo": Object{"model": cmp.Or(n.Model, "Common CPU"), "flags": "fpu lm " + n.Flags}}
}

// startFailure returns why a guest's QEMU would not run on a node. No pre-check finds these.
func (c *Cluster) startFailure(g *Guest, to string) string {
	target := c.node(to)
	for _, value := range g.config() {
		if _, rest, found := strings.Cut(fmt.Sprint(value), "bridge="); found {
			if bridge, _, _ := strings.Cut(rest, ","); !slices.Contains(target.bridges(), bridge) {
				return "bridge '" + bridge + "' does not exist"
			}
		}
	}
	switch {
	case target.storageLag > 0:
		return "storage 'ceph' is not online"
	case g.Config["cpu"] == "host" && target.Model != c.node(g.Node).Model:
		return "kvm: Failed to put registers after init"
	}
	return ""
}

func (s *Server) replication(*http.Request) any {
	rows := []Object{}
	for _, g := range s.cluster.Guests {
		if g.Replica != "" {
			rows = append(rows, Object{"id": fmt.Sprint(g.ID, "-0"), "guest": g.ID, "type": "local", "target": g.Replica})
		}
	}
	return rows
}

func (s *Server) cephServices(*http.Request) any {
	named, osds := map[string]Object{"mon": {}, "mds": {}}, []Object{}
	for _, n := range s.cluster.Nodes {
		for service := range n.Ceph {
			if kind, id, _ := strings.Cut(service, "."); kind == "osd" {
				osds = append(osds, Object{"id": id, "hostname": n.Name})
			} else {
				named[kind][id+"@"+n.Name] = Object{"name": id, "hostname": n.Name}
			}
		}
	}
	if len(named["mon"])+len(named["mds"])+len(osds) == 0 {
		return failure{500, "binary not installed: /usr/bin/ceph-mon"}
	}
	return Object{"mon": named["mon"], "mds": named["mds"], "osd": osds}
}

func (s *Server) cephSafety(r *http.Request) any {
	safe, exists := s.cluster.node(r.PathValue("node")).Ceph[r.FormValue("service")+"."+r.FormValue("id")]
	if !exists || r.FormValue("action") != "stop" {
		return failure{400, "Parameter verification failed."}
	}
	return pick(safe, Object{"safe": true}, Object{"safe": false, "status": "too few would be left"})
}
