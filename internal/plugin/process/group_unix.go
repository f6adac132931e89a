//go:build unix

package process

import (
	"os"
	"syscall"
)

func killGroup(leader *os.Process) {
	_ = syscall.Kill(-leader.Pid, syscall.SIGKILL) // The group may be empty already.
	_ = leader.Kill()                              // The leader may have left it.
}
