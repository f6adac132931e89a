package cli

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/internal/live/site"
	"github.com/tonnage/tonnage/internal/live/state"
	"github.com/tonnage/tonnage/internal/live/users"
	"github.com/tonnage/tonnage/internal/sweep"
	"github.com/tonnage/tonnage/internal/testkit/proxmoxtest"
	"github.com/tonnage/tonnage/snapshot"
)

// The files in testdata/v1 are frozen: users keep files like them, so every later
// release must open them as they are. A new version gets a folder of its own.
func enterVersion1(t *testing.T) {
	t.Helper()
	folder := t.TempDir()
	if err := os.CopyFS(folder, os.DirFS("testdata/v1")); err != nil {
		t.Fatal(err)
	}
	t.Chdir(folder)
}

func TestCommandsOpenVersion1(t *testing.T) {
	enterVersion1(t)
	for line, want := range map[string]string{
		"simulate scenario.yaml --policy none --json":                        `"duration": 14400`,
		"simulate scenario.yaml --policy bnb-cf:ratings=ratings.json --json": `"duration": 14400`,
		"log --state console --vm a --find failed":                           "to make room; the cluster said no",
		"check snapshot.json":                                                "no findings",
		"check snapshot.json plan.json":                                      "no findings",
		"schedule jobs.csv --model model.json":                               "best runs 3 of 3 jobs",
	} {
		var stdout, stderr strings.Builder
		if code := Run(t.Context(), strings.Fields(line), &stdout, &stderr); code != 0 || !strings.Contains(stdout.String(), want) {
			t.Errorf("%s: exit code %d, want %q\n%s%s", line, code, want, &stdout, &stderr)
		}
	}
}

func TestStateOfVersion1Opens(t *testing.T) {
	enterVersion1(t)
	p, err := snapshot.ReadPlan("plan.json", nil)
	if err != nil {
		t.Fatal(err)
	}
	// A run that was stopped finds its journal by the digest of the plan, written anew.
	digest, folder := sha256.New(), state.Folder("state")
	if err := snapshot.WritePlan(digest, p); err != nil {
		t.Fatal(err)
	}
	journal, err := folder.Journal(fmt.Sprintf("%x", digest.Sum(nil)))
	if err != nil || journal.Last[0].Stage != state.Done {
		t.Errorf("journal %+v, %v", journal, err)
	}
	if memory, err := folder.Memory(); err != nil || memory.Moved["a"].IsZero() {
		t.Errorf("memory %+v, %v", memory, err)
	}
	history, _, err := snapshot.Read(folder.Path("history.json"))
	if err != nil || len(history.VMs) != 2 || len(history.VMs[0].History.CPU) != 3 {
		t.Errorf("history %+v, %v", history, err)
	}
}

