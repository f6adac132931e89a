package site

import (
	"os/exec"
	"runtime"
	"syscall"
)

// endWithUs has a command killed if tonnage is, since the next run would start a second beside it.
// The kernel ties that to the calling thread, which is therefore kept until release.
func endWithUs(cmd *exec.Cmd) (release func()) {
	runtime.LockOSThread()
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return runtime.UnlockOSThread
}
