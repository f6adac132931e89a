package sweep_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tonnage/tonnage/internal/cli"
	"github.com/tonnage/tonnage/internal/testkit/slurmtest"
)

// Under the name tonnage, the test binary is the command. A task dies without a
// word if it is the one to remove the file "lose-one", or while "lose-all" exists.
func TestMain(m *testing.M) {
	if !strings.HasSuffix(os.Args[0], "tonnage") {
		os.Exit(m.Run())
	}
	if home := os.Getenv("HOME"); os.Args[1] == "sweep-worker" {
		if _, err := os.Stat(home + "/lose-all"); err == nil || os.Remove(home+"/lose-one") == nil {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		}
	}
	os.Exit(cli.Main())
}

func TestOnRealSlurm(t *testing.T) {
	c := slurmtest.Start(t, 3)
	self, err := os.Executable()
	must(t, err)
	program := c.WriteFile("it's $tonnage", []byte(read(t, self)))
	c.WriteFile("small.yaml", []byte(small))
	c.WriteFile("sweep.yaml", []byte(grid))
	c.Output(program, "sweep", "sweep.yaml", "--out", "local")
	tasks := func(states string) []string {
		return strings.Fields(c.Output("squeue", "-h", "-r", "-t", states, "-o", "%i"))
	}
	start := func(file, out string, options ...string) (*exec.Cmd, func() string) {
		cmd := c.Command(program, append([]string{"sweep", file, "--out", out, "--on", "slurm"}, options...)...)
		log, err := os.Create(filepath.Join(t.TempDir(), "log"))
		must(t, err)
		cmd.Stderr = log
		must(t, cmd.Start())
		t.Cleanup(func() { _, _ = cmd.Process.Kill(), log.Close() })
		return cmd, func() string { return read(t, log.Name()) }
	}

	// Killed with all its runs held in the queue, it picks them up and repeats only the lost one.
	const out = `o'ut $(false) 100%a`
	first, _ := start("sweep.yaml", out, "--sbatch=--hold")
	c.Await("8 held tasks", func() bool { return len(tasks("PD")) == 8 })
	must(t, first.Process.Kill())
	_ = first.Wait()
	c.WriteFile("lose-one", nil)
	second, said := start("sweep.yaml", out)
	c.Await("the runs to be picked up", func() bool { return strings.Contains(said(), "picked up 8 runs") })
	c.Output("scontrol", "release", strings.Join(tasks("PD"), ","))
	if err := second.Wait(); err != nil || strings.Count(said(), "lost the run") != 1 || len(tasks("all")) != 9 {
		t.Fatalf("%v, with tasks %v\n%s", err, tasks("all"), said())
	}
	sameFiles(t, filepath.Join(c.Dir, "local"), filepath.Join(c.Dir, out))

	// Ctrl-C cancels its own jobs and no others.
	other := strings.TrimSpace(c.Output("sbatch", "--parsable", "--hold", "--wrap=true"))
	third, said := start("sweep.yaml", "stopped", "--sbatch=--hold")
	c.Await("8 more held tasks", func() bool { return len(tasks("PD")) == 9 })
	must(t, third.Process.Signal(os.Interrupt))
	if _ = third.Wait(); third.ProcessState.ExitCode() != 1 || fmt.Sprint(tasks("PD,R")) != "["+other+"]" {
		t.Errorf("%v, leaving %v\n%s", third.ProcessState, tasks("PD,R"), said())
	}

	// A run that is always lost fails in the end.
	c.WriteFile("lose-all", nil)
	c.WriteFile("one.yaml", []byte("{scenario: small.yaml, policies: [none]}"))
	fourth, said := start("one.yaml", "lost")
	if fourth.Wait() == nil || strings.Count(said(), "submitted") != 3 || !strings.Contains(read(t, c.Dir, "lost/runs.csv"), "lost on Slurm 3 times") {
		t.Error(said())
	}
}
