package console_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/internal/app/inspect"
	"github.com/tonnage/tonnage/internal/testkit/browsertest"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
)

func TestInABrowser(t *testing.T) {
	testenv.Long(t)
	t.Parallel()
	browser := browsertest.Start(t)
	for name, test := range map[string]func(*testing.T, client, *browsertest.Tab){
		"every page": everyPage, "keyboard": byKeyboard, "part of a plan": partOfAPlan, "replaced plan": replacedPlan, "refreshing": refreshing, "drain and maintenance": drainAndMaintenance,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c, b := simulate(t, "--apply", "--parallel", "1"), browser.Another(t)
			c.proposal()
			b.Open(c.address + "/plan?token=" + c.token)
			test(t, c, b)
		})
	}
}

// quiet expects a silent console, and no request to another origin.
func quiet(t *testing.T, c client, b *browsertest.Tab) {
	t.Helper()
	requests, console := b.Heard()
	if len(console) > 0 || slices.ContainsFunc(requests, func(url string) bool { return !strings.HasPrefix(url, c.address+"/") }) {
		t.Errorf("requests %q, console %q", requests, console)
	}
}

func everyPage(t *testing.T, c client, b *browsertest.Tab) {
	o := c.proposal()
	c.post(200, "/speed", `{"speed": 86400}`)
	await(t, "some history", func() bool {
		return len(get[inspect.VMDetail](c, "/vm?id="+o.Steps[0].VM).History.CPU.Forecast) > 0
	})
	c.post(200, "/speed", `{"speed": 1}`)
	c.post(200, "/pause", fmt.Sprintf(`{"why": %q}`, strings.Repeat("long", 50)))
	b.Resize(380, 700)
	for _, call := range calls("GET ") {
		if described().operation(call).value != nil {
			continue
		}
		b.Open(c.address + strings.TrimPrefix(call, "GET ") + about(call, o.Steps[0].From, o.Steps[0].VM))
		if over := browsertest.Value[int](b, "document.documentElement.scrollWidth - document.documentElement.clientWidth"); over > 0 {
			t.Errorf("%s scrolls sideways by %d px", call, over)
		}
		const unnamed = `[...document.querySelectorAll("input:not([type=hidden]), button, a")].filter(e => !(e.ariaLabel || e.labels?.length || e.textContent.trim() || e.title)).map(e => e.outerHTML)`
		if controls := browsertest.Value[[]string](b, unnamed); len(controls) > 0 || b.Text("h1") == "" {
			t.Errorf("%s lacks a heading, or names for %q", call, controls)
		}
		quiet(t, c, b)
	}
}

// tabTo presses Tab until an element has the focus, which must show.
func tabTo(t *testing.T, b *browsertest.Tab, selector string) {
	t.Helper()
	for range 100 {
		if b.Keys("\t"); browsertest.Value[bool](b, fmt.Sprintf("document.activeElement.matches(%q)", selector)) {
			if browsertest.Value[string](b, "getComputedStyle(document.activeElement).outlineStyle") == "none" {
				t.Errorf("the focus on %s does not show", selector)
			}
			return
		}
	}
	t.Fatalf("Tab does not reach %s", selector)
}

func byKeyboard(t *testing.T, c client, b *browsertest.Tab) {
	enter := func(keys string) { t.Helper(); b.Leave(func() { b.Keys(keys + "\r") }) }
	hosts := func() string {
		return browsertest.Value[string](b, `[...document.querySelectorAll("tbody th a")].map(a => a.textContent).join()`)
	}
	b.Follow("footer [action='/logout'] button")
	b.Open(c.address + "/vms")
	b.Await(`document.activeElement.name === "token"`)
	enter("wrong")
	b.AwaitText("[role=alert]", "not known")
	b.Await(`document.activeElement.name === "token"`)
	enter(c.token)
	b.AwaitText("h1", "12 VMs")

	want := get[inspect.List[inspect.Host]](c, "/hosts").Rows
	enter("/rack=r2")
	if got := hosts(); got != want[2].ID+","+want[3].ID {
		t.Errorf("the search finds %s", got)
	}
	for range 2 {
		tabTo(t, b, "thead a")
		enter("")
	}
	if got := hosts(); got != want[3].ID+","+want[2].ID || b.Text("[aria-sort=descending]") == "" {
		t.Errorf("sorted twice: %s", got)
	}

	o := c.proposal()
	tabTo(t, b, "nav [href='/plan']")
	enter("")
	tabTo(t, b, "#approval [name=why]")
	b.Keys("by\r keys") // Enter in a field approves nothing.
	tabTo(t, b, "#approve")
	enter("")
	if e := c.entries()[0]; e.Action != "approve" || e.Plan != o.ID || e.Why != "by keys" {
		t.Errorf("the first entry is %+v", e)
	}
}

