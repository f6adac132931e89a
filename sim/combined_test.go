package sim_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/scenario"
	"github.com/tonnage/tonnage/sim"
)

var mixtures = flag.Uint64("mixtures", 100, "how many scenarios of mixed features to run")

// A feature is what it adds to a scenario: keys at the top and of each host, a type of VM, and a rule.
// Of the features that set one key, the last counts.
type feature struct{ name, top, host, vm, rule string }

var features = []feature{
	{name: "usage", top: "usage: {generate: {vms: 8, duration: 3h, mean: 45%, memory: 40%}}", vm: "name: traced, cpu: 2, memory: 3"},
	{name: "tasks", top: "tasks: {generate: {count: 30, gap: 4m, length: 600000}}"},
	{name: "workflow", top: "tasks: workflow.csv\nbinding: heft"},
	{name: "planned workflow", top: "tasks: workflow.csv\nbinding: best\nnetwork: {}"},
	{name: "autoscale", top: "autoscale: {cooldown: 10m}\ntasks: {generate: {count: 90, gap: 1m, length: 900000}}",
		vm: "name: pool, count: 1, max_count: 5, cpu: 1, max_cpu: 4, memory: 2", rule: "{apart: [pool]}"},
	{name: "jobs", top: "jobs: {generate: {count: 15, duration: 2h, length: 20m, cores: [1, 4]}}"},
	{name: "wide jobs", top: "jobs: {span: true, policy: easy, generate: {count: 8, duration: 2h, length: 20m, cores: [2, 12]}}"},
	{name: "GPU jobs", top: "jobs: {path: jobs.csv, slack: 5}", host: "gpus: 2"},
	{name: "shifted jobs", top: "jobs: {path: jobs.csv, slack: 5, goal: carbon}\ncarbon: {values: [400, 100, 300], period: 3h}", host: "gpus: 2"},
	{name: "suspended jobs", top: "jobs: {path: jobs.csv, slack: 5, goal: cost, policy: suspend-resume}\nprice: {values: [0.3, 0.1], period: 30m}", host: "gpus: 2"},
	{name: "reservations", top: "reservations: {policy: fcfs, generate: {count: 15, duration: 2h, length: 30m, cores: [2, 4]}}"},
	{name: "GPU reservations", top: "reservations: {path: requests.csv, effort: 0.01}", host: "gpus: 2", rule: "{apart: {tier: booked}, across: rack}"},
	{name: "GPUs", host: "gpus: 2\ngpu_power: [10, 50]", vm: "name: infer, count: 5, cpu: 1, memory: 2, gpu: 0.6"},
	{name: "failures", top: "failures: {repair: 20m, restart: 1m}", host: "mtbf: 2h"},
	{name: "checkpoints", top: "checkpoints: {every: 5m, takes: 10s}"},
	{name: "slow hosts", host: "boot: 4m\nshutdown: 2m"},
	{name: "frequencies", host: "frequencies: [50%, 75%]"},
	{name: "cap", top: "power_cap: 900"},
	{name: "rack cap", top: "rack_power_cap: 330"},
	{name: "tariff", top: "price: [0.1, 0.3]\ncarbon: {values: [400, 100], period: 1h, forecast: perfect}\npue: 1.3"},
	{name: "sites", top: "sites: [{name: a, carbon: 50, price: 0.2}, {name: b, carbon: 300, price: 0.1, solar: 200, battery: {capacity: 1kWh, power: 1kW}}, {name: c, carbon: 90, price: 0.1}]", host: "site: SITE"},
	{name: "flows", top: "network: {uplink: 500Mbit/s, latency: 1ms}\nflows: flows.csv"},
	{name: "close flows", top: "network: {uplink: 500Mbit/s, keep_close: true}\nflows: flows.csv"},
	{name: "pre-copy", top: "migration: {dirty_rate: 100Mbit/s, parallel: 1}"},
	{name: "instant moves", top: "migration: instant"},
	{name: "overcommit", top: "overcommit: {cpu: 2, memory: 1.5}\nshortfall: swap\nutilisation: {memory: 60%}"},
	{name: "spot", vm: "name: spot, count: 6, cpu: 4, memory: 4, spot: true, price: 0.1, bill_every: 1m, boot: 1m", rule: "{apart: [spot]}"},
	{name: "queue", vm: "name: late, count: 5, cpu: 6, memory: 8, arrive: 30m, leave: 2h, wait: 1h, price: 1"},
	{name: "apart", rule: "{apart: [db], across: rack}"},
	{name: "together", rule: "{together: [app, db-0]}"},
	{name: "pin", rule: "{pin: [app], where: {rack: b}}"},
	{name: "never move", rule: "{never_move: [db-1]}"},
	{name: "spare host", rule: "{spare_hosts: 1}"},
	{name: "spare rack", rule: "{spare_hosts: 1, across: rack}"},
	{name: "drain", top: "drain: [{host: a-0, at: 20m, until: 2h}, {host: b-0, at: 1h}]"},
	{name: "budget", top: "moves_per_hour: 3\ncooldown: 20m"},
	{name: "balance", top: "goal: balance"},
	{name: "pack", top: "goal: pack"},
	{name: "repair", top: "goal: repair"},
	{name: "baseline", top: "policy: thr-mmt"},
	{name: "no policy", top: "policy: none"},
	{name: "placement", top: "placement: best"},
	{name: "isaps", top: "placement: isaps"},
}

