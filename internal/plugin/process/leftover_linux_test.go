package process_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tonnage/tonnage/internal/plugin/process"
)

func TestNoProcessIsLeft(t *testing.T) {
	for ending, want := range map[string]string{"close": "", "exit": "", "crash": "mine.py:6: ZeroDivisionError", "hang": "line 7, in act"} {
		t.Run(ending, func(t *testing.T) {
			p := python(t, `import os, subprocess, time
child = subprocess.Popen(["sleep", "600"])
def act(values):
    if values == "pids":
        return [os.getpid(), child.pid]
    if values == "crash": 1 / 0
    time.sleep(600)
`, "")
			var pids []int
			if err := p.Call(&pids, "pids"); err != nil {
				t.Fatal(err)
			}
			switch ending {
			case "close":
				process.Close(p)
			case "exit":
				process.KillAll()
			default:
				if ending == "hang" {
					p.SetTimeout(50 * time.Millisecond)
				}
				if err := p.Call(&pids, ending); err == nil || !strings.Contains(err.Error(), want) {
					t.Errorf("got %v, want %q", err, want)
				}
			}
			for _, pid := range pids {
				for tries := 0; alive(pid); tries++ {
					if time.Sleep(10 * time.Millisecond); tries > 1000 {
						t.Fatalf("process %d still runs", pid)
					}
				}
			}
		})
	}
}

// alive is false for a process that only awaits its parent's notice.
func alive(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}
