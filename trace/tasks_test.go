package trace

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/internal/fault"
	"github.com/tonnage/tonnage/workload"
)

func tasksFromText(t *testing.T, text string) ([]workload.Task, []string, error) {
	path := filepath.Join(t.TempDir(), "tasks.csv")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Tasks(path)
}

func TestTasksWithDetailsAndTimestamps(t *testing.T) {
	got, warnings, err := tasksFromText(t, "id,submit,length (MI),cpu,memory,cpu_use\n"+
		"a,1700000001,5,2,50%,ramp 10% 90% 5m\nb,1700000000,0,,50%,ramp 10% 90% 5m\nc,1700000000,1\n")
	detail := &workload.Detail{CPU: workload.Ramp{From: 0.1, To: 0.9, Over: 5 * time.Minute}, Memory: workload.Ask{Share: 0.5}}
	want := []workload.Task{
		{ID: "a", Submit: time.Second, Length: 5, Cores: 2, Detail: detail}, {ID: "b", Cores: 1, Detail: detail}, {ID: "c", Length: 1, Cores: 1},
	}
	if !reflect.DeepEqual(got, want) || got[0].Detail != got[1].Detail || len(warnings) != 1 {
		t.Errorf("got %v, %v, %v", got, warnings, err)
	}
}

func TestBadTaskRows(t *testing.T) {
	for rows, want := range map[string]string{
		"2,0,1\n1,0,1\n2,0,1": `:4: column "id": "2" is also on line 2`,
		"1,-1,1":              "before time 0", "1,0,-1": "negative", "1,0,1,0.5": "whole number", "1,0,1,1,50": "0 to 100%", "": "no tasks",
	} {
		if _, _, err := tasksFromText(t, "id,submit,length,cpu,cpu_use\n"+rows); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", rows, err, want)
		}
	}
}

func TestACircleOfTasksNamesItsLine(t *testing.T) {
	const diamond = "id,submit,length,after\nd,0,1,b c\nb,0,1,a\nc,0,1,a\na,0,1,"
	if _, _, err := Tasks(savedTable(t, diamond)); err != nil {
		t.Error(err)
	}
	for after, want := range map[string]string{"b": `:3: .*"b after a after b"`, "a": `:5: .*"a after a"`} {
		if _, _, err := Tasks(savedTable(t, diamond+after)); err == nil || !regexp.MustCompile(want).MatchString(err.Error()) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
