package scenario

import (
	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/input/form"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
	"github.com/tonnage/tonnage/workload"
)

// file is a scenario as written. docs/reference/scenario.md explains each key.
type file struct {
	Version     int                `yaml:"version" default:"1"`
	Hosts       []hostType         `yaml:"hosts"`
	Topology    string             `yaml:"topology"`
	VMs         []vmType           `yaml:"vms"`
	Tasks       *taskSource        `yaml:"tasks"`
	Binding     string             `yaml:"binding" enum:"round-robin,min-min,max-min,genetic,heft,best"`
	Usage       *usageSource       `yaml:"usage"`
	Utilisation *utilisation       `yaml:"utilisation"`
	Overcommit  form.Overcommit    `yaml:"overcommit"`
	Migration   *migration         `yaml:"migration"`
	Shortfall   string             `yaml:"shortfall" enum:"report,wait,swap"`
	SwapPenalty float64            `yaml:"swap_penalty" default:"4"`
	Placement   string             `yaml:"placement"`
	Rules       []form.Rule        `yaml:"rules"`
	Interval    yamlfile.Duration  `yaml:"interval" default:"5m"`
	Duration    *yamlfile.Duration `yaml:"duration"`
	controller

	Start        date            `yaml:"start"`
	Reservations *reservations   `yaml:"reservations"`
	Jobs         *jobSource      `yaml:"jobs"`
	Failures     *failures       `yaml:"failures"`
	Autoscale    *autoscale      `yaml:"autoscale"`
	Network      *network        `yaml:"network"`
	Flows        *flowSource     `yaml:"flows"`
	Checkpoints  *checkpoints    `yaml:"checkpoints"`
	Sites        []site          `yaml:"sites"`
	RackPowerCap *yamlfile.Watts `yaml:"rack_power_cap"`
	electricity
}

// kind holds the keys that make a host or a VM a type, of which there may be many.
type kind struct {
	Name  string `yaml:"name,required"`
	Count *int   `yaml:"count"`
}

type hostType struct {
	kind
	form.Host `require:"cpu,memory"`
	form.Scaling
	Site string `yaml:"site"`
}

type vmType struct {
	kind
	form.VM      `require:"cpu,memory"`
	Sharing      string             `yaml:"sharing" enum:"time,space,strict"`
	Arrive       yamlfile.Duration  `yaml:"arrive"`
	Leave        *yamlfile.Duration `yaml:"leave"`
	MinMemory    yamlfile.Memory    `yaml:"min_memory"`
	MemoryShares float64            `yaml:"memory_shares" default:"1"`
	DirtyRate    yamlfile.Bandwidth `yaml:"dirty_rate"`
	MaxCount     *int               `yaml:"max_count"`
	MaxCPU       yamlfile.Cores     `yaml:"max_cpu"`
	terms

	model cluster.VM
}

type autoscale struct {
	Target   yamlfile.Share    `yaml:"target" default:"70%"`
	Cooldown yamlfile.Duration `yaml:"cooldown"`
}

type taskSource struct {
	Path     string   `yaml:"path,shorthand"`
	Generate *taskMix `yaml:"generate"`
	Start    *date    `yaml:"start"`
}

type usageSource struct {
	Path     string    `yaml:"path,shorthand"`
	Format   string    `yaml:"format"`
	Generate *dayNight `yaml:"generate"`
	Requests *requests `yaml:"requests"`
	Start    *date     `yaml:"start"`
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
