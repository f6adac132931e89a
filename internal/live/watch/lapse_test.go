package watch

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/driver"
	"github.com/tonnage/tonnage/snapshot"
)

func TestAnApprovalLapses(t *testing.T) {
	inOffice(t, "when it is withdrawn, which pauses nothing", func(o *office) {
		p := o.open()
		o.freeze(time.Minute)
		o.must(o.approve(p))
		o.must(o.Reject("on-call", "", p.ID))
		o.after(3 * time.Minute)
		o.endedAs(Stopped)
		o.must(o.Folder.Paused())
	})
	inOffice(t, "as does that of a drain with no steps", func(o *office) {
		o.Truth.VMs[3].Host = 0
		drain := NewOrder(&snapshot.Plan{Basis: o.open().Plan.Basis, Drain: []int{3}}, nil)
		o.freeze(time.Minute)
		o.must(o.Propose("on-call", "", drain))
		o.must(o.approve(drain))
		o.must(o.Stop("on-call", ""))
		o.after(time.Second)
		o.endedAs(Stopped)
	})
	inOffice(t, "when its caller has gone", func(o *office) {
		p := o.open()
		gone, leave := context.WithCancel(o.Context())
		leave()
		o.must(refused(o.Approve(gone, "on-call", "", p.ID, nil), "withdrawn"))
		o.after(3 * time.Minute)
		o.endedAs(Stopped)
	})
	inOffice(t, "in a kill, and the next watch says so once", func(o *office) {
		p, left := o.open(), o.TempDir()
		o.freeze(time.Minute)
		o.must(o.approve(p))
		o.must(os.CopyFS(left, os.DirFS(o.options.Apply.State)))
		for range 2 {
			o.shut()
			o.options.Apply.State = left
			o.open()
		}
		if o.after(3 * time.Minute); strings.Count(o.story(), "end interrupted") != 1 {
			o.Error(o.story())
		}
	})
	inOffice(t, "at once while the site's own steps run", func(o *office) {
		p := o.open()
		o.terms.Approve = []Kind{Move}
		for o.Board().Running == nil {
			o.pass(10 * time.Second)
		}
		o.must(refused(o.approve(p), "need no approval"))
		o.pass(3 * time.Minute)
	})
}

func TestAVMKeepsItsSizeWhileItsHostIsSilent(t *testing.T) {
	size := cluster.Resources{cluster.CPU: 4000, cluster.Memory: 8192}
	past := &cluster.Snapshot{Hosts: []cluster.Host{{ID: "a"}}, VMs: []cluster.VM{{ID: "v", Size: size}}}
	now := &cluster.Snapshot{Hosts: []cluster.Host{{ID: "a", State: cluster.Unknown}}, VMs: []cluster.VM{{ID: "v", Labels: cluster.Labels{driver.SizeLabel: "unknown"}}}}
	if recall(now, past); now.VMs[0].Size != size {
		t.Error(now.VMs[0].Size)
	}
}
