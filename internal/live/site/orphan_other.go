//go:build !linux

package site

import "os/exec"

// endWithUs can do nothing here: only Linux ends a process with its parent.
func endWithUs(*exec.Cmd) (release func()) { return func() {} }
