// Package prometheus gives a snapshot's VMs the history that a Prometheus server
// has recorded of them.
package prometheus

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/tonnage/tonnage/internal/fault"
)

// Config says where the server is and what to ask it.
type Config struct {
	// URL is the server's base address. A user and password in it are sent as basic authentication.
	URL string
	// Token is sent as a bearer token.
	Token string
	// CAFile holds the PEM certificates to trust in place of the system's.
	CAFile string
	// Exporter is "kubernetes", "libvirt" or "proxmox", and gives the defaults of the fields below.
	// It may be empty if CPUQuery and Label are set.
	Exporter string
	// CPUQuery gives the cores that each VM uses, and MemoryQuery its bytes.
	// In both, $step stands for the time between samples.
	CPUQuery, MemoryQuery string
	// Label is the label of a series that holds its VM's id or name.
	Label string
}

// The libvirt exporters' metrics.
const (
	cpuSeconds  = "libvirt_domain_info_cpu_time_seconds_total"
	balloon     = "libvirt_domain_memory_stats_"
	balloonDate = balloon + "last_update_timestamp_seconds"
)

const containers = `{container!="",container!="POD"}`

// exporters holds the defaults. A window of one step is empty where scrapes are
// as far apart as steps, so each falls back on the latest scrapes.
var exporters = map[string]Config{
	"libvirt": {
		Label: "domain",
		// In the step of a move each host's series covers only a part, whose slope is the VM's
		// use. A rate would spread that part over the whole step.
		CPUQuery: `(deriv(` + cpuSeconds + `[$step]) and resets(` + cpuSeconds + `[$step]) == 0` +
			` and on (domain) count by (domain) (count_over_time(` + cpuSeconds + `[$step])) > 1)` +
			` or rate(` + cpuSeconds + `[$step]) or on (domain) irate(` + cpuSeconds + `[15m])`,
		// Both figures are 0 for a guest that reports none. A balloon that is not polled repeats
		// what the guest said as it booted: its date shows that, or else that it never changes.
		MemoryQuery: `(` + balloon + `available_bytes - (` + balloon + `usable_bytes > 0)) and (time() - ` + balloonDate + ` < 600` +
			` or (changes(` + balloon + `usable_bytes[30m]) > 0 unless ` + balloonDate + `))`,
	},
	// The kubelet's cAdvisor has a series for each container, and others for whole pods and their sandboxes.
	"kubernetes": {
		Label: "id",
		CPUQuery: `label_join(sum by (namespace, pod) (max by (namespace, pod, container) (rate(container_cpu_usage_seconds_total` + containers + `[$step])` +
			` or irate(container_cpu_usage_seconds_total` + containers + `[15m]))), "id", "/", "namespace", "pod")`,
		MemoryQuery: `label_join(sum by (namespace, pod) (max by (namespace, pod, container) (container_memory_working_set_bytes` + containers + `)), "id", "/", "namespace", "pod")`,
	},
	"proxmox": {
		Label: "id",
		CPUQuery: `(avg_over_time(pve_cpu_usage_ratio{id=~"(qemu|lxc)/.+"}[$step])` +
			` or pve_cpu_usage_ratio{id=~"(qemu|lxc)/.+"}) * pve_cpu_usage_limit`,
		MemoryQuery: `avg_over_time(pve_memory_usage_bytes{id=~"(qemu|lxc)/.+"}[$step])` +
			` or pve_memory_usage_bytes{id=~"(qemu|lxc)/.+"}`,
	},
}

// Server is a Prometheus server to read from. It is safe for concurrent use.
type Server struct {
	client      *client
	cpu, memory string
	ownMemory   bool // the memory query is the user's
	label       model.LabelName
}

// New checks the configuration. It does not contact the server.
func New(c Config) (*Server, error) {
	defaults, known := exporters[strings.ToLower(c.Exporter)]
	switch {
	case !known && c.Exporter != "":
		return nil, fault.Inputf("there are no Prometheus queries for the exporter %q: choose kubernetes, libvirt or proxmox", c.Exporter)
	case !known && (c.CPUQuery == "" || c.Label == ""):
		return nil, fault.Inputf("to read Prometheus, name an exporter (kubernetes, libvirt or proxmox), or give a CPU query and the label that names a VM")
	}
	client, err := newClient(c)
	if err != nil {
		return nil, err
	}
	return &Server{
		client:    client,
		cpu:       cmp.Or(c.CPUQuery, defaults.CPUQuery),
		memory:    cmp.Or(c.MemoryQuery, defaults.MemoryQuery),
		ownMemory: c.MemoryQuery != "",
		label:     model.LabelName(cmp.Or(c.Label, defaults.Label)),
	}, nil
}

var stepVariable = regexp.MustCompile(`\$step\b`)

func withStep(query string, step time.Duration) string {
	return stepVariable.ReplaceAllLiteralString(query, model.Duration(step).String())
}
