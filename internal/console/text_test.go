package console_test

import (
	"encoding/csv"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/net/html"

	"github.com/tonnage/tonnage/internal/testkit/proxmoxtest"
)

const odd = `"'></title></svg><b id=x>&amp;/../%41#?\é名+{{.}}`

// links returns those of a page, and fails if a name has become an element or an attribute.
func links(t *testing.T, call, page string) (all []string) {
	root, err := html.Parse(strings.NewReader(page))
	must(t, err)
	for node := range root.Descendants() {
		for _, a := range node.Attr {
			if a.Key == "id" && a.Val == "x" || strings.ContainsAny(a.Key, `"'<`) || strings.Contains(a.Val, "ZgotmplZ") {
				t.Errorf("%s: a name has made <%s %s=%q>", call, node.Data, a.Key, a.Val)
			} else if a.Key == "href" && !strings.HasPrefix(a.Val, "#") {
				all = append(all, a.Val)
			}
		}
	}
	return all
}

func TestNamesStayText(t *testing.T) {
	t.Parallel()
	host, vm := "=h"+odd, "@v"+odd
	names := start(t, write(t, "odd.yaml", fmt.Sprintf(`
version: 1
source: %[3]q
warnings: [%[3]q]
hosts:
  - {id: %[1]q, cpu: 8, memory: 64, labels: {rack: %[3]q, cluster: %[3]q}}
  - {id: "javascript:1", cpu: 8, memory: 64}
vms:
  - {id: %[2]q, name: %[3]q, host: %[1]q, cpu: 1, memory: 1, labels: {tier: %[3]q}}
  - {id: "..", host: %[1]q, cpu: 1, memory: 1, fixed: %[3]q}
rules: [{apart: [%[2]q, ".."]}]
`, host, vm, odd)))
	seen := map[string]bool{}
	for call, a := range names.readAll(host, vm) {
		if a.StatusCode != 200 {
			t.Errorf("%s: status %d\n%s", call, a.StatusCode, a.body)
		} else if strings.HasPrefix(a.Header.Get("Content-Type"), "text/html") {
			for _, link := range links(t, call, a.body) {
				seen[link] = true
			}
		}
	}
	var ids []string
	for _, link := range slices.Sorted(maps.Keys(seen)) {
		u, err := url.Parse(link)
		must(t, err)
		page := names.want(200, "GET "+link, "").body
		if links(t, link, page); strings.Contains(page, "No host matches") || strings.Contains(page, "No running VM matches") {
			t.Errorf("%s finds nothing", link)
		}
		ids = append(ids, u.Query().Get("id"))
	}
	if !slices.Contains(ids, host) || !slices.Contains(ids, vm) {
		t.Errorf("the links lead to %q", ids)
	}
	for _, path := range []string{"/vm?id=", "/what-if?lose=", "/log?since=", "/hosts?sort=", "/hosts?"} {
		links(t, path, names.send("GET "+path+url.QueryEscape("no"+odd), "").body)
		links(t, path, names.as("").send("GET "+path+url.QueryEscape(odd), "").body)
	}
}

func TestNotesStayTextInTheLogAndItsExports(t *testing.T) {
	t.Parallel()
	c := simulate(t, "--apply")
	c.proposal()
	notes := []string{"=1+1", "+A1", "-A1", "@SUM(A1)", "=a,\"b\"\n" + odd}
	for _, note := range notes {
		c.post(409, "/plan/approve", fmt.Sprintf(`{"id": %q, "why": %[1]q}`, note))
	}
	page := c.want(200, "GET /log", "").body
	if links(t, "/log", page); !strings.Contains(html.UnescapeString(page), odd) {
		t.Errorf("the note is missing from\n%s", page)
	}
	rows, err := csv.NewReader(strings.NewReader(c.want(200, "GET "+api+"/log.csv", "").body)).ReadAll()
	must(t, err)
	lines := strings.Split(strings.TrimSpace(c.want(200, "GET "+api+"/log.jsonl?q=sum", "").body), "\n")
	if len(rows) != len(notes)+1 || len(lines) != 1 || !strings.Contains(lines[0], `"why":"@SUM(A1)"`) {
		t.Fatalf("rows %q, lines %q", rows, lines)
	}
	for i, row := range rows[1:] {
		if row[slices.Index(rows[0], "why")] != "'"+notes[i] || slices.ContainsFunc(row, func(cell string) bool { return strings.IndexAny(cell, "=+-@") == 0 }) {
			t.Errorf("row %q", row)
		}
	}
}

func TestSecretsReachNoAnswerOrLog(t *testing.T) {
	t.Parallel()
	const hookSecret = "T0000/very-secret"
	var hooked atomic.Int32
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		hooked.Add(1)
		http.Error(w, r.URL.String(), http.StatusInternalServerError)
	}))
	defer hook.Close()
	cluster := proxmoxtest.Start(t, proxmoxtest.Cluster{
		Nodes:  []proxmoxtest.Node{{Name: "a"}, {Name: "b"}},
		Guests: []proxmoxtest.Guest{{ID: 100, Node: "a", Fails: "no route"}, {ID: 101, Node: "a", Fails: "no route"}},
		Down:   true,
	})
	c := start(t, proxmoxSite(t, cluster, fmt.Sprintf("rules: [{apart: [100, 101]}]\nwebhook: %q\n", hook.URL+"/"+hookSecret)), "--apply", "--every", "1s")
	check := func(where, text string) {
		t.Helper()
		if strings.Contains(text, proxmoxtest.Secret) || strings.Contains(text, "very-secret") {
			t.Errorf("%s holds a secret:\n%s", where, text)
		}
	}
	readAll := func() {
		t.Helper()
		for call, a := range c.readAll("a", "100") {
			check(call, fmt.Sprint(a.Header, a.body))
		}
	}
	await(t, "trouble, and the webhook", func() bool { return c.status().Trouble != "" && hooked.Load() > 0 })
	c.want(503, "GET "+api+"/cluster", "")
	readAll()

	hook.Close()
	cluster.Edit(func(c *proxmoxtest.Cluster) { c.Down = false })
	o := c.proposal()
	c.post(200, "/plan/approve", fmt.Sprintf(`{"id": %q}`, o.ID))
	if last := c.ended(o.ID); last.Outcome != "failed" {
		t.Errorf("it ended as %+v", last)
	}
	readAll()

	c.post(200, "/plan/propose", `{"drain": ["b"]}`)
	cluster.Edit(func(c *proxmoxtest.Cluster) { c.Down = true })
	a := c.send("POST "+api+"/plan/approve", fmt.Sprintf(`{"id": %q}`, c.plans().Proposed.ID))
	if check("the approval", a.body); a.StatusCode == 200 {
		t.Error("an approval was taken that could not be checked")
	}
	readAll()
	if check("the log", c.log.String()); !strings.Contains(c.log.String(), "refused") {
		t.Errorf("the closed webhook is not in the log:\n%s", c.log)
	}
	must(t, filepath.WalkDir(c.state, func(path string, _ fs.DirEntry, _ error) error {
		text, _ := os.ReadFile(path)
		check(path, string(text))
		return nil
	}))
}