func partOfAPlan(t *testing.T, c client, b *browsertest.Tab) {
	o := c.proposal()
	b.Follow("#pause")
	b.AwaitText("#notices", "Paused by")
	b.Click("[name=steps][value='1']")
	b.Follow("#approve")
	b.AwaitText("main", "Approved, and waiting to run")
	c.post(200, "/speed", `{"speed": 600}`)
	b.Follow("#resume")
	b.AwaitText("#last-"+o.ID+" h2", "done") // The page keeps itself up to date.
	left, done := o.Steps[0], 0
	for _, step := range c.ended(o.ID).Steps {
		if step.Done() == (step.Number == 1 || slices.Contains(step.Needs, 1)) {
			t.Errorf("%+v", step)
		} else if step.Done() {
			done++
		}
	}
	if host := get[inspect.HostDetail](c, "/host?id="+left.From); done == 0 || host.Host.State != "on" || host.VMs.Total != 1 || host.VMs.Rows[0].ID != left.VM {
		t.Errorf("after %d steps, %+v has %+v", done, host.Host, host.VMs)
	}
	quiet(t, c, b)
}

func replacedPlan(t *testing.T, c client, b *browsertest.Tab) {
	o := c.proposal()
	c.post(200, "/plan/propose", fmt.Sprintf(`{"drain": [%q]}`, o.Steps[0].Host))
	b.Await(`!document.getElementById("replaced").hidden && document.getElementById("approve").disabled`)
	if !strings.Contains(b.Text("#approval"), o.ID) {
		t.Error("the plan was swapped under its reader")
	}
	// A page that has not noticed yet fares no better.
	b.Leave(func() {
		browsertest.Value[int](b, `for (const e of document.querySelectorAll(":disabled")) e.disabled = false; document.getElementById("approve").click(), 0`)
	})
	b.AwaitText("main [role=alert]", "stale")
	b.Follow("main a")
	b.Click("#approval [name=why]")
	b.Keys("not today")
	b.Follow("#reject")
	entries := c.entries()
	if last := entries[len(entries)-1]; last.Action != "reject" || last.Why != "not today" || c.plans().Approved != nil || c.plans().Last != nil {
		t.Errorf("entries: %+v", entries)
	}
}

// refreshing answers the page's own requests with what a proxy, a busy console and a changed cluster would send.
func refreshing(t *testing.T, _ client, b *browsertest.Tab) {
	answer := func(status int, body string) {
		browsertest.Value[int](b, fmt.Sprintf(`{ const text = %s; window.fetch = async () => new Response(text, {status: %d}) }; 0`, body, status))
	}
	answer(200, `document.documentElement.outerHTML.replace('id="caution" data-basis="">', '$&Mind this')`)
	b.AwaitText("#caution", "Mind this")
	answer(502, `"<h1>Bad gateway</h1>"`)
	b.Await(`!document.getElementById("offline").hidden`)
	answer(200, `document.documentElement.outerHTML`)
	b.Await(`document.getElementById("offline").hidden`)
	answer(429, `'<title>Too many</title><body data-every="1500"><main id="main">Wait</main>'`)
	b.Await(`!document.getElementById("offline").hidden`)
	if browsertest.Value[bool](b, `document.getElementById("approve").disabled`) {
		t.Error("a passing error has ended the proposal")
	}
}

func drainAndMaintenance(t *testing.T, c client, b *browsertest.Tab) {
	host := c.proposal().Steps[0].From
	b.Open(c.address + "/host?id=" + host)
	b.Follow("[href^='/what-if?drain']")
	b.AwaitText("#verdict", "Draining 1 host takes")
	b.Follow("#propose")
	b.AwaitText("#approval", "leaves "+host+" drained")
	o := c.proposal()
	b.Follow("#approve")
	b.AwaitText("main", "under way")
	b.Follow("#stop")
	c.post(200, "/speed", `{"speed": 600}`)
	if last := c.ended(o.ID); last.Outcome != "stopped" || last.Done == len(last.Steps) {
		t.Errorf("it ended as %+v", last)
	}
	c.post(200, "/speed", `{"speed": 1}`)
	b.Follow("#resume")

	b.Follow("nav [href='/maintenance']")
	b.Follow("#choose button")
	b.AwaitText("#waves", "Wave 2")
	b.Follow("#start")
	b.AwaitText("#progress", "Wave 1")
	c.post(200, "/speed", `{"speed": 3600}`)
	b.AwaitText("#last h2", "done")
	quiet(t, c, b)
}
