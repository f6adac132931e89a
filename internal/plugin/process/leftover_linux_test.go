package process_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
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
			awaitEnd(t, pids...)
		})
	}
}

func TestNoProcessOutlivesAKill(t *testing.T) {
	const variable = "KILLED_BY_TEST"
	if os.Getenv(variable) != "" {
		p := python(t, "import os, subprocess\ndef act(values): return [os.getpid(), subprocess.Popen(['sleep', '60']).pid]\n", "")
		var pids []int
		if err := p.Call(&pids, 0); err != nil {
			t.Fatal(err)
		}
		fmt.Println(pids[0], pids[1])
		t.Fatal(syscall.Kill(os.Getpid(), syscall.SIGKILL))
	}
	python(t, "", "")
	cmd := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), variable+"=1", "TMPDIR="+t.TempDir())
	printed, _ := cmd.Output()
	var policy, child int
	if _, err := fmt.Sscan(string(printed), &policy, &child); err != nil {
		t.Fatalf("%v: %s", err, printed)
	}
	awaitEnd(t, policy, child)
}

func awaitEnd(t *testing.T, pids ...int) {
	for _, pid := range pids {
		for tries := 0; alive(pid); tries++ {
			if time.Sleep(10 * time.Millisecond); tries > 1000 {
				t.Fatalf("process %d still runs", pid)
			}
		}
	}
}

// alive is false for a process that only awaits its parent's notice.
func alive(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err == nil && !strings.Contains(string(stat), ") Z ")
}
