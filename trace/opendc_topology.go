package trace

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/source"
)

const (
	// maxOpenDCHosts is the most that a scenario may have.
	maxOpenDCHosts = 1_000_000
	// boundlessMemory stands for more than any machine has.
	boundlessMemory = 64 << 40
)

// An openDCSite is a topology, a data centre or a cluster: each may hold the next.
type openDCSite struct {
	Datacenters, Clusters []openDCSite
	Hosts                 []openDCHost
	Count                 *int
	PowerSource           struct {
		CarbonTracePath      string
		Carbon               any
		MaxPower, TotalPower any
	}
	Battery any
}

// Where two fields mean the same, the newer name is first.
type openDCHost struct {
	Name  string
	Count *int
	CPU   *openDCChip
	CPUs  []openDCChip
	GPU   *openDCChip

	Memory                    struct{ Size, MemorySize any }
	CPUPowerModel, PowerModel *openDCPower
	GPUPowerModel             *openDCPower
}

type openDCChip struct {
	Count     *int
	CoreCount int
	CoreSpeed any
}

type openDCPower struct {
	Type, ModelType            string
	Power, IdlePower, MaxPower any
	CalibrationFactor          float64
	AsymUtil                   float64
	DVFS                       *bool
}

var usualOpenDCPower = openDCPower{IdlePower: 200.0, MaxPower: 400.0}

// OpenDCTopology reads the hosts of an OpenDC topology file, with warnings. Hosts
// that share a name get -0, -1 and so on after it.
func OpenDCTopology(path string) ([]cluster.Host, []string, error) {
	file, err := source.Read(path)
	if err != nil {
		return nil, nil, err
	}
	var topology openDCSite
	if err := json.Unmarshal([]byte(file.Text), &topology); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, nil, fault.At(path, 1+strings.Count(file.Text[:syntax.Offset], "\n"), "%w", err)
		}
		return nil, nil, fault.Inputf("%s is not an OpenDC topology: %w", path, err)
	}
	notes := map[string]bool{}
	hosts, err := topology.hosts(notes, maxOpenDCHosts)
	if err != nil {
		return nil, nil, fault.Inputf("%s: %w", path, err)
	}
	if len(hosts) == 0 {
		return nil, nil, fault.Inputf("%s has no hosts under clusters", path)
	}
	numberNamesakes(hosts)
	if err := (&cluster.Snapshot{Hosts: hosts}).Validate(); err != nil {
		return nil, nil, fault.Inputf("%s: %w", path, err)
	}
	var warnings []string
	for _, note := range slices.Sorted(maps.Keys(notes)) {
		warnings = append(warnings, path+": "+note)
	}
	return hosts, warnings, nil
}

// hosts returns at most room hosts, and notes what it had to decide.
func (s *openDCSite) hosts(notes map[string]bool, room int) (hosts []cluster.Host, _ error) {
	repeat := func(to, each []cluster.Host, count *int) ([]cluster.Host, error) {
		if n := countOf(count); n < 0 || float64(n)*float64(len(each)) > float64(room-len(to)) {
			return nil, fmt.Errorf("counts cannot be negative, or make more than %d hosts", maxOpenDCHosts)
		}
		return append(to, slices.Repeat(each, countOf(count))...), nil
	}
	for kind, sites := range [][]openDCSite{s.Datacenters, s.Clusters} {
		for i := range sites {
			within, err := sites[i].hosts(notes, room-len(hosts))
			if err != nil {
				return nil, fmt.Errorf("%s[%d]: %w", [...]string{"datacenters", "clusters"}[kind], i, err)
			}
			hosts = append(hosts, within...)
		}
	}
	for i, given := range s.Hosts {
		host, err := given.model(notes)
		if err == nil {
			hosts, err = repeat(hosts, []cluster.Host{host}, given.Count)
		}
		if err != nil {
			return nil, fmt.Errorf("hosts[%d]: %w", i, err)
		}
	}
	s.noteSupply(hosts, notes)
	return repeat(nil, hosts, s.Count)
}

func (s *openDCSite) noteSupply(hosts []cluster.Host, notes map[string]bool) {
	supply, peak := s.PowerSource, 0.0
	for i := range hosts {
		peak += hosts[i].Power.Watts(1)
	}
	if limit, err := openDCWatts("maxPower", firstGiven(supply.MaxPower, supply.TotalPower)); err == nil && limit < peak {
		notes["a power source gives less than its hosts can draw, and that limit is left out"] = true
	}
	if s.Battery != nil {
		notes["batteries are left out, so the energy is what the hosts draw"] = true
	}
	if supply.Carbon != nil || supply.CarbonTracePath != "" {
		notes["its carbon trace is not read with it; the scenario's key carbon names one"] = true
	}
}

func firstGiven(newer, older any) any {
	if newer != nil {
		return newer
	}
	return older
}

func countOf(given *int) int { return *cmp.Or(given, new(1)) }

func numberNamesakes(hosts []cluster.Host) {
	total, next := make(map[string]int), make(map[string]int)
	for i := range hosts {
		total[hosts[i].ID]++
	}
	for i := range hosts {
		if name := hosts[i].ID; total[name] > 1 {
			hosts[i].ID = name + "-" + strconv.Itoa(next[name])
			next[name]++
		}
	}
}

