package scenario

import (
	"time"

	"github.com/tonnage/tonnage/internal/input/yamlfile"
	"github.com/tonnage/tonnage/trace"
)

// requests says that the usage file holds one site's request counts.
type requests struct {
	VMs   int               `yaml:"vms" default:"100"`
	Day   int               `yaml:"day,required"`
	Days  int               `yaml:"days" default:"1"`
	Peak  yamlfile.Share    `yaml:"peak" default:"100%"`
	Shift yamlfile.Duration `yaml:"shift" default:"3h"`
}

func (r *requests) web() trace.Web {
	return trace.Web{VMs: r.VMs, Day: r.Day, Days: r.Days, Peak: float64(r.Peak), Shift: time.Duration(r.Shift)}
}

// requests returns how the file reads its usage, which also holds for a path
// that replaces the file's.
func (u *usageSource) requests() *requests {
	if u == nil {
		return nil
	}
	return u.Requests
}
