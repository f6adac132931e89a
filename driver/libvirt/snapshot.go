package libvirt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	virt "github.com/digitalocean/go-libvirt"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/live/limit"
)

// step is how long the one sample of each VM is taken to stand for.
const step = 5 * time.Minute

// builder gathers a snapshot.
type builder struct {
	*Cluster
	snapshot *cluster.Snapshot
	surveys  []*survey // nil for a host that did not answer
	failures []error
	// processors holds each guest's, and lacking what each host lacks of them.
	processors map[*guest]processor
	lacking    []map[processor]string
}

// Snapshot returns the running and paused VMs, with their CPU use over about a second.
// libvirt keeps no history. It fails only if no host answers.
func (c *Cluster) Snapshot(ctx context.Context, history time.Duration) (*cluster.Snapshot, error) {
	n, err := c.read(ctx, readingGap)
	if err != nil {
		return nil, err
	}
	if !slices.Contains(n.failures, nil) {
		return nil, fmt.Errorf("no libvirt host answered: %s", strings.Join(n.snapshot.Warnings, "; "))
	}
	n.addVMs()
	n.addStopped()
	if c.moves.CopyLocalDisks {
		limit.AddStorage(n.snapshot, func(host int) cluster.Amounts { return cmp.Or(n.surveys[host], new(survey)).room })
	}
	n.snapshot.SetStoppedAside()
	if history > 0 {
		n.warn("libvirt keeps no history, so it gives only each VM's present use")
	}
	return n.snapshot, nil
}

// read asks the hosts, with a gap between the two readings of CPU time.
func (c *Cluster) read(ctx context.Context, gap time.Duration) (*builder, error) {
	n := &builder{Cluster: c, surveys: make([]*survey, len(c.daemons)), failures: make([]error, len(c.daemons))}
	n.surveyHosts(ctx, gap)
	if err := errors.Join(n.compareProcessors(ctx), ctx.Err()); err != nil {
		return nil, err
	}
	n.snapshot = &cluster.Snapshot{
		Time: time.Duration(time.Now().Unix()) * time.Second, Step: step,
		Overcommit: cluster.Overcommit{CPU: cluster.Unlimited()}, Migration: cluster.LiveMigration(),
	}
	n.addHosts()
	return n, nil
}

func (n *builder) warn(format string, args ...any) {
	n.snapshot.Warnings = append(n.snapshot.Warnings, fmt.Sprintf(format, args...))
}

func (n *builder) surveyHosts(ctx context.Context, gap time.Duration) {
	ctx, cancel := within(ctx, surveyTimeout)
	defer cancel()
	n.onEach(func(i int, d *daemon) {
		n.surveys[i], n.failures[i] = ask(ctx, d, func(conn *virt.Libvirt) (*survey, error) { return surveyHost(conn, gap, n.moves) })
	})
}

// compareProcessors asks each host once about each distinct processor.
func (n *builder) compareProcessors(ctx context.Context) error {
	n.processors, n.lacking = map[*guest]processor{}, make([]map[processor]string, len(n.daemons))
	distinct := map[processor]string{}
	for host, s := range n.surveys {
		if s == nil {
			continue
		}
		for _, g := range slices.Concat(s.guests, s.resting) {
			g.host = host
			p, err := processorOf(g, s)
			if err != nil {
				return err
			}
			n.processors[g], distinct[p] = p, ""
		}
	}
	ctx, cancel := within(ctx, surveyTimeout)
	defer cancel()
	n.onEach(func(i int, d *daemon) {
		if n.failures[i] != nil {
			return
		}
		n.lacking[i], n.failures[i] = ask(ctx, d, func(conn *virt.Libvirt) (lacking map[processor]string, err error) {
			lacking = maps.Clone(distinct)
			for p := range distinct {
				if lacking[p], err = n.surveys[i].lacks(conn, p); err != nil {
					return nil, err
				}
			}
			return lacking, nil
		})
	})
	return nil
}

func (n *builder) addHosts() {
	var addresses []string
	for i, d := range n.daemons {
		// A host needs a size, even when nothing is known of it.
		host := cluster.Host{
			ID: d.id, KeepOn: true, Labels: map[string]string{"uri": d.address},
			Size: cluster.Resources{cluster.CPU: cluster.Core, cluster.Memory: cluster.GiB},
		}
		if s := n.surveys[i]; s != nil {
			host.Size, host.OwnMemory, host.Named = s.size, s.ownMemory, s.pages
		}
		if err := n.failures[i]; err != nil {
			host.State = cluster.Unknown
			n.warn("host %s did not answer, so its size and VMs are unknown (%v)", d.id, err)
		}
		n.snapshot.Hosts, addresses = append(n.snapshot.Hosts, host), append(addresses, d.address)
	}
	n.snapshot.Source = strings.Join(addresses, ",")
}

