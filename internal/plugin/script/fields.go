package script

import (
	"maps"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/workload"
)

func (k *Kind) with(fields Fields) *Kind {
	maps.Copy(k.Fields, fields)
	return k
}

// Cores returns millionths of a core as policies see them.
func Cores(millionths int64) Value { return Number(float64(millionths) / float64(cluster.Core)) }

// GiB returns bytes as policies see them.
func GiB(bytes int64) Value { return Number(float64(bytes) / float64(cluster.GiB)) }

// Shares returns a list of millionths as fractions.
func Shares(millionths []int64) Value {
	shares := make([]float64, len(millionths))
	for i, amount := range millionths {
		shares[i] = fraction(amount)
	}
	return Numbers(shares)
}

func fraction(millionths int64) float64 { return float64(millionths) / float64(cluster.Whole) }

// Labels returns a dict of strings.
func Labels(labels cluster.Labels) Value { return Value{sort: other, other: map[string]string(labels)} }

// amounts returns a dict of named resources. If left is set, it holds their amounts.
func amounts(named cluster.Amounts, left []int64) Value {
	byName := make(map[string]float64, len(named))
	for i, a := range named {
		if byName[a.Name] = fraction(a.Amount); i < len(left) {
			byName[a.Name] = fraction(left[i])
		}
	}
	return Value{sort: other, other: byName}
}

// Sized adds cores, memory and storage, the last two in GiB, each led by a prefix.
func (k *Kind) Sized(prefix string, size func(index int) cluster.Resources) *Kind {
	return k.with(Fields{
		prefix + "cores":   func(i int) Value { return Cores(size(i)[cluster.CPU]) },
		prefix + "memory":  func(i int) Value { return GiB(size(i)[cluster.Memory]) },
		prefix + "storage": func(i int) Value { return GiB(size(i)[cluster.Storage]) },
	})
}

// Needing adds what work asks beyond its size. Its needs may be nil.
func (k *Kind) Needing(needs func(index int) *cluster.Needs) *Kind {
	of := func(i int) cluster.Needs {
		if n := needs(i); n != nil {
			return *n
		}
		return cluster.Needs{}
	}
	return k.with(Fields{
		"gpu":        func(i int) Value { return Number(fraction(of(i).GPU)) },
		"gpu_models": func(i int) Value { return Value{sort: other, other: of(i).GPUModels} },
		"resources":  func(i int) Value { return amounts(of(i).Named, nil) },
		"where":      func(i int) Value { return Labels(of(i).Where) },
	})
}

// Hosts returns the kind "host", with what a host is and has, and further fields.
func Hosts(host func(index int) *cluster.Host, further Fields) *Kind {
	return NewKind("host", Fields{
		"id":           func(h int) Value { return Text(host(h).ID) },
		"site":         func(h int) Value { return Text(host(h).Labels[cluster.SiteLabel]) },
		"labels":       func(h int) Value { return Labels(host(h).Labels) },
		"speed":        func(h int) Value { return Number(host(h).CoreSpeed()) },
		"idle_watts":   func(h int) Value { return Number(host(h).Power.Watts(0)) },
		"full_watts":   func(h int) Value { return Number(host(h).Power.Watts(1)) },
		"failure_rate": func(h int) Value { return Number(host(h).FailureRate) },
		"gpus":         func(h int) Value { return Whole(host(h).GPUs) },
		"gpu_model":    func(h int) Value { return Text(host(h).GPUModel) },
		"resources":    func(h int) Value { return amounts(host(h).Named, nil) },
	}).Sized("", func(h int) cluster.Resources { return host(h).Size }).with(further)
}

// Roomy adds what each host can still allocate.
func (k *Kind) Roomy(host func(index int) *cluster.Host, room func(index int) cluster.Room) *Kind {
	return k.with(Fields{
		"free_cores":     func(h int) Value { return Cores(room(h).Free[cluster.CPU]) },
		"free_memory":    func(h int) Value { return GiB(room(h).Free[cluster.Memory]) },
		"free_gpus":      func(h int) Value { return Shares(room(h).GPUs) },
		"free_resources": func(h int) Value { return amounts(host(h).Named, room(h).Named) },
	})
}

// Supplied adds what a grid, which may be nil, tells of the host that each object stands for.
func (k *Kind) Supplied(grid func() cluster.Grid, host func(index int) int) *Kind {
	known := func(read func(g cluster.Grid, host int) float64) func(int) Value {
		return func(i int) Value {
			if grid() == nil {
				return Value{}
			}
			return Number(read(grid(), host(i)))
		}
	}
	k.Fields["watts"], k.Fields["pue"] = known(cluster.Grid.Watts), known(cluster.Grid.PUE)
	for of, name := range [...]string{cluster.Price: "price", cluster.Carbon: "carbon"} {
		rate := func(g cluster.Grid, host int, at time.Duration) float64 {
			value, _ := g.Rate(cluster.Tariff(of), host, at)
			return value
		}
		k.Fields[name] = known(func(g cluster.Grid, host int) float64 { return rate(g, host, g.Now()) })
		k.Methods[name+"_at"] = &Method{At: func(i int, at time.Duration) Value {
			return known(func(g cluster.Grid, host int) float64 { return rate(g, host, at) })(i)
		}}
	}
	return k
}

// Requests returns a kind for the one request that a policy is asked about.
func Requests(name string, request func() *workload.Request, further Fields) *Kind {
	return NewKind(name, Fields{
		"id":       func(int) Value { return Text(request().ID) },
		"user":     func(int) Value { return Text(request().User) },
		"labels":   func(int) Value { return Labels(request().Labels) },
		"start":    func(int) Value { return Seconds(request().Start) },
		"duration": func(int) Value { return Seconds(request().Duration()) },
		"weight":   func(int) Value { return Number(request().Weight) },
	}).Sized("", func(int) cluster.Resources { return request().Size }).
		Needing(func(int) *cluster.Needs { return request().Needs }).with(further)
}
