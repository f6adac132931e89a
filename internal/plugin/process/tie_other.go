//go:build !linux

package process

import "os"

func tie(*os.Process) (untie func()) { return func() {} }
