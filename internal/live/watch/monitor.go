package watch

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tonnage/tonnage/apply"
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/plan"
)

// Monitor holds a watch's metrics and health.
type Monitor struct {
	registry                                          *prometheus.Registry
	rounds, steps                                     *prometheus.CounterVec
	hosts                                             *prometheus.GaugeVec
	vms, moves, blocked, imbalance, clock, halted     prometheus.Gauge
	findings                                          *prometheus.GaugeVec
	spare, paused, running, waiting, active, interval prometheus.Gauge
	healthy                                           atomic.Bool
}

// NewMonitor returns the monitor of a watch that has had no round yet.
func NewMonitor() *Monitor {
	m := &Monitor{registry: prometheus.NewRegistry()}
	add := promauto.With(m.registry)
	gauge := func(name, help string) prometheus.Gauge {
		return add.NewGauge(prometheus.GaugeOpts{Name: name, Help: help})
	}
	m.rounds = add.NewCounterVec(prometheus.CounterOpts{Name: "tonnage_rounds_total", Help: "Rounds, by how they ended."}, []string{"result"})
	m.steps = add.NewCounterVec(prometheus.CounterOpts{Name: "tonnage_steps_total", Help: "Steps of applied plans, by how they ended."}, []string{"action", "status"})
	m.hosts = add.NewGaugeVec(prometheus.GaugeOpts{Name: "tonnage_hosts", Help: "Hosts in each power state."}, []string{"state"})
	m.vms = gauge("tonnage_vms", "Running VMs, with those last seen on unreachable hosts.")
	m.moves = gauge("tonnage_planned_moves", "Moves in the latest plan.")
	m.blocked = gauge("tonnage_blocked_vms", "VMs that should move and cannot.")
	m.imbalance = gauge("tonnage_imbalance", "Variance of the hosts' shares of CPU plus that of memory.")
	m.halted = gauge("tonnage_halted", "1 while repeated failures keep the watch from all but waking hosts.")
	m.clock = gauge("tonnage_last_plan_timestamp_seconds", "When the latest plan was made.")
	m.findings = add.NewGaugeVec(prometheus.GaugeOpts{Name: "tonnage_findings", Help: "Faults of the cluster, by kind."}, []string{"kind"})
	m.spare = gauge("tonnage_unsurvivable_failures", "Failures that would not be survived: those of the rule spare_hosts, or else of one host.")
	m.paused = gauge("tonnage_paused", "1 while changes are paused.")
	m.running = gauge("tonnage_running", "1 while a plan or a maintenance is being carried out.")
	m.waiting = gauge("tonnage_waiting_steps", "Steps that wait for approval.")
	m.active = gauge("tonnage_last_activity_timestamp_seconds", "When a round last ended, or a step began or ended.")
	m.interval = gauge("tonnage_round_interval_seconds", "The time between rounds.")
	m.active.SetToCurrentTime()
	// A series that begins at its first event would hide that event from increase().
	for _, action := range []apply.Action{apply.PowerOn, apply.Move, apply.PowerOff} {
		for _, status := range []apply.Status{apply.Done, apply.Failed, apply.Refused} {
			m.steps.WithLabelValues(string(action), string(status))
		}
	}
	m.rounds.WithLabelValues("ok")
	m.rounds.WithLabelValues("failed")
	return m
}

func (m *Monitor) planned(r plan.Result) {
	var counts [cluster.Unknown + 1]float64
	for i := range r.Basis.Hosts {
		counts[r.Basis.Hosts[i].State]++
	}
	for state, count := range counts {
		m.hosts.WithLabelValues(cluster.State(state).String()).Set(count)
	}
	m.vms.Set(float64(len(r.Basis.VMs)))
	m.moves.Set(float64(len(r.Moves)))
	m.blocked.Set(float64(len(r.Blocked)))
	m.imbalance.Set(r.ImbalanceBefore)
	m.clock.SetToCurrentTime()
}

// Show sets the metrics for a cluster that no watch looks at.
func (m *Monitor) Show(s *Sight, r plan.Result) {
	m.found(s)
	m.planned(r)
	m.healthy.Store(true)
}

func (m *Monitor) found(s *Sight) {
	counts := map[cluster.FindingKind]float64{
		cluster.BrokenRule: 0, cluster.OverfullHost: 0, cluster.StrandedVMs: 0, cluster.UnreachableHost: 0,
		cluster.UnsurvivableFailure: 0, cluster.UnknownHostLoad: 0, cluster.UnknownName: 0,
	}
	for _, f := range s.Faults() {
		counts[f.Kind]++
	}
	for kind, count := range counts {
		m.findings.WithLabelValues(string(kind)).Set(count)
	}
	m.spare.Set(float64(len(s.Unsurvivable)))
}

// Handler answers /metrics and /healthz.
func (m *Monitor) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if m.healthy.Load() {
			fmt.Fprintln(w, "ok")
		} else {
			http.Error(w, "the latest round made no plan, or the watch has halted; see the log", http.StatusServiceUnavailable)
		}
	})
	return mux
}

// Serve answers /metrics and /healthz on a loopback address until stop is called.
func (m *Monitor) Serve(address string) (bound string, stop func(), err error) {
	host, port, _ := net.SplitHostPort(address)
	if host == "localhost" {
		host = "127.0.0.1"
	}
	if ip, err := netip.ParseAddr(host); err != nil || !ip.IsLoopback() {
		return "", nil, fault.Inputf("%q is not a loopback address with a port, such as 127.0.0.1:9750", address)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
	if err != nil {
		return "", nil, fault.Input(err)
	}
	server := &http.Server{Handler: m.Handler(), ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second}
	go func() { _ = server.Serve(listener) }()
	return listener.Addr().String(), func() { _ = server.Close() }, nil
}
