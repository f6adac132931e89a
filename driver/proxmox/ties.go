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
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/live/limit"
)

var (
	diskKey   = regexp.MustCompile(`^(rootfs|(ide|sata|scsi|virtio|efidisk|tpmstate|mp|unused)\d+)$`)
	deviceKey = regexp.MustCompile(`^(hostpci|usb|serial|parallel|virtiofs|dev)\d+$`)
	cardKey   = regexp.MustCompile(`^net\d+$`)
)

// ties is what binds a guest to nodes.
type ties struct {
	// fixed says why it cannot migrate. With a local device it cannot start elsewhere either,
	// and with a local disk only where that is replicated.
	fixed, localDevice, localDisk string
	storages, bridges             []string
	cpuType, affinity             string
	// volumes are the local disks that a move would copy.
	volumes   []volume
	snapshots bool
	// barred has, by reason, the nodes that the pre-check refuses.
	barred map[string][]string
	// unchecked says that the token may not ask for the pre-check.
	unchecked bool
}

func (c *Cluster) readTies(ctx context.Context, s *survey) error {
	s.ties = make([]ties, len(s.VMs))
	errs := s.eachGuest(func(vm int) error { return c.readTiesOf(ctx, s, vm) })
	s.warnOf(errs, "no move is planned, since the configuration could not be checked,")
	replicas, err := c.replicas(ctx, s)
	for vm := range s.ties {
		if errs[vm] != nil {
			s.fix(vm, "its configuration could not be checked")
		}
		targets, replicated := replicas[s.VMs[vm].ID]
		t, copied := &s.ties[vm], s.settleVolumes(vm, replicated, targets)
		if s.fix(vm, t.fixed); t.localDevice != "" {
			limit.Only(s.Snapshot, vm, "local device")
		} else if t.localDisk != "" && !copied {
			limit.Only(s.Snapshot, vm, "local disk", targets...)
		}
		for _, storage := range t.storages {
			s.pinToStorage(vm, storage)
		}
	}
	if slices.ContainsFunc(s.ties, func(t ties) bool { return t.unchecked }) {
		s.warn("the token lacks VM.Migrate, which Proxmox's pre-check needs: what can move was judged from the guests' configurations")
	}
	if len(s.storages) == 0 {
		s.warn("no storage is listed, so guests with disks stay where they are: the token lacks Datastore.Audit on /storage")
	}
	return cmp.Or(ctx.Err(), err)
}

// readTiesOf reads a guest that is locked too, since its ties say where it could restart. During
// a run only the guest that is about to move is read afresh and pre-checked.
func (c *Cluster) readTiesOf(ctx context.Context, s *survey, vm int) error {
	guest, age := s.guests[vm], localFactsAge
	if guest.vmid() == s.focus {
		age = 0
	}
	var config map[string]any
	if err := c.getAged(ctx, guest.ID, guest.path("config")+"?current=1", age, &config); err != nil {
		return err
	}
	t := &s.ties[vm]
	*t = s.tiesIn(guest, config, c.moves.CopyLocalDisks)
	if t.fixed != "" || s.VMs[vm].Fixed != "" || age > 0 && (s.focus != "" || driver.Memo(ctx) != nil) {
		return nil
	}
	return c.precheck(ctx, s, guest, t)
}

func (s *survey) pinToStorage(vm int, storage string) {
	s.pin("storage "+storage, []int{vm}, func(host *cluster.Host) bool {
		return slices.ContainsFunc(s.storages[storage], func(row resource) bool {
			// A node that is off cannot say whether its storage works.
			return row.Node == host.ID && (row.Status == "available" || host.State == cluster.Unknown || s.guests[vm].Node == host.ID)
		})
	})
}

// replicas returns, by guest, the nodes that hold a copy of its local disks. A guest whose jobs
// are all disabled is listed with none.
func (c *Cluster) replicas(ctx context.Context, s *survey) (map[string][]int, error) {
	var jobs []struct {
		ID, Target string
		Disable    number
		Remove     string `json:"remove_job"`
	}
	if slices.ContainsFunc(s.ties, func(t ties) bool { return t.localDisk != "" }) {
		if err := c.getKept(ctx, "/cluster/replication", &jobs); err != nil && !refused(err, http.StatusForbidden) && !unknownCall(err) {
			return nil, err
		}
	}
	hosts := map[string][]int{}
	for _, job := range jobs {
		guest, _, _ := strings.Cut(job.ID, "-")
		targets := hosts[guest]
		if host, listed := s.hostOf[job.Target]; listed && job.Disable == 0 && job.Remove == "" {
			targets = append(targets, host)
		}
		hosts[guest] = targets
	}
	return hosts, nil
}

// tiesIn reads a guest's configuration, which a read-only token may see.
func (s *survey) tiesIn(guest resource, config map[string]any, copies bool) (t ties) {
	t.snapshots = config["parent"] != nil
	for _, key := range slices.Sorted(maps.Keys(config)) {
		text, _ := config[key].(string)
		source := cmp.Or(option(text, ""), option(text, "file"), option(text, "volume"), option(text, "host"))
		switch {
		case key == "ivshmem", deviceKey.MatchString(key) && source != "socket" && source != "spice":
			t.fixed = cmp.Or(t.fixed, "it uses a local device ("+key+")")
			// A mapping stands for a device on each of several nodes.
			if option(text, "mapping") == "" && key != "ivshmem" && !strings.HasPrefix(key, "virtiofs") {
				t.localDevice = key
			}
		case key == "amd-sev", key == "intel-tdx":
			t.fixed = cmp.Or(t.fixed, "its memory is encrypted")
		case key == "cpu":
			t.cpuType = cmp.Or(source, option(text, "cputype"))
		case key == "affinity":
			t.affinity = text
		case cardKey.MatchString(key) && option(text, "bridge") != "":
			t.bridges = append(t.bridges, option(text, "bridge"))
		case strings.HasPrefix(key, "unused") && !copies:
		case diskKey.MatchString(key) && source != "none" && option(text, "shared") != "1":
			s.addDisk(&t, guest, source, text, copies)
		}
	}
	return t
}

func (s *survey) addDisk(t *ties, guest resource, source, text string, copies bool) {
	storage, _, _ := strings.Cut(source, ":")
	switch rows := s.storages[storage]; {
	case len(rows) == 0 && storage != source && !strings.HasPrefix(source, "/"):
		t.fixed = cmp.Or(t.fixed, "the token cannot see its storage "+storage)
	case len(rows) == 0 || rows[0].Shared == 0:
		if option(text, "media") != "cdrom" {
			t.localDisk = source
		}
		if len(rows) == 0 || !copies {
			t.fixed = cmp.Or(t.fixed, "it has a local disk ("+source+")")
		} else if hindrance := s.addVolume(t, guest, source, text); hindrance != "" {
			t.fixed = cmp.Or(t.fixed, "its local disk "+source+" "+hindrance)
		}
	case !slices.Contains(t.storages, storage):
		t.storages = append(t.storages, storage)
	}
}
