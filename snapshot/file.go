package snapshot

import (
	"errors"
	"math"
	"strings"
	"time"

	"github.com/tonnage/tonnage/internal/input/form"
	"github.com/tonnage/tonnage/internal/input/units"
	"github.com/tonnage/tonnage/internal/input/yamlfile"
)

// file is a snapshot as written. docs/reference/snapshot.md explains each key.
type file struct {
	Version    int               `yaml:"version"`
	Source     string            `yaml:"source"`
	Warnings   []string          `yaml:"warnings"`
	Time       instant           `yaml:"time"`
	Step       yamlfile.Duration `yaml:"step"`
	Overcommit form.Overcommit   `yaml:"overcommit"`
	Migration  form.Migration    `yaml:"migration"`
	MinHostsOn int               `yaml:"min_hosts_on"`
	Hosts      []hostKeys        `yaml:"hosts,required"`
	VMs        []vmKeys          `yaml:"vms"`
	Stopped    []stoppedKeys     `yaml:"stopped"`
	Unmatched  []string          `yaml:"unmatched"`
	Moving     []moveKeys        `yaml:"moving"`
	Rules      []form.Rule       `yaml:"rules"`
}

type hostKeys struct {
	ID          string `yaml:"id,required"`
	form.Host   `require:"cpu,memory"`
	State       string          `yaml:"state" enum:"on,off,booting,shutting-down,unknown"`
	Fenced      bool            `yaml:"fenced"`
	UnknownLoad string          `yaml:"unknown_load"`
	OwnCPU      yamlfile.Cores  `yaml:"own_cpu"`
	OwnMemory   yamlfile.Memory `yaml:"own_memory"`
}

type stoppedKeys struct {
	ID   string `yaml:"id,required"`
	Name string `yaml:"name"`
	Host string `yaml:"host"`
	// Leaves is set if the VM leaves its host when that is drained.
	Leaves *termsKeys `yaml:"leaves"`
}

type termsKeys struct {
	form.Tags
	Fixed string   `yaml:"fixed"`
	Hosts []string `yaml:"hosts"`
	Why   string   `yaml:"why"`
}

type vmKeys struct {
	ID         string `yaml:"id,required"`
	Name       string `yaml:"name"`
	form.VM    `require:"cpu,memory"`
	GPUs       []int   `yaml:"gpu_devices"`
	Host       string  `yaml:"host,required"`
	Fixed      string  `yaml:"fixed"`
	Stopped    bool    `yaml:"stopped"`
	MovedAt    instant `yaml:"moved_at"`
	CPUUsed    string  `yaml:"cpu_used"`
	MemoryUsed string  `yaml:"memory_used"`
	History    struct {
		CPU    yamlfile.Samples `yaml:"cpu"`
		Memory yamlfile.Samples `yaml:"memory"`
	} `yaml:"history"`
}

type moveKeys struct {
	VM string `yaml:"vm,required"`
	// Name and DiskBytes are only for the reader.
	DiskBytes int64  `yaml:"disk_bytes"`
	Name      string `yaml:"name"`
	From      string `yaml:"from"`
	To        string `yaml:"to,required"`
	GPUs      []int  `yaml:"gpu_devices"`
	Reason    string `yaml:"reason"`
	After     []int  `yaml:"after"`
}

// instant is a date and time, counted from the Unix epoch.
type instant time.Duration

func (i *instant) UnmarshalText(text []byte) error {
	t, zoned := units.Date(string(text))
	if !zoned {
		return errors.New("expected a date, time and zone, such as 2026-03-01T12:00:00Z")
	}
	if !time.Unix(0, t.UnixNano()).Equal(t) {
		return errors.New("the year must be from 1678 to 2261")
	}
	*i = instant(t.UnixNano())
	return nil
}

// usedShare reads one measurement, an amount or a percentage, as a share of size.
func usedShare(text string, size int64, amount func(string) (int64, error)) (float32, error) {
	var share float64
	var err error
	if strings.HasSuffix(text, "%") {
		share, err = units.Share(text)
	} else {
		var used int64
		used, err = amount(text)
		share = float64(used) / float64(max(size, 1))
	}
	if err == nil && (share < 0 || share > math.MaxFloat32) {
		err = errors.New("it is negative or too large")
	}
	return float32(share), err
}