func (h *openDCHost) model(notes map[string]bool) (cluster.Host, error) {
	chips := h.CPUs
	if h.CPU != nil {
		chips = []openDCChip{*h.CPU}
	}
	var cores, hertz float64
	for _, chip := range chips {
		speed, err := openDCAmount("coreSpeed", chip.CoreSpeed, 1e6, "hz", "hertz")
		if err != nil {
			return cluster.Host{}, err
		}
		n := float64(max(chip.CoreCount, 0)) * float64(max(countOf(chip.Count), 0))
		cores, hertz = cores+n, hertz+n*speed
	}
	if cores < 1 || cores > 1e6 || hertz == 0 || hertz > 1e18 {
		return cluster.Host{}, errors.New("it needs a cpu with from 1 to a million cores, and a coreSpeed above 0")
	}
	memory, memoryErr := openDCAmount("the memory's size", firstGiven(h.Memory.Size, h.Memory.MemorySize), float64(cluster.MiB), "b", "byte", "bytes")
	if memory > boundlessMemory {
		memory, notes["a bare memory size is in MiB, as OpenDC takes it; at more than 64 TiB a host, memory sets no limit"] = boundlessMemory, true
	}
	var idleGPUs float64
	if h.GPU != nil {
		gpu, err := cmp.Or(h.GPUPowerModel, &usualOpenDCPower).model(0)
		if err != nil {
			return cluster.Host{}, fmt.Errorf("gpuPowerModel: %w", err)
		}
		idleGPUs, notes["GPUs draw their idle power, and run nothing"] = gpu.Watts(0)*float64(countOf(h.GPU.Count)), true
	}
	power, powerErr := cmp.Or(h.CPUPowerModel, h.PowerModel, &usualOpenDCPower).model(idleGPUs)
	return cluster.Host{
		ID: cmp.Or(h.Name, "Host"), Speed: hertz / cores / 1e6, Power: power,
		Size: cluster.Resources{cluster.CPU: int64(cores) * cluster.Core, cluster.Memory: int64(memory)},
	}, cmp.Or(memoryErr, powerErr)
}

var (
	openDCQuantity = regexp.MustCompile(`^\s*([0-9.]+(?:e[-+]?[0-9]+)?)\s*([kmgt]i?)?([a-z]*)\s*$`)
	openDCSpelt    = strings.NewReplacer("kilo", "k", "mega", "m", "giga", "g", "tera", "t", "kibi", "ki", "mebi", "mi", "gibi", "gi", "tebi", "ti")
	// Unlike tonnage's own files, OpenDC's take GB as a power of ten.
	openDCPrefixes = map[string]float64{"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12, "ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40}
)

// openDCAmount returns a quantity in its base unit. A number with no unit counts in bare.
func openDCAmount(key string, given any, bare float64, unitNames ...string) (float64, error) {
	text := fmt.Sprint(given)
	if m := openDCQuantity.FindStringSubmatch(openDCSpelt.Replace(strings.ToLower(text))); m != nil {
		x, err := strconv.ParseFloat(m[1], 64)
		scale := openDCPrefixes[m[2]]
		if m[2]+m[3] == "" {
			scale = bare
		} else if strings.HasSuffix(strings.TrimSpace(text), "b") {
			scale /= 8 // bits
		}
		if err == nil && x*scale < 1e30 && (m[2]+m[3] == "" || slices.Contains(unitNames, m[3])) {
			return x * scale, nil
		}
	}
	if given == nil {
		return 0, fmt.Errorf("%s is missing", key)
	}
	return 0, fmt.Errorf("%s cannot be %.40q", key, text)
}

func openDCWatts(key string, given any) (float64, error) {
	return openDCAmount(key, given, 1, "w", "watt", "watts")
}

// model adds some steady watts. A formula that is not straight is sampled at every per cent of load.
func (p *openDCPower) model(steady float64) (power cluster.Power, _ error) {
	kind := strings.ToLower(cmp.Or(p.Type, p.ModelType, "linear"))
	if kind == "constant" {
		watts, err := openDCWatts("power", firstGiven(p.Power, 400.0))
		return cluster.Power{Curve: []float64{steady + watts, steady + watts}}, err
	}
	idle, idleErr := openDCWatts("idlePower", p.IdlePower)
	full, fullErr := openDCWatts("maxPower", p.MaxPower)
	shape := map[string]func(float64) float64{
		"linear": func(u float64) float64 { return u },
		"sqrt":   math.Sqrt,
		"square": func(u float64) float64 { return u * u },
		"cubic":  func(u float64) float64 { return u * u * u },
		"mse":    func(u float64) float64 { return 2*u - math.Pow(u, cmp.Or(p.CalibrationFactor, 1)) },
		"asymptotic": func(u float64) float64 {
			if p.DVFS == nil || *p.DVFS {
				u = u * u * u
			}
			return (1 + u - math.Exp(-u/p.AsymUtil)) / 2
		},
	}[kind]
	switch {
	case shape == nil:
		return power, fmt.Errorf("unknown power model %q; choose from constant, linear, sqrt, square, cubic, mse, asymptotic", kind)
	case idleErr != nil || fullErr != nil:
		return power, cmp.Or(idleErr, fullErr)
	case full < idle:
		return power, errors.New("maxPower is below idlePower")
	case kind == "asymptotic" && p.AsymUtil <= 0:
		return power, errors.New("asymUtil must be above 0")
	case kind == "linear":
		return cluster.Power{Curve: []float64{steady + idle, steady + full}}, nil
	}
	power.Exact = func(load float64) float64 { return steady + idle + (full-idle)*shape(load) }
	for percent := range 101 {
		power.Curve = append(power.Curve, power.Exact(float64(percent)/100))
	}
	return power, nil
}