var mixtureTables = map[string]string{
	"workflow.csv": "id,submit,length,after\na,0,900000,\nb,0,2000000,a\nc,0,1500000,a\nd,0,700000,a\ne,0,900000,b c d\n",
	"flows.csv":    "id,start,from,to,bytes\nf,10,app-0,db-1,9e10\ng,3000,db-0,db-2,9e10\nh,4000,a-1,c-1,1e9\n",
	"jobs.csv":     "id,submit,runtime,cpu,memory,gpu\na,0,1800,4,4,1\nb,60,900,2,4,0.5\nc,600,2400,6,4,2\nd,900,600,2,2,\ne,3000,1200,4,8,2\nf,3100,1200,4,8,0.5\n",
	"requests.csv": "id,start,finish,cpu,memory,gpu,labels.tier\na,0,3600,2,4,1,booked\nb,600,7200,4,4,2,booked\nc,900,4000,2,8,0.5,booked\nd,5000,9000,6,8,2,booked\n",
}

// mix writes three racks of two hosts, six VMs, and some features.
func mix(chosen []feature) string {
	keys := func(lines []string) (kept []string) {
		for _, line := range slices.Backward(lines) {
			key, _, _ := strings.Cut(line, " ")
			if line != "" && !slices.ContainsFunc(kept, func(k string) bool { return strings.HasPrefix(k, key) }) {
				kept = append(kept, line)
			}
		}
		return kept
	}
	top, host := []string{"duration: 3h"}, []string{"count: 2", "cpu: 8", "memory: 16", "bandwidth: 1Gbit/s", "power: [40, 250]"}
	vms, rules := []string{"{name: db, count: 3, cpu: 2, memory: 4}", "{name: app, count: 2, cpu: 1, memory: 2}", "{name: guest, count: 1, cpu: 1, memory: 1, labels: {tier: booked}}"}, []string{}
	for _, f := range chosen {
		top, host = append(top, strings.Split(f.top, "\n")...), append(host, strings.Split(f.host, "\n")...)
		if f.vm != "" {
			vms = append(vms, "{"+f.vm+"}")
		}
		if f.rule != "" {
			rules = append(rules, f.rule)
		}
	}
	if top = keys(top); !slices.ContainsFunc(top, func(line string) bool { return strings.HasPrefix(line, "tasks:") }) {
		top = append(top, "tasks: {generate: {count: 4, length: 3000000}}")
	}
	text := strings.Join(top, "\n") + "\nvms: [" + strings.Join(vms, ", ") + "]\nrules: [" + strings.Join(rules, ", ") + "]\nhosts:\n"
	for _, rack := range []string{"a", "b", "c"} {
		text += strings.ReplaceAll("  - {name: SITE, labels: {rack: SITE}, "+strings.Join(keys(host), ", ")+"}\n", "SITE", rack)
	}
	return text
}

