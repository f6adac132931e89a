package scenario

import (
	"github.com/tonnage/tonnage/internal/yamlfile"
	"github.com/tonnage/tonnage/workload"
)

// file is a scenario as written. docs/scenario.md explains each key.
type file struct {
	Version     int                `yaml:"version" default:"1"`
	Hosts       []hostType         `yaml:"hosts,required"`
	VMs         []vmType           `yaml:"vms"`
	Tasks       *taskSource        `yaml:"tasks"`
	Usage       *usageSource       `yaml:"usage"`
	Utilisation *utilisation       `yaml:"utilisation"`
	Overcommit  overcommit         `yaml:"overcommit"`
	Migration   *migration         `yaml:"migration"`
	Shortfall   string             `yaml:"shortfall" enum:"report,wait,swap"`
	SwapPenalty float64            `yaml:"swap_penalty" default:"4"`
	Policy      string             `yaml:"policy" default:"best"`
	Interval    yamlfile.Duration  `yaml:"interval" default:"5m"`
	Duration    *yamlfile.Duration `yaml:"duration"`
}

// machine holds the keys that host and VM types share.
type machine struct {
	Name      string             `yaml:"name,required"`
	Count     *int               `yaml:"count"`
	CPU       yamlfile.Cores     `yaml:"cpu,required"`
	Speed     float64            `yaml:"speed" default:"1000"`
	Memory    yamlfile.Bytes     `yaml:"memory,required"`
	Storage   yamlfile.Bytes     `yaml:"storage"`
	Bandwidth yamlfile.Bandwidth `yaml:"bandwidth"`
}

type hostType struct {
	machine
	Power    *power         `yaml:"power"`
	OffWatts yamlfile.Watts `yaml:"off_watts"`
	Boot     transition     `yaml:"boot"`
	Shutdown transition     `yaml:"shutdown"`
}

type power struct {
	Curve []yamlfile.Watts `yaml:"curve,shorthand"`
	Idle  *yamlfile.Watts  `yaml:"idle"`
	Full  *yamlfile.Watts  `yaml:"full"`
}

type transition struct {
	Time  yamlfile.Duration `yaml:"time,shorthand"`
	Watts *yamlfile.Watts   `yaml:"watts"`
}

type vmType struct {
	machine
	Sharing      string             `yaml:"sharing" enum:"time,space,strict"`
	Arrive       yamlfile.Duration  `yaml:"arrive"`
	Leave        *yamlfile.Duration `yaml:"leave"`
	MinMemory    yamlfile.Bytes     `yaml:"min_memory"`
	MemoryShares float64            `yaml:"memory_shares" default:"1"`
}

type taskSource struct {
	Path     string   `yaml:"path,shorthand"`
	Generate *taskMix `yaml:"generate"`
}

type usageSource struct {
	Path     string    `yaml:"path,shorthand"`
	Format   string    `yaml:"format"`
	Generate *dayNight `yaml:"generate"`
	Requests *requests `yaml:"requests"`
}

type utilisation struct {
	CPU       model `yaml:"cpu"`
	Memory    model `yaml:"memory"`
	Bandwidth model `yaml:"bandwidth"`
}

type model struct{ use workload.Utilisation }

func (m *model) UnmarshalText(text []byte) (err error) {
	m.use, err = workload.ParseUtilisation(string(text))
	return err
}

type overcommit struct {
	CPU    yamlfile.Ratio `yaml:"cpu"`
	Memory yamlfile.Ratio `yaml:"memory"`
}

type migration struct {
	Model      string          `yaml:"model,shorthand" enum:"live,instant"`
	LinkShare  *yamlfile.Share `yaml:"link_share"`
	Slowdown   *yamlfile.Share `yaml:"slowdown"`
	Contend    *bool           `yaml:"contend"`
	Parallel   *int            `yaml:"parallel"`
	HoldSource *bool           `yaml:"hold_source"`
}

// assign stores an optional key's value, if the file gave one.
func assign[T, U ~int | ~int64 | ~float64](to *T, from *U) {
	if from != nil {
		*to = T(*from)
	}
}
