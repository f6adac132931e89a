//go:build !linux && !darwin

package folder

import "errors"

const canExchange = false

func exchange(string, string) error { return errors.ErrUnsupported }
