package proxmoxtest

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

func (g *Guest) service() string { return fmt.Sprint(pick(g.Container, "ct:", "vm:"), g.ID) }

// blockers lists why the HA manager refuses to move a guest to a node.
func (c *Cluster) blockers(g *Guest, node string) (found []Object) {
	for _, rule := range c.Rules {
		members := strings.Split(fmt.Sprint(rule["resources"]), ",")
		if !g.HA || c.Version == 8 || c.node(node).Offline || rule["disable"] == 1 || !slices.Contains(members, g.service()) {
			continue
		}
		if rule["type"] == "node-affinity" && !c.allows(rule, node, c.GuardsFailback && !g.NoFailback) {
			found = append(found, Object{"sid": g.service(), "cause": "node-affinity"})
		}
		for _, other := range c.Guests {
			if rule["affinity"] == "negative" && other.HA && other.ID != g.ID && other.Node == node && slices.Contains(members, other.service()) {
				found = append(found, Object{"sid": other.service(), "cause": "resource-affinity"})
			}
		}
	}
	return found
}

// allows reports whether a node-affinity rule has a node: with onlyBest, among its best that are in service.
func (c *Cluster) allows(rule Object, node string, onlyBest bool) bool {
	own, best := -1, -1
	for entry := range strings.SplitSeq(fmt.Sprint(rule["nodes"]), ",") {
		name, text, _ := strings.Cut(entry, ":")
		priority, _ := strconv.Atoi(text)
		if n := c.node(name); n != nil && !n.Offline && !n.Maintenance {
			best = max(best, priority)
		}
		own = pick(name == node, priority, own)
	}
	return (own >= 0 || rule["strict"] != 1) && (!onlyBest || own >= best)
}

func (s *Server) haManager(*http.Request) any {
	services := Object{}
	for _, t := range s.tasks {
		if g := s.cluster.guest(t.id); g != nil && g.HA && t.end == 0 {
			services[g.service()] = Object{"state": "migrate", "node": g.Node, "target": t.target}
		}
	}
	return Object{"manager_status": Object{"service_status": services}}
}