func TestConsoleFilesOfVersion1Open(t *testing.T) {
	enterVersion1(t)
	folder := state.Folder("console")
	if account, err := folder.Energy(); err != nil || account.Total.Saved.KWh != 0.25 || account.Hourly[0].Used.Cost != 0.5 {
		t.Errorf("energy %+v, %v", account, err)
	}
	if left, err := folder.Running(); err != nil || left.Who != "on-call" || len(left.Plan.Moves) == 0 {
		t.Errorf("running %+v, %v", left, err)
	}
	if memory, err := folder.Memory(); err != nil || memory.Pause.Who != "on-call" || !memory.Moving["a"].Abandoned {
		t.Errorf("memory %+v, %v", memory, err)
	}
	if all, err := users.Read("users.yaml"); err != nil || len(all) != 2 || all[0] != (users.User{Name: "on-call", Role: users.Approver, Digest: users.Digest("frozen")}) {
		t.Errorf("users %+v, %v", all, err)
	}
	s, err := site.Open(t.Context(), "site-changes.yaml", site.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	terms, friday := s.Terms(), time.Date(2027, 12, 17, 21, 30, 0, 0, time.UTC)
	if got := fmt.Sprint(terms.Approve, terms.Webhook); got != "[power_on repair] {https://chat.example.org/hooks/tonnage }" ||
		terms.Calendar.Closed(friday) != "" || terms.Calendar.Closed(friday.Add(-time.Hour)) == "" || terms.Calendar.Closed(friday.AddDate(0, 0, 7)) == "" {
		t.Errorf("terms %+v", terms)
	}
}

func TestSweepOfVersion1Opens(t *testing.T) {
	enterVersion1(t)
	s, err := sweep.Load(t.Context(), "sweep.yaml", "(devel)") // the release that made the results
	if err != nil {
		t.Fatal(err)
	}
	folder, err := s.Open("results")
	if err != nil {
		t.Fatal(err)
	}
	defer folder.Close()
	if left := folder.Unfinished(); s.Size() != 1 || len(left) > 0 {
		t.Errorf("of %d runs, %v are still to do", s.Size(), left)
	}
}

func TestSiteFileOfVersion1Opens(t *testing.T) {
	path, err := filepath.Abs("testdata/v1/site.yaml")
	if err != nil {
		t.Fatal(err)
	}
	p := startProxmoxSite(t, proxmoxtest.Cluster{
		Nodes:  []proxmoxtest.Node{{Name: "a"}, {Name: "b"}, {Name: "c"}},
		Guests: []proxmoxtest.Guest{{ID: 100, Node: "a"}, {ID: 101, Node: "b"}},
	})
	printed(t, "snapshot", p.Source, "--fingerprint", p.Fingerprint, "--state", "state", "--site", path, "--out", "snapshot.json")
	s, _, err := snapshot.Read("snapshot.json")
	if err != nil {
		t.Fatal(err)
	}
	b, c := s.Hosts[1], s.Hosts[2]
	got := fmt.Sprint(b.KeepOn, b.Power.Curve, b.Power.Boot.Time, b.Reserved>>30, c.KeepOn, c.Maintenance, s.Overcommit, s.Spares[0].Count, len(s.Rules))
	if want := "false [110 400] 4m0s 2 true true {4 1.5 0} 1 1"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

// Users' programs read what --out writes. Figures may change, and keys and columns may
// be added, but none may go, move or change its type.
func TestResultsKeepTheShapeOfVersion1(t *testing.T) {
	enterVersion1(t)
	for _, line := range []string{
		"simulate scenario.yaml --policy none",
		"admit requests.csv --hosts hosts.csv --policy fcfs",
		"place requests.csv --hosts hosts.csv --policy fcfs",
		"schedule jobs.csv --policy fcfs",
	} {
		args := strings.Fields(line)
		printed(t, append(args, "--out", args[0])...)
		frozen, _ := filepath.Glob(filepath.Join("out", args[0], "*"))
		if len(frozen) < 2 {
			t.Fatalf("%s has no frozen results", args[0])
		}
		for _, path := range frozen {
			now := shapeOf(t, filepath.Join(args[0], filepath.Base(path)))
			for part, kind := range shapeOf(t, path) {
				if now[part] != kind {
					t.Errorf("%s: %s was %s, and is %q", path, part, kind, now[part])
				}
			}
		}
	}
}

// shapeOf gives the place of each column in a CSV file, or the type of each key in a JSON file.
func shapeOf(t *testing.T, path string) map[string]string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	shape := map[string]string{}
	if header, _, _ := strings.Cut(string(text), "\n"); filepath.Ext(path) == ".csv" {
		for i, column := range strings.Split(header, ",") {
			shape[column] = fmt.Sprint("column ", i+1)
		}
		return shape
	}
	var summary map[string]any
	if err := json.Unmarshal(text, &summary); err != nil {
		t.Fatal(err)
	}
	for key, value := range summary {
		shape[key] = fmt.Sprintf("%T", value)
		inner, _ := value.(map[string]any)
		for part, value := range inner {
			shape[key+"."+part] = fmt.Sprintf("%T", value)
		}
	}
	shape["version"] = fmt.Sprint(summary["version"])
	return shape
}
