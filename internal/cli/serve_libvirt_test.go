//go:build linux

package cli

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/internal/live/audit"
	"github.com/tonnage/tonnage/internal/testkit/browsertest"
	"github.com/tonnage/tonnage/internal/testkit/libvirttest"
)

// logIn opens the plan of a console.
func logIn(b *browsertest.Tab, address, token string) {
	b.Open(address + "/plan")
	b.Click("[name=token]")
	b.Leave(func() { b.Keys(token + "\r") })
}

func (s libvirtSite) serve() (child *exec.Cmd, address string) {
	child, output := s.start("serve site.yaml --apply --goal repair --users users.yaml --state state --parallel 1 --listen 127.0.0.1:0")
	libvirttest.Await(s.t, "the first round", func() bool { return strings.Contains(output(), "msg=planned") || strings.Contains(output(), "g2") })
	return child, regexp.MustCompile(`(?m)^http://\S+`).FindString(output())
}

// audited returns who did each entry of an action, to which VM, and how that ended.
func (s libvirtSite) audited(action string) (all []string) {
	if err := audit.Each(s.t.Context(), filepath.Join(s.dir, "state"), audit.Filter{}, func(e audit.Entry) error {
		if e.Action == action {
			all = append(all, strings.Join(strings.Fields(e.Who+" "+e.VM+" "+e.Outcome), " "))
		}
		return nil
	}); err != nil {
		s.t.Fatal(err)
	}
	return all
}

func TestLibvirtApprovalsInABrowserAndAKill(t *testing.T) {
	t.Parallel()
	s := startLibvirtSite(t)
	a, b := s.a, s.b
	s.write("site.yaml", fmt.Sprintf("version: 1\nlibvirt: {hosts: [{id: a, uri: %q}, {id: b, uri: %q}], tunnelled: true}\nall_hosts: {cpu: 4, memory: 1}\n", a.URI, b.URI))
	a.Run(t, libvirttest.Guest{Name: "g1"})
	release := a.RunSlow(t, "g2")
	a.Run(t, libvirttest.Guest{Name: "g3"})
	expect := func(action string, want ...string) {
		t.Helper()
		if got := s.audited(action); !slices.Equal(got, want) {
			t.Fatalf("the log has %q for %s, want %q", got, action, want)
		}
	}
	onlyMoved := func(moved ...string) {
		t.Helper()
		for _, name := range []string{"g1", "g2", "g3"} {
			got, want := fmt.Sprintf("%s, %s, %d launched", a.State(t, name), b.State(t, name), b.Launches(name)), "running, undefined, 0 launched"
			if slices.Contains(moved, name) {
				want = "undefined, running, 1 launched"
			}
			if got != want {
				t.Fatalf("%s is %q on a and b, want %q", name, got, want)
			}
		}
	}
	names, tokens := []string{"day", "night"}, []string{}
	for _, name := range names {
		token, _, _ := strings.Cut(printed(t, "user", name, "--role", "approver", "--users", filepath.Join(s.dir, "users.yaml")), "\n")
		tokens = append(tokens, token)
	}
	first, address := s.serve()
	tabs := []*browsertest.Tab{browsertest.Start(t)}
	tabs = append(tabs, tabs[0].Another(t))
	page := tabs[0]
	proposeDrain := func() {
		page.Open(address + "/what-if?drain=a")
		page.Follow("#propose")
	}
	logIn(page, address, tokens[0])
	proposeDrain()
	logIn(tabs[1], address, tokens[1])
	onlyMoved()

	// Both approve the move of g1 alone, at the same instant.
	for _, tab := range tabs {
		tab.Click("#all")
		tab.Click("[aria-label*='move g1 ']")
	}
	at := time.Now().Add(300 * time.Millisecond).UnixMilli()
	for _, tab := range tabs {
		browsertest.Value[int](tab, fmt.Sprintf(`window.left = true; setTimeout(() => document.getElementById("approve").click(), %d - Date.now())`, at))
	}
	var winners []string
	for i, tab := range tabs {
		// The loser is refused, unless its page has seen the winner first and has withdrawn the button.
		tab.Await(`!window.left || document.getElementById("approve").disabled`)
		if browsertest.Value[bool](tab, `!window.left && location.pathname === "/plan"`) {
			winners = append(winners, names[i])
		}
	}
	if len(winners) != 1 {
		t.Fatalf("the winners are %q", winners)
	}
	libvirttest.Await(t, "the plan to end", func() bool { return len(s.audited("end")) > 0 })
	moves := []string{winners[0] + " g1 begun", winners[0] + " g1 done", "day g2 begun", "day g2 done"}
	expect("move", moves[:2]...)
	onlyMoved("g1")

	proposeDrain()
	page.Follow("#approve")
	libvirttest.Await(t, "g2 to be in mid-move", func() bool { return a.Sending("g2") })
	s.kill(first)
	expect("move", moves[:3]...)
	page.Await(`!document.getElementById("offline").hidden`)

	second, address := s.serve()
	defer s.kill(second)
	logIn(page, address, tokens[0])
	page.AwaitText("main", "under way")
	if !a.Sending("g2") {
		t.Fatal("the move of g2 did not last until the restart")
	}
	release()
	page.AwaitText("[id^=last-] h2", "interrupted")
	page.AwaitText("#approval", "g3") // A whole round has passed, and asks again.
	expect("move", moves...)
	expect("end", winners[0]+" done", "day interrupted")
	onlyMoved("g1", "g2")
}
