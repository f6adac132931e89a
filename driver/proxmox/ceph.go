package proxmox

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// noCeph matches how Proxmox says that it runs no Ceph of its own.
var noCeph = regexp.MustCompile(`not (initiali[sz]ed|installed|enabled)`)

// checkCeph asks Ceph whether it can do without each of a node's services.
func (c *Cluster) checkCeph(ctx context.Context, host string) error {
	var all struct {
		Mon, MDS map[string]any // by NAME@NODE
		OSD      []struct {
			ID       number
			Hostname string
		}
	}
	switch err := c.get(ctx, "/cluster/ceph/metadata", &all); {
	case unknownCall(err), refused(err, http.StatusInternalServerError) && noCeph.MatchString(err.Error()):
		return nil
	case err != nil:
		return fmt.Errorf("it may serve Ceph, which cannot be asked: %w", err)
	}
	var services [][2]string
	add := func(kind, id, node string) {
		if short, _, _ := strings.Cut(node, "."); short == host {
			services = append(services, [2]string{kind, id})
		}
	}
	for i, named := range []map[string]any{all.Mon, all.MDS} {
		for _, name := range slices.Sorted(maps.Keys(named)) {
			id, node, _ := strings.Cut(name, "@")
			add([]string{"mon", "mds"}[i], id, node)
		}
	}
	for _, osd := range all.OSD {
		add("osd", fmt.Sprintf("%.0f", osd.ID), osd.Hostname)
	}
	for _, service := range services {
		var verdict struct {
			Safe   number
			Status string
		}
		query := url.Values{"service": {service[0]}, "id": {service[1]}, "action": {"stop"}}
		if err := c.get(ctx, nodePath(host, "ceph", "cmd-safety")+"?"+query.Encode(), &verdict); err != nil {
			return fmt.Errorf("it serves Ceph, which cannot be asked: %w", err)
		}
		if verdict.Safe == 0 {
			return fmt.Errorf("its Ceph service %s.%s may not stop: %s", service[0], service[1], c.clean(cmp.Or(verdict.Status, "Ceph gives no reason")))
		}
	}
	return nil
}
