package scenario

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tonnage/tonnage/cluster"
	"github.com/tonnage/tonnage/internal/fault"
)

func writeTable(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "table.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestUsageInDoubtfulUnitsIsRefused(t *testing.T) {
	for rows, want := range map[string]string{
		"0,x,45\n300,x,80\n":               "a bare number is cores",
		"0,x,45%\n300,x,380%\n":            "write it as 3.8 cores",
		"0,x,1,512\n":                      "a bare number is GiB",
		"45365.41,x,0.5\n45365.42,x,0.5\n": "day numbers",
		"0,x,45%\n300,x,102%\n":            "",
		"36000,x,1\n39600,x,0.5\n":         "",
	} {
		s, err := load(t, map[string]string{"usage": writeTable(t, "time,vm,cpu,memory\n"+rows)})
		if want == "" && (err != nil || len(s.Warnings) > 0) || want != "" && (!fault.IsInput(err) || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q: got %v, want %q", rows, err, want)
		}
	}
}

func TestTasksMustNameAVMThatRunsTasks(t *testing.T) {
	for vm, valid := range map[string]bool{"w-1": true, "w-2": false, "vm-0": false} {
		_, err := load(t, map[string]string{"tasks": writeTable(t, "id,submit,length,vm\na,0,1,"+vm+"\n")})
		if valid != (err == nil) || !valid && !strings.Contains(err.Error(), "table.csv") {
			t.Errorf("a task for %s: got %v", vm, err)
		}
	}
}

func TestSlowVMIsBlamedOnItsKey(t *testing.T) {
	if _, err := load(t, map[string]string{"vms.w.speed": "0.5"}); err == nil || !strings.Contains(err.Error(), "vms.w.speed") {
		t.Errorf("got %v", err)
	}
}

func TestTasksAloneRaiseNoDoubt(t *testing.T) {
	if s, err := load(t, map[string]string{"usage": ""}); err != nil || len(s.Warnings) > 0 {
		t.Errorf("got %v, %v", s, err)
	}
}

func TestCountsDealTypesToSeries(t *testing.T) {
	s, err := loadStudy(t, oneHost+"usage: {generate: {vms: 4}}\nvms: [{name: a, count: 1, cpu: 1, memory: 1GB}, {name: b, count: 3, cpu: 1, memory: 2048MB}]")
	if err != nil {
		t.Fatal(err)
	}
	for i, want := range []int64{1, 2, 2, 2} {
		if got := s.config.VMs[i].Size[cluster.Memory]; got != want*cluster.GiB {
			t.Errorf("VM %d has %d bytes", i, got)
		}
	}
}

func TestWhatCannotBeHonouredIsRefused(t *testing.T) {
	const usage = oneHost + "usage: {generate: {vms: 4}}\n"
	for text, want := range map[string]string{
		usage + "vms: [{name: a, count: 1, cpu: 1, memory: 1}, {name: b, count: 1, cpu: 2, memory: 1}]":    "has 4 VMs",
		usage + "vms: [{name: a, leave: 1h, cpu: 1, memory: 1}]":                                           "cannot be honoured",
		oneHost + "jobs: " + writeTable(t, "set,id,submit,runtime,cpu\na,1,0,1,1\nb,1,0,1,1"):              "several sets",
		oneHost + "reservations: " + writeTable(t, "id,start,finish,cpu,weight\na,0,1,1,5\nb,0,1,1,"):      "1 of its 2 requests have no weight",
		"duration: 1h\nhosts: [{name: a, cpu: 1, memory: 1}, {name: b, cpu: 1, memory: 1, power: [1, 2]}]": "no power curve",
	} {
		if _, err := loadStudy(t, text); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v, want %q", text, err, want)
		}
	}
}
