//go:build linux

package libvirttest

import (
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// adoptGuests makes this process the parent of the QEMUs that the daemons set loose, and reaps
// each as it ends. libvirt waits for that after every probe, move and stop, and the init of a
// container may take seconds over it.
var adoptGuests = sync.OnceValue(func() error {
	ended := make(chan os.Signal, 1)
	signal.Notify(ended, unix.SIGCHLD)
	go func() {
		for range ended {
			reapGuests()
		}
	}()
	return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
})

// reapGuests leaves other children to those who wait for them.
func reapGuests() {
	names, _ := filepath.Glob("/proc/[0-9]*/comm")
	for _, file := range names {
		if name, _ := os.ReadFile(file); strings.HasPrefix(string(name), "qemu-system") {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
			_, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil) // It fails for the child of another.
		}
	}
}