func (n *builder) addVMs() {
	byName := map[string][]*guest{}
	for _, s := range n.surveys {
		if s == nil {
			continue
		}
		for _, g := range s.guests {
			byName[g.Name] = append(byName[g.Name], g)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		guests := byName[name]
		if source, target := endsOfMove(guests); source != nil {
			n.snapshot.Moving = append(n.snapshot.Moving, cluster.Move{VM: len(n.snapshot.VMs), From: source.host, To: target.host})
			n.addVM(source, "")
			continue
		}
		for _, g := range guests {
			switch {
			case len(guests) > 1:
				g.Name += "@" + n.daemons[g.host].id
				n.warn("more than one host runs a VM named %s; %s will not be moved", name, g.Name)
				n.addVM(g, "another VM has its name")
				n.snapshot.VMs[len(n.snapshot.VMs)-1].Name = name
			case g.presence != settled:
				n.addVM(g, "it is moving, and the other end of the move was not seen")
			default:
				n.addVM(g, "")
			}
		}
	}
}

// endsOfMove returns nils unless the guests are one VM, seen at both ends of a move.
func endsOfMove(guests []*guest) (source, target *guest) {
	if len(guests) == 2 && guests[0].UUID == guests[1].UUID && guests[0].presence != guests[1].presence {
		if guests[0].presence == leaving || guests[1].presence == arriving {
			return guests[0], guests[1]
		}
		return guests[1], guests[0]
	}
	return nil, nil
}

func (n *builder) demandsOf(g *guest) *demands {
	d := demandsOf(&g.Domain, n.surveys[g.host].pools, n.sharedPaths)
	if g.stopped {
		d.addState(g)
	} else if n.moves.CopyLocalDisks {
		d = n.demandsWithCopies(g)
	}
	d.fix(g.hindrance)
	return d
}

func (n *builder) addVM(g *guest, fixed string) {
	s, d, vm := n.snapshot, n.demandsOf(g), len(n.snapshot.VMs)
	s.VMs = append(s.VMs, g.vm())
	if d.copies != nil {
		s.VMs[vm].Needs = &cluster.Needs{Named: g.pages().Plus(roomFor(d.copies), +1)}
	}
	if s.VMs[vm].Fixed = cmp.Or(fixed, d.fixed); d.bound {
		limit.Only(s, vm, "local disk or device")
	} else {
		n.pin(vm, g, d)
	}
	if len(s.VMs[vm].History.CPU) == 0 && !g.stopped {
		n.warn("the CPU use of %s could not be measured, so its size stands in", g.Name)
	}
	for host, other := range n.surveys {
		for _, v := range g.copyNote.Volumes {
			if id := n.daemons[host].id; other != nil && other.volumes[v] && id == g.copyNote.stale(n.daemons[g.host].id) {
				n.warn("%s on %s is a stale copy from a move of %s: delete it with virsh vol-delete", v, id, g.Name)
			}
		}
	}
	if g.noted && g.presence == settled {
		n.warn("%s was moved without its autostart setting: run the same apply again, or set it with virsh", g.Name)
	}
}

// pin keeps a VM off the hosts that answered and cannot run it, or cannot receive it live.
func (n *builder) pin(vm int, g *guest, d *demands) {
	toRun, toMigrate := make([][]string, len(n.daemons)), make([][]string, len(n.daemons))
	for host := range n.daemons {
		if toRun[host], toMigrate[host] = n.missingOn(host, g, d); len(toRun[host]) > 0 {
			toMigrate[host] = nil
		}
	}
	limit.Run(n.snapshot, vm, needing(slices.Concat(toRun...)), func(host int) bool { return len(toRun[host]) == 0 })
	if missing := slices.Concat(toMigrate...); len(missing) > 0 {
		limit.Migrate(n.snapshot, vm, needing(missing), func(host int) bool { return len(toRun[host])+len(toMigrate[host]) == 0 })
	}
}

func needing(things []string) string {
	return limit.Needs + strings.Join(slices.Compact(slices.Sorted(slices.Values(things))), ", ")
}

const encryptedPeer = "a peer_uri that is encrypted, or trusted_network"

// missingOn returns what another host lacks to run a VM, and what more to receive it live.
func (n *builder) missingOn(host int, g *guest, d *demands) (toRun, toMigrate []string) {
	if host == g.host || n.failures[host] != nil {
		return nil, nil
	}
	target := n.surveys[host]
	for _, needed := range d.needs {
		if !target.offers[needed] {
			toRun = append(toRun, needed.name)
		}
	}
	if len(toRun) > 0 {
		// A list that a daemon withholds matters only once a VM is kept away.
		for _, warning := range target.warnings {
			n.warn("host %s %s", n.daemons[host].id, warning)
		}
		target.warnings = nil
	}
	// A guest that sees its host's CPU takes the one that it finds when it starts afresh.
	if lacking := n.lacking[host][n.processors[g]]; lacking == sameCPU && !g.stopped {
		toMigrate = append(toMigrate, lacking)
	} else if lacking != "" && lacking != sameCPU {
		toRun = append(toRun, lacking)
	}
	toMigrate = append(toMigrate, target.lacksFor(d.copies)...)
	if target.clashesWith(g) {
		toMigrate = append(toMigrate, "a target with no stopped VM of its name or UUID")
	}
	if target.capabilities.Host.UUID == n.surveys[g.host].capabilities.Host.UUID {
		toMigrate = append(toMigrate, "a target with another host_uuid")
	}
	if n.daemons[host].peer.Host == "" && n.daemons[g.host].uri.Host != "" {
		toMigrate = append(toMigrate, "a peer URI for "+n.daemons[host].id)
	}
	if _, private := n.route(n.daemons[host]); !private {
		toMigrate = append(toMigrate, encryptedPeer)
	}
	return toRun, toMigrate
}
