package kubetest

import (
	"os/exec"
	"syscall"
)

// dieWithParent keeps a test that panics from leaving its servers behind.
func dieWithParent(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
