package proxmox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/live/limit"
)

// standIn is the size of a node or guest for which the API gives none.
var standIn = cluster.Resources{cluster.CPU: cluster.Core, cluster.Memory: cluster.MiB}

// settledHA is the HA state of a guest that may move, by whether it is stopped.
var settledHA = map[bool]string{false: "started", true: "stopped"}

// survey is a snapshot in the making. Its nodes are in the order of the hosts, and its
// guests and ties in that of the VMs.
type survey struct {
	*cluster.Snapshot
	nodes, guests, stopped []resource
	ties                   []ties
	// focus is the guest that is about to move, if the survey is for that.
	focus    string
	storages map[string][]resource
	hostOf   map[string]int
}

func (s *survey) warn(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

// fix keeps a VM where it is, for the first reason given.
func (s *survey) fix(vm int, reason string) { limit.Fix(s.Snapshot, vm, reason) }

// doubt marks a node that may run more than is listed.
func (s *survey) doubt(host int, cause string) {
	if h := &s.Hosts[host]; h.State != cluster.Unknown {
		h.UnknownLoad = cmp.Or(h.UnknownLoad, cause)
	}
}

// Snapshot returns the nodes, the guests, and what limits their moves.
func (c *Cluster) Snapshot(ctx context.Context, history time.Duration) (*cluster.Snapshot, error) {
	in, err := c.inventory(ctx, 0)
	if err != nil {
		return nil, err
	}
	s, err := c.survey(ctx, in, "")
	if err != nil {
		return nil, err
	}
	s.readTags()
	limit.Settle(s.Snapshot)
	if history > 0 {
		c.readHistory(ctx, s, history)
	}
	s.SetStoppedAside()
	if err := cmp.Or(ctx.Err(), s.Validate()); err != nil {
		return nil, fmt.Errorf("%s: %w", s.Source, err)
	}
	return s.Snapshot, nil
}

// survey reads all that Proxmox itself holds against a move.
func (c *Cluster) survey(ctx context.Context, in *inventory, focus string) (*survey, error) {
	if len(in.nodes) == 0 {
		return nil, fmt.Errorf("%s lists no nodes", c.address)
	}
	s := &survey{nodes: in.nodes, focus: focus, storages: in.storages, hostOf: map[string]int{}, Snapshot: &cluster.Snapshot{
		Time: time.Duration(time.Now().Unix()) * time.Second, Step: time.Minute, Source: "proxmox://" + c.address,
		Overcommit: cluster.Overcommit{CPU: cluster.Unlimited()}, Migration: cluster.LiveMigration(),
	}}
	for _, node := range in.nodes {
		c.addHost(s, node)
	}
	for _, guest := range in.guests {
		if guest.active() {
			c.addGuest(s, guest)
		} else if host, listed := s.hostOf[guest.Node]; listed {
			if s.stopped = append(s.stopped, guest); c.moves.MoveStopped && guest.rests() {
				c.addGuest(s, guest)
			} else {
				s.Stopped = append(s.Stopped, cluster.StoppedVM{ID: guest.vmid(), Name: guest.Name, Host: host})
			}
		}
	}
	for _, read := range []func(context.Context, *survey) error{
		c.readRights, c.readQuorum, c.readOptions, c.readMoving, c.readOwnUse, c.readTies, c.readStorage, c.readBridges, c.readProcessors, c.readHA,
	} {
		if err := read(ctx, s); err != nil {
			return nil, err
		}
	}
	s.addBarred()
	return s, nil
}

func sizeOf(r resource) (size cluster.Resources, known bool) {
	if r.MaxCPU <= 0 || r.MaxMem <= 0 {
		return standIn, false
	}
	return cluster.Resources{cluster.CPU: int64(float64(r.MaxCPU) * float64(cluster.Core)), cluster.Memory: int64(r.MaxMem)}, true
}

func (c *Cluster) addHost(s *survey, node resource) {
	size, known := sizeOf(node)
	host := cluster.Host{ID: node.Node, Size: size, KeepOn: true, Labels: cluster.Labels{}}
	// Under shutdown_policy=migrate every node that is off shows as in maintenance. That can be
	// disregarded, since tonnage powers none off that was in maintenance before.
	if host.Maintenance = node.HAState == "maintenance" && node.Status == "online"; host.Maintenance {
		host.Labels[driver.KeepOnLabel] = inMaintenance
	}
	if known {
		c.sizes.Store(node.Node, size)
	} else if last, ok := c.sizes.Load(node.Node); ok {
		host.Size = last.(cluster.Resources)
	} else {
		host.Labels[driver.SizeLabel] = "unknown"
	}
	switch {
	case node.Status != "online":
		host.State = cluster.Unknown
		s.warn("node %s is %s: nothing moves to or from it", node.Node, cmp.Or(node.Status, "unknown"))
	case !known:
		host.State = cluster.Unknown
		s.warn("the size of node %s is hidden: the token lacks Sys.Audit on /nodes/%[1]s", node.Node)
	}
	s.hostOf[node.Node] = len(s.Hosts)
	s.Hosts = append(s.Hosts, host)
}

func (c *Cluster) addGuest(s *survey, guest resource) {
	host, listed := s.hostOf[guest.Node]
	if !listed {
		s.warn("guest %s is left out: its node %q is not in the cluster", guest.vmid(), guest.Node)
		return
	}
	size, known := sizeOf(guest)
	vm := cluster.VM{ID: guest.vmid(), Name: guest.Name, Host: host, Size: size, Labels: map[string]string{"kind": "vm"}}
	if guest.Type == "lxc" {
		vm.Labels["kind"] = "container"
	}
	if guest.Name != "" {
		vm.Labels["name"] = guest.Name
	}
	if vm.Stopped = guest.rests(); vm.Stopped {
		vm.Size = cluster.Resources{}
	}
	switch {
	case !known && !vm.Stopped:
		vm.Fixed, vm.Labels[driver.SizeLabel] = "Proxmox has no statistics for it", "unknown"
		s.doubt(host, "the size of guest "+vm.ID+" is not known")
	case guest.Status != "running" && !vm.Stopped:
		vm.Fixed = "its status is " + cmp.Or(guest.Status, "unknown")
	case guest.Lock != "":
		vm.Fixed = "it is locked (" + guest.Lock + ")"
	case guest.Type == "lxc" && !c.restartContainers && !vm.Stopped:
		vm.Fixed = "a container restarts when it moves"
	case guest.HAState != "" && guest.HAState != settledHA[vm.Stopped] && guest.HAState != "ignored":
		vm.Fixed = "its HA state is " + guest.HAState
	}
	if known = known && !vm.Stopped; known && guest.CPU != nil {
		vm.History.CPU = []float32{share(float64(*guest.CPU))}
	}
	if known && guest.Mem != nil {
		vm.History.Memory = []float32{share(float64(cmp.Or(guest.MemHost, *guest.Mem) / guest.MaxMem))}
	}
	s.VMs, s.guests = append(s.VMs, vm), append(s.guests, guest)
}

// share cuts off the emulator's own use, which can take a guest past its size.
func share(value float64) float32 { return float32(min(max(value, 0), 1)) }

func (c *Cluster) readRights(ctx context.Context, s *survey) error {
	cause, err := c.blindSpot(ctx)
	if cause != "" {
		s.warn("guests may be missing, and nodes fuller than they look: %s", cause)
		for host := range s.Hosts {
			s.doubt(host, cause)
		}
	}
	return err
}

func (c *Cluster) readQuorum(ctx context.Context, s *survey) error {
	q, err := c.quorum(ctx, clusterFactsAge)
	if refused(err, http.StatusForbidden) {
		s.MinHostsOn = len(s.Hosts)
		s.warn("quorum is hidden, so every node must stay on: the token lacks Sys.Audit on /")
		return nil
	}
	if err != nil {
		return err
	}
	if !q.quorate {
		s.warn("the cluster is not quorate: nothing can move until a majority of its nodes is online")
		for vm := range s.VMs {
			s.fix(vm, "the cluster is not quorate")
		}
	}
	s.MinHostsOn = q.fewestNodes()
	if i, ok := s.hostOf[q.local]; ok {
		s.Hosts[i].Labels[driver.KeepOnLabel] = servesAPI
	}
	return nil
}

func (c *Cluster) readOptions(ctx context.Context, s *survey) error {
	var options struct{ CRS any }
	if err := c.getKept(ctx, "/cluster/options", &options); err != nil && !refused(err, http.StatusForbidden) {
		return err
	}
	const key = "ha-auto-rebalance"
	setting := option(fmt.Sprint(options.CRS), key)
	if parsed, ok := options.CRS.(map[string]any); ok {
		setting = fmt.Sprint(parsed[key])
	}
	if setting == "1" || setting == "true" {
		s.warn("Proxmox's own rebalancer is on (%s), and may undo the moves of HA guests", key)
	}
	return nil
}

// eachGuest asks about the guests on nodes that answer, a few at a time, and
// returns each one's error. A node that has timed out is not asked again.
func (s *survey) eachGuest(ask func(vm int) error) []error {
	errs, slots := make([]error, len(s.VMs)), make(chan struct{}, maxRequests)
	var asking sync.WaitGroup
	var silent sync.Map
	for vm := range s.VMs {
		host := s.VMs[vm].Host
		if s.Hosts[host].State == cluster.Unknown {
			continue
		}
		slots <- struct{}{}
		asking.Go(func() {
			defer func() { <-slots }()
			if err, ok := silent.Load(host); ok {
				errs[vm] = err.(error)
				return
			}
			const nodeUnreachable = 595 // the HTTP status when one node cannot reach another
			if errs[vm] = ask(vm); errors.Is(errs[vm], context.DeadlineExceeded) || refused(errs[vm], nodeUnreachable) {
				silent.Store(host, errs[vm])
			}
		})
	}
	asking.Wait()
	return errs
}

// warnOf makes one warning of the guests' errors.
func (s *survey) warnOf(errs []error, effect string) {
	var ids []string
	for vm, err := range errs {
		if err != nil {
			ids = append(ids, s.VMs[vm].ID)
		}
	}
	if len(ids) > 0 {
		s.warn("%s for %d of the guests (%.80s): %v", effect, len(ids), strings.Join(ids, ", "), cmp.Or(errs...))
	}
}
