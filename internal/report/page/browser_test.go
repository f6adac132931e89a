package page_test

import (
	"encoding/csv"
	"encoding/xml"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/driver/proxmox"
	"github.com/tonnage/tonnage/internal/cli"
	"github.com/tonnage/tonnage/internal/report/page"
	"github.com/tonnage/tonnage/internal/testkit/browsertest"
	"github.com/tonnage/tonnage/internal/testkit/proxmoxtest"
	"github.com/tonnage/tonnage/internal/testkit/testenv"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open loads a page, and expects no request but that for the file, and a silent console.
func open(t testing.TB, b *browsertest.Tab, path string) {
	t.Helper()
	b.Open("file://" + path)
	if requests, console := b.Heard(); len(requests) != 1 || len(console) != 0 {
		t.Errorf("requests %q, console %q", requests, console)
	}
}

func workBesideExamples(t testing.TB) {
	work := t.TempDir()
	must(t, os.CopyFS(filepath.Join(work, "examples"), os.DirFS(filepath.Join(testenv.Root(t), "examples"))))
	t.Chdir(work)
}

// report runs a command, and returns the path of its page.
func report(t testing.TB, command string, code int) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.html")
	args := append(strings.Fields(command), "--html", path)
	var output strings.Builder
	if got := cli.Run(t.Context(), args, &output, &output); got != code {
		t.Fatalf("%s: exit code %d\n%s", command, got, &output)
	}
	return path
}

func TestEveryCommandsPage(t *testing.T) {
	b := browsertest.Start(t)
	workBesideExamples(t)
	var output strings.Builder
	if cli.Run(t.Context(), strings.Fields("generate usage --vms 3 --duration 3d --out usage.csv"), &output, &output) != 0 {
		t.Fatal(output.String())
	}
	t.Setenv(proxmox.TokenVariable, proxmoxtest.Token)
	server := proxmoxtest.Start(t, proxmoxtest.Cluster{Nodes: []proxmoxtest.Node{{Name: "a"}, {Name: "b"}}, Guests: []proxmoxtest.Guest{{ID: 100, Node: "a"}}})
	for _, c := range []struct {
		command, answer, chart string
		code                   int
	}{
		{"simulate examples/tasks.yaml", "kWh", "Tasks under", 0},
		{"compare examples/day-night.yaml --policy none,thr-mmt", "thr-mmt uses the least energy", "Hosts under thr-mmt", 0},
		{"replay examples/history.yaml --policy thr-mmt", "Left alone", "Energy against unserved work", 0},
		{"admit examples/bookings.csv --hosts examples/bookings-hosts.csv --effort 0.05", "accepts", "Bookings under best", 0},
		{"admit examples/bookings-shares.csv --machines 1..3 --effort 0.05", "Fewest machines", "Weight by fleet size", 0},
		{"place examples/vms.csv --hosts examples/vms-hosts.csv --policy list,isaps", "places", "VMs under", 0},
		{"plan examples/cluster.yaml --out plan.json", "moves", "Memory used before and after", 0},
		{"check examples/cluster.yaml", "finding", "CPU used", 3},
		{"check examples/cluster.yaml plan.json", "plan is safe", "CPU used before and after", 0},
		{"schedule examples/jobs.csv --policy fcfs,sjf", "sjf does best", "Jobs under sjf", 0},
		{"train examples/jobs.csv --effort 0.01 --out model.json", "held-back jobs", "Learning curve", 0},
		{"forecast usage.csv", "least root mean square error", "Error by model", 0},
		{"snapshot " + server.Source + " --state state --history 1h --fingerprint " + server.Fingerprint, "hosts and", "Memory allocated", 0},
	} {
		open(t, b, report(t, c.command, c.code))
		answer := browsertest.Value[string](b, `document.querySelector("h1").textContent`)
		charts := browsertest.Value[string](b, `[...document.querySelectorAll("svg")].map(s => s.ariaLabel).join()`)
		if !strings.Contains(answer, c.answer) || !strings.Contains(charts, c.chart) {
			t.Errorf("%s: answer %q, charts %q", c.command, answer, charts)
		}
		if cut := browsertest.Value[[]string](b, cutLabels); len(cut) > 0 {
			t.Errorf("%s: labels outside their chart: %q", c.command, cut)
		}
	}
}

