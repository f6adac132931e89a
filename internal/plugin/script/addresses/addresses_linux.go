package addresses

import (
	"io"
	"log"
	"syscall"
)

func init() {
	const reserved, plenty = 4 << 30, 32 << 30
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_AS, &limit) != nil || limit.Cur >= plenty {
		return
	}
	// Starlark does without if it is refused, and logs that.
	out := log.Writer()
	log.SetOutput(io.Discard)
	_ = syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: min(limit.Cur, reserved), Max: limit.Max})
	Restore = func() {
		log.SetOutput(out)
		_ = syscall.Setrlimit(syscall.RLIMIT_AS, &limit)
	}
}
