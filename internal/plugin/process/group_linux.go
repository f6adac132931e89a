package process

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// tie has the kernel kill a leader's whole group when this process ends, however it does; Pdeathsig reaches only the leader.
// Whichever end of a pipe is closed first, the other signals its owner: see O_ASYNC and F_SETSIG in fcntl(2).
func tie(leader *os.Process) (untie func()) {
	var ends [2]int
	if unix.Pipe2(ends[:], unix.O_CLOEXEC) != nil {
		return func() {}
	}
	for _, end := range ends {
		for _, setting := range [][2]int{{unix.F_SETOWN, -leader.Pid}, {unix.F_SETSIG, int(unix.SIGKILL)}, {unix.F_SETFL, unix.O_ASYNC}} {
			_, _ = unix.FcntlInt(uintptr(end), setting[0], setting[1]) // The group may have ended already.
		}
	}
	return func() { _, _ = unix.Close(ends[0]), unix.Close(ends[1]) }
}
