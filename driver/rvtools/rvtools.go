// Package rvtools reads a VMware inventory from a workbook that RVTools exported.
// It changes nothing, and gives one sample of use and no history.
package rvtools

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/internal/input/table"
	"github.com/tonnage/tonnage/internal/live/limit"
)

func init() {
	driver.Register(driver.Driver{
		Name: "rvtools", Extension: ".xlsx", Form: "FILE.xlsx", Summary: "an RVTools workbook, which can only be read", SelfContained: true,
		Open: func(_ context.Context, o driver.Options) (driver.Source, string, error) {
			return New(o.Address), o.Address, nil
		},
	})
}

// New returns the source for an .xlsx file, which is read at each snapshot.
func New(path string) driver.Source { return workbook(path) }

type workbook string

func (workbook) Close() error { return nil }

func (w workbook) Snapshot(ctx context.Context, _ time.Duration) (*cluster.Snapshot, error) {
	path := string(w)
	book, err := table.OpenWorkbook(path)
	if err != nil {
		return nil, err
	}
	in := &inventory{book: book, hostIDs: ids{}, hostAt: map[string][]int{}, vmsNamed: map[string][]int{}, s: &cluster.Snapshot{
		Source:     "rvtools:" + filepath.Base(path),
		Step:       5 * time.Minute, // nominal: there is one sample
		Overcommit: cluster.Overcommit{CPU: cluster.Unlimited()},
		Migration:  cluster.LiveMigration(),
	}}
	for _, read := range []func() error{in.readHosts, in.readVMs, in.readCPU, in.readMemory, in.readTime, in.pin, in.readDatastores} {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if err := read(); err != nil {
			return nil, err
		}
	}
	in.shareHostUse()
	in.countVMs()
	in.compareHosts()
	in.addRules()
	limit.Settle(in.s)
	if err := in.s.Validate(); err != nil {
		return nil, fault.Inputf("%s: %w", path, err)
	}
	return in.s, nil
}

// inventory is a snapshot in the making.
type inventory struct {
	book     *table.Workbook
	s        *cluster.Snapshot
	hosts    []place          // beside s.Hosts
	facts    []hostFacts      // beside s.Hosts
	vms      []guest          // beside s.VMs
	hostAt   map[string][]int // by name in lower case
	hostIDs  ids
	vmsNamed map[string][]int
}

func (in *inventory) warn(format string, args ...any) {
	in.s.Warnings = append(in.s.Warnings, fmt.Sprintf(format, args...))
}

// warnAt reports something about the current row.
func (in *inventory) warnAt(r *table.Reader, format string, args ...any) {
	in.warn("%s:%d: %s", r.Name(), r.Line(), fmt.Sprintf(format, args...))
}

// faulty reports a bad cell in the current row, with what follows from it.
func (in *inventory) faulty(r *table.Reader, format string, args ...any) bool {
	err := r.TakeErr()
	if err != nil {
		in.warn("%v; %s", err, fmt.Sprintf(format, args...))
	}
	return err != nil
}

// doubt marks the hosts that may run a VM which was left out: its own or, if that is not
// known, all of its cluster.
func (in *inventory) doubt(at place, cause string) {
	own := in.findHost(at)
	for host, other := range in.hosts {
		if host == own || own == cluster.NoHost && agree(at.cluster, other.cluster) && agree(at.server, other.server) {
			in.s.Hosts[host].UnknownLoad = cmp.Or(in.s.Hosts[host].UnknownLoad, cause)
		}
	}
}

// readTime takes the latest export's time: a merged workbook has a row for each vCenter.
func (in *inventory) readTime() error {
	r, err := in.sheet("vMetaData", table.Column{Name: "xlsx creation datetime", Required: true})
	if errors.Is(err, table.ErrNoSheet) {
		return nil
	}
	if err == nil {
		for r.Next() {
			at := r.Time(0)
			if !r.Dated(0) {
				r.Fail(0, "it is not a date")
			}
			if !in.faulty(r, "this time is not used") {
				in.s.Time = max(in.s.Time, at)
			}
		}
		err = r.Err()
	}
	if err != nil {
		in.warn("%v; the export's time is not known", err)
	}
	return nil
}