const cutLabels = `[...document.querySelectorAll("svg text")].filter(text => {
	const a = text.getBoundingClientRect(), b = text.ownerSVGElement.getBoundingClientRect();
	return a.left < b.left - 1 || a.right > b.right + 1 || a.top < b.top - 1 || a.bottom > b.bottom + 1;
}).map(text => text.textContent)`

func TestNamesStayTextInThePageAndItsExports(t *testing.T) {
	const name = `="></title></svg><b id=x>&\_{%$é`
	p := everyChart(name, 3, 1)
	p.Tables = []page.Table{{Title: name, Header: []string{"name", "kWh"}, Rows: [][]string{{name, "1,234"}, {"[a]\nb", "-2"}}, Figures: []int{1}}}
	path := filepath.Join(t.TempDir(), "names.html")
	must(t, os.WriteFile(path, []byte(render(t, p)), 0o666))
	b := browsertest.Start(t)
	open(t, b, path)
	if got := browsertest.Value[[]string](b, `["title", "h1", "h2", "td", "svg text"].map(s => document.querySelector(s).textContent)`); !slices.Equal(got, slices.Repeat([]string{name}, 5)) {
		t.Errorf("names became %q", got)
	}
	if got := browsertest.Value[[]int](b, `["b", "svg"].map(s => document.querySelectorAll(s).length)`); got[0] != 0 || got[1] != len(p.Charts) {
		t.Errorf("%d elements made from a name, and %d charts", got[0], got[1])
	}

	var svg struct {
		XMLName xml.Name `xml:"http://www.w3.org/2000/svg svg"`
		Texts   []string `xml:"text"`
		Boxes   []struct {
			Fill string `xml:"fill,attr"`
		} `xml:"rect"`
	}
	must(t, xml.Unmarshal([]byte(b.Download("[data-save=svg]")), &svg))
	if !slices.Contains(svg.Texts, name) || svg.Boxes[0].Fill != "#fff" {
		t.Errorf("saved SVG: %+v", svg)
	}
	rows, err := csv.NewReader(strings.NewReader(b.Download("[data-save=csv]"))).ReadAll()
	must(t, err)
	if want := [][]string{{"name", "kWh"}, {"'" + name, "1234"}, {"[a] b", "-2"}}; !slices.EqualFunc(rows, want, slices.Equal) {
		t.Errorf("saved CSV: %q", rows)
	}
	const want = `\begin{tabular}{lr}
\hline
name & kWh \\
\hline
="\textgreater{}\textless{}/title\textgreater{}\textless{}/svg\textgreater{}\textless{}b id=x\textgreater{}\&\textbackslash{}\_\{\%\$é & 1,234 \\
{[}a] b & -2 \\
\hline
\end{tabular}
`
	if got := b.Download("[data-save=tex]"); got != want {
		t.Errorf("saved LaTeX:\n%s", got)
	}
}

func largeRun(t testing.TB) (path string, size int64) {
	workBesideExamples(t)
	path = report(t, "compare examples/day-night.yaml --policy none,thr-mmt --set usage.generate.vms=10000 --set interval=1h"+
		" --set hosts.0.count=700 --set hosts.1.count=1000", 0)
	info, err := os.Stat(path)
	must(t, err)
	return path, info.Size()
}

func TestTenThousandVMsStayUnderFiveMegabytes(t *testing.T) {
	if _, size := largeRun(t); size > 5e6 {
		t.Errorf("%d bytes", size)
	}
}

func BenchmarkOpenTenThousandVMs(b *testing.B) {
	path, size := largeRun(b)
	browser := browsertest.Start(b)
	for b.Loop() {
		open(b, browser, path)
		browser.Screenshot()
	}
	b.ReportMetric(float64(size), "page-bytes")
}

func TestPagePathIsCheckedFirst(t *testing.T) {
	t.Chdir(t.TempDir())
	must(t, os.WriteFile("in.yaml", []byte("kept"), 0o666))
	for path, want := range map[string]string{"./in.yaml": "of its own", "plan.json": "of its own", ".": "is a folder", "no/r.html": "cannot write", "": "needs a file name"} {
		var output strings.Builder
		code := cli.Run(t.Context(), []string{"plan", "in.yaml", "--out", "plan.json", "--html", path}, &output, &output)
		if got := fmt.Sprint(code, " ", &output); !strings.HasPrefix(got, "2 tonnage: --html") || !strings.Contains(got, want) {
			t.Errorf("--html %q: %s", path, got)
		}
	}
}
