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

// maxOpenDCHosts is the most that a scenario may have.
const maxOpenDCHosts = 1_000_000

type openDCHost struct {
	Name  string
	Count *int
	CPU   struct {
		Count     *int
		CoreCount int
		CoreSpeed any
	}
	Memory struct{ MemorySize any }
	// PowerModel is the older name of CPUPowerModel.
	CPUPowerModel, PowerModel *openDCPower
	GPU                       any
}

type openDCPower struct {
	ModelType                  string
	Power, IdlePower, MaxPower any
	CalibrationFactor          float64
	AsymUtil                   float64
	DVFS                       *bool
}

// OpenDCTopology reads the hosts of an OpenDC topology file, with warnings. Hosts
// that share a name get -0, -1 and so on after it.
func OpenDCTopology(path string) ([]cluster.Host, []string, error) {
	file, err := source.Read(path)
	if err != nil {
		return nil, nil, err
	}
	var topology struct {
		Clusters []struct {
			Count       *int
			Hosts       []openDCHost
			PowerSource struct{ CarbonTracePath string }
			Battery     any
		}
	}
	if err := json.Unmarshal([]byte(file.Text), &topology); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, nil, fault.At(path, 1+strings.Count(file.Text[:syntax.Offset], "\n"), "%w", err)
		}
		return nil, nil, fault.Inputf("%s is not an OpenDC topology: %w", path, err)
	}
	var hosts []cluster.Host
	unused := make(map[string]bool)
	for i, c := range topology.Clusters {
		for j, given := range c.Hosts {
			host, err := given.model()
			each, times := countOf(given.Count), countOf(c.Count)
			if min(each, times) < 0 || float64(each)*float64(times) > float64(maxOpenDCHosts-len(hosts)) {
				err = fmt.Errorf("counts cannot be negative, or make more than %d hosts", maxOpenDCHosts)
			}
			if err != nil {
				return nil, nil, fault.Inputf("%s: clusters[%d].hosts[%d]: %w", path, i, j, err)
			}
			hosts = append(hosts, slices.Repeat([]cluster.Host{host}, each*times)...)
			unused["GPUs are left out"] = unused["GPUs are left out"] || given.GPU != nil
		}
		unused["batteries are left out"] = unused["batteries are left out"] || c.Battery != nil
		unused["its carbon trace "+c.PowerSource.CarbonTracePath+" is not read with it"] = c.PowerSource.CarbonTracePath != ""
	}
	if len(hosts) == 0 {
		return nil, nil, fault.Inputf("%s has no hosts under clusters", path)
	}
	numberNamesakes(hosts)
	if err := (&cluster.Snapshot{Hosts: hosts}).Validate(); err != nil {
		return nil, nil, fault.Inputf("%s: %w", path, err)
	}
	var warnings []string
	for _, what := range slices.Sorted(maps.Keys(unused)) {
		if unused[what] {
			warnings = append(warnings, path+": "+what)
		}
	}
	return hosts, warnings, nil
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

func (h *openDCHost) model() (cluster.Host, error) {
	cores := float64(h.CPU.CoreCount) * float64(countOf(h.CPU.Count))
	speed, speedErr := openDCAmount("coreSpeed", h.CPU.CoreSpeed, 1e6, "hz", "hertz")
	memory, memoryErr := openDCAmount("memorySize", h.Memory.MemorySize, float64(cluster.MiB), "b", "byte", "bytes")
	curve, powerErr := cmp.Or(h.CPUPowerModel, h.PowerModel, &openDCPower{ModelType: "linear", IdlePower: 200.0, MaxPower: 400.0}).curve()
	err := cmp.Or(speedErr, memoryErr, powerErr)
	if err == nil && (h.CPU.CoreCount < 1 || cores < 1 || cores > 1e6 || speed == 0) {
		err = errors.New("it needs from 1 to a million cores, and a coreSpeed above 0")
	}
	return cluster.Host{
		ID: cmp.Or(h.Name, "Host"), Speed: speed / 1e6, Power: cluster.Power{Curve: curve},
		Size: cluster.Resources{cluster.CPU: int64(cores) * cluster.Core, cluster.Memory: int64(memory)},
	}, err
}

var (
	openDCQuantity = regexp.MustCompile(`^\s*([0-9.]+(?:e[-+]?[0-9]+)?)\s*([kmgt]i?)?([a-z]*)\s*$`)
	// Unlike tonnage's own files, OpenDC's take GB as a power of ten.
	openDCPrefixes = map[string]float64{"": 1, "k": 1e3, "m": 1e6, "g": 1e9, "t": 1e12, "ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30, "ti": 1 << 40}
)

// openDCAmount returns a quantity in its base unit. A number with no unit counts in bare.
func openDCAmount(key string, given any, bare float64, unitNames ...string) (float64, error) {
	text := fmt.Sprint(given)
	if m := openDCQuantity.FindStringSubmatch(strings.ToLower(text)); m != nil {
		x, err := strconv.ParseFloat(m[1], 64)
		scale := openDCPrefixes[m[2]]
		if m[2]+m[3] == "" {
			scale = bare
		} else if strings.HasSuffix(strings.TrimSpace(text), "b") {
			scale /= 8 // bits
		}
		if err == nil && x*scale < 1e18 && (m[2]+m[3] == "" || slices.Contains(unitNames, m[3])) {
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

// curve samples a model that is not straight at every per cent of load.
func (p *openDCPower) curve() ([]float64, error) {
	kind, points := strings.ToLower(p.ModelType), 101
	if kind == "constant" {
		watts, err := openDCWatts("power", cmp.Or(p.Power, any(400.0)))
		return []float64{watts, watts}, err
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
		return nil, fmt.Errorf("unknown modelType %q; choose from constant, linear, sqrt, square, cubic, mse, asymptotic", p.ModelType)
	case idleErr != nil || fullErr != nil:
		return nil, cmp.Or(idleErr, fullErr)
	case full < idle:
		return nil, errors.New("maxPower is below idlePower")
	case kind == "asymptotic" && p.AsymUtil <= 0:
		return nil, errors.New("asymUtil must be above 0")
	case kind == "linear":
		points = 2
	}
	curve := make([]float64, points)
	for i := range curve {
		curve[i] = idle + (full-idle)*shape(float64(i)/float64(points-1))
	}
	return curve, nil
}