func loadMixture(t *testing.T, folder, text string, seed uint64) (sim.Config, error) {
	path := filepath.Join(folder, "mixed.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := scenario.Load(t.Context(), path, scenario.Options{Seed: seed})
	if err != nil {
		return sim.Config{}, err
	}
	config, err := s.Config(s.Options().Policy)
	config.Records = true
	return config, err
}

func mixtureFolder(t *testing.T) string {
	folder := t.TempDir()
	for name, text := range mixtureTables {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

// refusals holds the pairs that do not go together, and what the user is told.
var refusals = [][3]string{
	{"baseline", "balance", "needs the goal energy"},
	{"baseline", "pack", "needs the goal energy"},
	{"baseline", "repair", "needs the goal energy"},
	{"cap", "sites", "power_cap: with sites, give it to each site"},
	{"autoscale", "workflow", "VMs on demand cannot be combined with the bindings heft and best"},
	{"autoscale", "planned workflow", "VMs on demand cannot be combined with the bindings heft and best"},
}

func TestSomePairsOfFeaturesAreRefusedByName(t *testing.T) {
	for _, pair := range refusals {
		text := mix(slices.DeleteFunc(slices.Clone(features), func(f feature) bool { return f.name != pair[0] && f.name != pair[1] }))
		config, err := loadMixture(t, mixtureFolder(t), text, 1)
		if err == nil {
			_, err = sim.New(config)
		}
		if !fault.IsInput(err) || !strings.Contains(err.Error(), pair[2]) {
			t.Errorf("%v: got %v", pair, err)
		}
	}
}

func TestLawsHoldForEachOtherPairOfFeatures(t *testing.T) {
	folder, met := mixtureFolder(t), map[[2]string]bool{}
	for seed := range *mixtures {
		rng := rand.New(rand.NewPCG(seed, 2))
		var chosen []feature
		for _, i := range rng.Perm(len(features))[:2+rng.IntN(26)] {
			if !slices.ContainsFunc(refusals, func(pair [3]string) bool {
				return slices.Contains(pair[:2], features[i].name) && slices.ContainsFunc(chosen, func(f feature) bool { return slices.Contains(pair[:2], f.name) })
			}) {
				chosen = append(chosen, features[i])
			}
		}
		text := mix(chosen)
		config, err := loadMixture(t, folder, text, seed)
		if err == nil {
			err = runLawfully(config)
		}
		if err != nil {
			t.Errorf("seed %d: %v\n%s", seed, err, text)
		}
		for _, a := range chosen {
			for _, b := range chosen {
				met[[2]string{a.name, b.name}] = true
			}
		}
	}
	if want := len(features)*len(features) - 2*len(refusals); len(met) != want {
		t.Errorf("%d of %d pairs met", len(met), want)
	}
}

func TestShiftedJobsKeepTheirDeadlinesUnderACap(t *testing.T) {
	s, err := scenario.Load(t.Context(), "../examples/carbon.yaml", scenario.Options{Seed: 1, Set: map[string]string{"power_cap": "1200"}})
	if err != nil {
		t.Fatal(err)
	}
	config, err := s.Config("")
	if err != nil {
		t.Fatal(err)
	}
	if r, err := sim.Run(t.Context(), config); err != nil || r.DeadlinesMissed > 0 || r.Shifting.Jobs >= r.Shifting.OnArrival {
		t.Errorf("%d missed, %+v, %v", r.DeadlinesMissed, r.Shifting, err)
	}
}

func runLawfully(config sim.Config) error {
	s, err := sim.New(config)
	if err != nil {
		return err
	}
	// A state that lasts no time is not judged.
	var breach error
	for at := s.Now(); s.Step(); at = s.Now() {
		if breach != nil && s.Now() > at {
			return fmt.Errorf("at %v, %w", at, breach)
		} else if s.Events() > 1e6 {
			return fmt.Errorf("it is still at %v after a million events", at)
		}
		breach = brokenLimit(&config, s)
	}
	return cmp.Or(s.Err(), brokenSum(&config, s.Result()))
}

// brokenLimit counts what is on each host, and where the VMs of the hard rules are.
func brokenLimit(config *sim.Config, s *sim.Simulation) error {
	on, moving := map[string]*cluster.Host{}, map[string]bool{}
	for i := range config.Hosts {
		h := &config.Hosts[i]
		state, vms := s.Residents(i)
		var cpu, memory, gpu float64
		for _, v := range vms {
			if on[v.ID] != nil || state != cluster.On {
				return fmt.Errorf("%s runs on %s, which is %v, and on %v", v.ID, h.ID, state, on[v.ID])
			}
			on[v.ID], moving[v.ID] = h, v.Host != cluster.NoHost
			if moving[v.ID] && config.Migration != nil && !config.Migration.HoldSource {
				continue // It has given up its room here.
			}
			if cpu, memory = cpu+float64(v.Size[cluster.CPU]), memory+float64(v.Size[cluster.Memory]); v.Needs != nil {
				gpu += float64(v.Needs.GPU) / 1e6
			}
		}
		if cpu > float64(h.Size[cluster.CPU])*max(config.Overcommit.CPU, 1) || memory > float64(h.Size[cluster.Memory])*max(config.Overcommit.Memory, 1) || gpu > float64(h.GPUs)+1e-9 {
			return fmt.Errorf("%s holds %g millionths of cores, %g bytes and %g GPUs", h.ID, cpu, memory, gpu)
		}
	}
	for _, rule := range config.Rules {
		places, present, underWay := map[string]bool{}, 0, rule.Kind == cluster.Together && s.MovesWait()
		for _, v := range rule.VMs {
			if id := config.VMs[v].ID; on[id] != nil {
				places[cmp.Or(on[id].Labels[rule.Across], on[id].ID)], present, underWay = true, present+1, underWay || moving[id]
				if rule.Kind == cluster.Pin && on[id].Labels["rack"] != "b" {
					return fmt.Errorf("%s is pinned, but on %s", id, on[id].ID)
				}
			}
		}
		if !rule.Prefer && !underWay && (rule.Kind == cluster.Apart && len(places) < present || rule.Kind == cluster.Together && len(places) > 1) {
			return fmt.Errorf("the %d VMs of %+v are in %v", present, rule, places)
		}
	}
	return nil
}

// brokenSum checks that the figures add up, and that nothing has vanished.
func brokenSum(config *sim.Config, r sim.Result) error {
	if _, err := json.Marshal(r); err != nil {
		return err
	}
	var ofHosts, ofPeriods, ofSites, peak float64
	for _, h := range r.Records.Hosts {
		ofHosts += h.EnergyKWh
	}
	for _, p := range r.Records.Timeline {
		ofPeriods, peak = ofPeriods+p.Watts*(p.End-p.Start).Hours()/1000, max(peak, p.Watts)
	}
	for _, site := range r.Sites {
		ofSites += site.EnergyKWh
	}
	same := func(a, b float64) bool { return math.Abs(a-b) <= 1e-6*max(a, 1) }
	jobs, tasks := 0, 0
	for _, j := range r.Records.Jobs {
		if j.Finish > j.Start && j.Start >= j.Submit || j.Reason != "" {
			jobs++
		}
	}
	for _, t := range r.Records.Tasks {
		if t.Outcome == sim.Finished && t.Finish >= t.Start && t.Start >= t.Submit || t.Reason != "" {
			tasks++
		}
	}
	for law, holds := range map[string]bool{
		"energy adds up":          same(r.EnergyKWh, ofHosts) && same(r.EnergyKWh, ofPeriods) && (r.Sites == nil || same(r.EnergyKWh, ofSites)) && r.FacilityKWh >= r.EnergyKWh*(1-1e-9),
		"the floor is one":        r.UnservedShare > 0 || r.FloorKWh <= r.EnergyKWh*(1+1e-9),
		"caps hold":               (config.Supply.PowerCap == 0 || peak <= config.Supply.PowerCap+1e-3) && (config.RackPowerCap == 0 || r.Power.PeakRackWatts <= config.RackPowerCap+1e-3),
		"granted CPU exists":      r.CPU.Granted <= 8000*r.MeanHostsOn*r.Duration*(1+1e-9) && r.CPU.Granted >= 0 && r.CPU.Short >= -1e-6,
		"granted memory exists":   r.Memory.Granted <= 16*r.MeanHostsOn*r.Duration*(1+1e-9) && r.Memory.Short >= -1e-6,
		"each job has an end":     jobs == len(config.Batch.Jobs) && r.JobsFinished+r.JobsRejected+r.JobsDropped+r.JobsUnfinished == jobs,
		"each task has an end":    tasks == len(config.Tasks) && r.TasksUnfinished >= 0,
		"each flow has an end":    len(config.Flows) == 0 || r.Network.FlowsFinished+r.Network.FlowsUnfinished == len(config.Flows),
		"no more GPUs than exist": r.GPUs == nil || r.GPUs.Allocated <= 1 && r.GPUs.EnergyKWh <= r.EnergyKWh,
		"bounds are bounds":       r.TasksFinished < tasks || r.MakespanBound <= r.Makespan*(1+1e-9),
		"the run is whole":        r.Duration == 3*3600,
	} {
		if !holds {
			r.Records = nil
			return fmt.Errorf("it is not true that %s: %+v", law, r)
		}
	}
	return nil
}

// The VM leaves for a host that boots slowly and then fails. By then another has taken its place.
func TestAVMThatGaveUpItsRoomFailsWithItsTarget(t *testing.T) {
	config := sim.Config{Hosts: hosts(2, 4, 4*gib), Migration: &cluster.Migration{}, Interval: time.Minute, Duration: 10 * time.Minute}
	config.Hosts[1].Power.Boot.Time = 5 * time.Minute
	config.VMs = []sim.VM{vm("first", 4, 4*gib), vm("second", 4, 4*gib)}
	config.VMs[1].Arrive = 90 * time.Second
	config.Failures.Trace = []sim.Failure{{Host: 1, At: 3 * time.Minute, Lasts: time.Hour}}
	config.Policy = policyFunc(func(s *cluster.Snapshot) (plan cluster.Plan) {
		if s.Time == time.Minute {
			plan = cluster.Plan{PowerOn: []int{1}, Moves: []cluster.Move{{VM: 0, From: 0, To: 1}}}
		}
		return plan
	})
	if r := run(t, config); r.VMsPlaced != 2 || r.Downtime != 7*60 {
		t.Errorf("%d VMs were placed, and down for %g s", r.VMsPlaced, r.Downtime)
	}
}
