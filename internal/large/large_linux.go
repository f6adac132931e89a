package large

import "syscall"

// preferHugePages is only advice, so a refusal does no harm.
func preferHugePages(memory []byte) { _ = syscall.Madvise(memory, syscall.MADV_HUGEPAGE) }
