package proxmox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/tonnage/tonnage/driver"
)

// shutdownTime is how long a node that was told to shut down may still look online.
const shutdownTime = 15 * time.Minute

// Why a node stays on whatever the site file says.
const (
	servesAPI     = "it serves the API"
	inMaintenance = "it is in HA maintenance"
)

// quorum holds the nodes' votes. A QDevice is not counted on.
type quorum struct {
	quorate bool
	// local is the node that serves the API.
	local  string
	online map[string]bool
	votes  map[string]int
	needed int
}

const statusPath = "/cluster/status"

// statusRow describes the cluster or one of its nodes.
type statusRow struct {
	Type, Name, IP         string
	Quorate, Online, Local number
}

// Identify names each node that is online by its cluster, name and address.
func (c *Cluster) Identify(ctx context.Context) (names []string) {
	var rows []statusRow
	_ = c.get(ctx, statusPath, &rows) // Without an answer, the address must do.
	whole := slices.IndexFunc(rows, func(row statusRow) bool { return row.Type == "cluster" })
	for _, row := range rows {
		if whole >= 0 && row.Type == "node" && row.Online != 0 {
			names = append(names, fmt.Sprint("proxmox ", rows[whole].Name, " ", row.Name, " ", row.IP))
		}
	}
	return names
}

// quorum may be as old as age, during a run.
func (c *Cluster) quorum(ctx context.Context, age time.Duration) (*quorum, error) {
	var rows []statusRow
	var members []struct {
		Node  string
		Votes *number `json:"quorum_votes"`
	}
	if err := cmp.Or(c.getAged(ctx, statusPath, statusPath, age, &rows), c.getKept(ctx, "/cluster/config/nodes", &members)); err != nil {
		return nil, err
	}
	// A node on its own has no row for a cluster.
	q := &quorum{quorate: true, online: map[string]bool{}, votes: map[string]int{}}
	for _, row := range rows {
		switch row.Type {
		case "cluster":
			q.quorate = row.Quorate != 0
		case "node":
			q.online[row.Name], q.votes[row.Name] = row.Online != 0, 1
			if row.Local != 0 {
				q.local = row.Name
			}
		}
	}
	for _, member := range members {
		if member.Votes != nil {
			q.votes[member.Node] = int(*member.Votes)
		}
	}
	total := 0
	for _, votes := range q.votes {
		total += votes
	}
	q.needed = total/2 + 1
	return q, nil
}

// fewestNodes is how many nodes hold a majority, whichever they are.
func (q *quorum) fewestNodes() int {
	held := 0
	for i, votes := range slices.Sorted(maps.Values(q.votes)) {
		if held += votes; held >= q.needed {
			return i + 1
		}
	}
	return len(q.votes)
}

// CanSleep returns why a node must stay on: quorum, the API, Ceph, or guests that are on
// it or may be.
func (c *Cluster) CanSleep(ctx context.Context, host string) error {
	if err := c.checkQuorum(ctx, host); err != nil {
		return err
	}
	if err := c.checkCeph(ctx, host); err != nil {
		return err
	}
	return c.checkEmpty(ctx, host)
}

// CanWake returns an error if a node has no wake-on-LAN address, or the token may not use it.
func (c *Cluster) CanWake(ctx context.Context, host string) error {
	var config struct{ WakeOnLAN string }
	if err := c.get(ctx, nodePath(host, "config"), &config); err != nil {
		return err
	}
	if cmp.Or(option(config.WakeOnLAN, ""), option(config.WakeOnLAN, "mac")) == "" {
		return errors.New("there is no way to wake it: set its address with `pvenode config set -wakeonlan MAC`")
	}
	var granted rights
	if err := c.getKept(ctx, "/access/permissions", &granted); err != nil {
		return err
	}
	if !granted.onNode(host, "Sys.PowerMgmt") {
		return errors.New("there is no way to wake it: the token lacks Sys.PowerMgmt on it")
	}
	return nil
}

func (c *Cluster) checkQuorum(ctx context.Context, host string) error {
	q, err := c.quorum(ctx, 0)
	switch {
	case err != nil:
		return err
	case !q.quorate:
		return errors.New("the cluster is not quorate")
	case !q.online[host]:
		return errors.New("it is not an online node of the cluster")
	case host == q.local:
		return errors.New(servesAPI)
	}
	left := 0
	for node, votes := range q.votes {
		if since, told := c.stopping.Load(node); told && time.Since(since.(time.Time)) < shutdownTime {
			continue
		}
		if q.online[node] && node != host {
			left += votes
		}
	}
	if left < q.needed {
		return fmt.Errorf("quorum needs %d votes, and %d would be left", q.needed, left)
	}
	return nil
}

func (c *Cluster) checkEmpty(ctx context.Context, host string) error {
	if cause, err := c.blindSpot(ctx); err != nil {
		return err
	} else if cause != "" {
		return errors.New("it may run guests that are hidden: " + cause)
	}
	var tasks []task
	if err := c.get(ctx, "/cluster/tasks", &tasks); err != nil {
		return err
	}
	if i := slices.IndexFunc(tasks, func(t task) bool { return t.Node == host && t.EndTime == 0 }); i >= 0 {
		return fmt.Errorf("%w: a task runs on it (%s)", driver.ErrInUse, tasks[i].Type)
	}
	in, err := c.inventory(ctx, 0)
	if err != nil {
		return err
	}
	for _, guest := range in.guests {
		if guest.Node == host && guest.active() {
			return fmt.Errorf("%w: guest %s is on it", driver.ErrInUse, guest.vmid())
		}
		if c.moving(guest, tasks) {
			return fmt.Errorf("%w: guest %s is migrating, and may be bound for it", driver.ErrInUse, guest.vmid())
		}
	}
	// The cluster's view lags by 10 s; the node's own does not.
	for _, kind := range []string{"qemu", "lxc"} {
		var guests []struct {
			VMID   number
			Status string
		}
		if err := c.get(ctx, nodePath(host, kind), &guests); err != nil {
			return err
		}
		for _, guest := range guests {
			if guest.Status != "stopped" {
				return fmt.Errorf("%w: guest %.0f is on it", driver.ErrInUse, guest.VMID)
			}
		}
	}
	return nil
}

// PowerOff shuts a node down, unless CanSleep objects. A way to wake it is the
// caller's concern, who may have another.
func (c *Cluster) PowerOff(ctx context.Context, host string) error {
	c.power.Lock()
	defer c.power.Unlock()
	if err := c.CanSleep(ctx, host); err != nil {
		return err
	}
	err := c.call(ctx, http.MethodPost, nodePath(host, "status"), url.Values{"command": {"shutdown"}}, nil)
	// After any other error the node may have obeyed.
	if !refused(err, http.StatusForbidden) {
		c.stopping.Store(host, time.Now())
	}
	return err
}

// PowerOn has the node that serves the API send a wake-on-LAN packet.
func (c *Cluster) PowerOn(ctx context.Context, host string) error {
	q, err := c.quorum(ctx, 0)
	if err == nil {
		err = c.call(ctx, http.MethodPost, nodePath(host, "wakeonlan"), nil, nil)
	}
	// A node that is still on its way down does not hear the packet.
	if err == nil && !q.online[host] {
		c.stopping.Delete(host)
	}
	return err
}
