package console_test

import (
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/internal/app"
	"github.com/tonnage/tonnage/internal/live/state"
	"github.com/tonnage/tonnage/internal/testkit/proxmoxtest"
)

func TestTheDrainOfAnEmptyHostIsApprovedAndWithdrawnFromItsPage(t *testing.T) {
	c := start(t, "sim:"+write(t, "empty.yaml", `
version: 1
goal: balance
hosts: [{name: a, count: 2, cpu: 32, memory: 64GiB, power: [130, 420]}]
vms: [{name: web, cpu: 2, memory: 8GiB}]
usage: {generate: {vms: 1, duration: 2d, mean: 20%}}
placement: best-fit
`), "--apply", "--speed", "1")
	await(t, "a round", func() bool { return c.plans().Proposed != nil })
	c.post(200, "/pause", "")
	c.post(200, "/plan/propose", `{"drain": ["a-1"]}`)
	id := c.plans().Proposed.ID
	for _, button := range [][2]string{{"Approve the drain", "/plan/approve"}, {"Withdraw the approval", "/plan/reject"}} {
		if page := c.want(200, "GET /plan", "").body; !strings.Contains(page, button[0]) {
			t.Fatalf("no button %q in\n%s", button[0], page)
		}
		c.want(303, "POST "+button[1], "id="+id, asForm)
	}
	if o := c.ended(id); o.Outcome != "stopped" || len(o.Steps) > 0 {
		t.Errorf("%+v", o)
	}
}

func TestWhatIfOnOddHosts(t *testing.T) {
	c := start(t, write(t, "odd.yaml", `
version: 1
hosts:
  - {id: "a, left", cpu: 8, memory: 32}
  - {id: a, cpu: 8, memory: 32}
  - {id: b, cpu: 8, memory: 32}
  - {id: c, cpu: 8, memory: 32, state: unknown}
vms: [{id: v, cpu: 1, memory: 2, host: "a, left"}]
`))
	answer := get[app.Answer](c, "/what-if?lose="+url.QueryEscape("a, left , b,"))
	if len(answer.Placed) != 1 || answer.Placed[0].Host != "a" || !strings.Contains(fmt.Sprint(answer.Verdict), "2 hosts is survived cannot be told") {
		t.Errorf("%+v", answer)
	}
}

func TestANewTokenKeepsTheRole(t *testing.T) {
	file := filepath.Join(t.TempDir(), "users.yaml")
	addUser(t, file, "on-call", "approver")
	for name, role := range map[string]string{"on-call": "approver", "new": "viewer"} {
		if _, note := tonnage(t, 0, "user", name, "--users", file); !strings.Contains(note, role+" "+name) {
			t.Error(note)
		}
	}
}

func TestAPauseNeedsNoSiteFile(t *testing.T) {
	folder := t.TempDir()
	tonnage(t, 0, "pause", write(t, "site.yaml", "proxmox: {"), "--state", folder)
	if state.Folder(folder).Paused() == nil {
		t.Error("it is not paused")
	}
	tonnage(t, 0, "resume", "--state", folder)
	must(t, state.Folder(folder).Paused())
	tonnage(t, 2, "pause", "--state", filepath.Join(folder, "misspelt"))
	tonnage(t, 2, "pause")
}

func TestPlanReadsASiteFileAndNamesTheHostThatHoldsItUp(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	server := proxmoxtest.Start(t, proxmoxtest.Cluster{
		Nodes:  []proxmoxtest.Node{{Name: "a"}, {Name: "b"}, {Name: "c"}, {Name: "d"}, {Name: "e", Offline: true}},
		Guests: []proxmoxtest.Guest{{ID: 100, Node: "e"}},
	})
	out, _ := tonnage(t, 0, "plan", proxmoxSite(t, server, "all_hosts: {may_sleep: true}\n"), "--goal", "pack")
	if first, _, _ := strings.Cut(out, "\n"); strings.Contains(first, "fewest") || !strings.Contains(first, "with e is freed while it") {
		t.Error(out)
	}
}

func TestBeforeAndAfterIsOfTheApprovedStepsAlone(t *testing.T) {
	c := simulate(t, "--apply")
	o := c.proposal()
	c.post(200, "/pause", "")
	c.post(200, "/plan/approve", fmt.Sprintf(`{"id": %q, "steps": [1]}`, o.ID))
	whole, part := o.Effect, c.plans().Approved.Effect
	if whole.After.Totals.Awake >= 4 || part.After.Totals.Awake != 4 || len(part.Hosts) != 2 {
		t.Errorf("whole %+v, part %+v", whole, part)
	}
}

func TestAPlanThatCostsTheSpareHostSaysSoAboveItsButton(t *testing.T) {
	c := start(t, "sim:../../examples/gpus.yaml", "--apply", "--speed", "1")
	c.proposal()
	above, below, _ := strings.Cut(c.want(200, "GET /plan", "").body, `id="approve"`)
	if !strings.Contains(above, "N+1 no longer holds") || !strings.Contains(below, ">GPUs</th>") {
		t.Error(above, below)
	}
}
