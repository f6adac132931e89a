// Package fault marks the errors that a user can mend by changing their input.
// The command exits with 2 for those, and with 1 for any other.
package fault

import (
	"errors"
	"fmt"
)

type inputError struct{ error }

func (e inputError) Unwrap() error { return e.error }

// Input marks err as the fault of the input. It returns nil for nil.
func Input(err error) error {
	if err == nil {
		return nil
	}
	return inputError{err}
}

// Inputf is fmt.Errorf, marked as the fault of the input.
func Inputf(format string, args ...any) error { return inputError{fmt.Errorf(format, args...)} }

// At is Inputf, led by the place of the fault: "tasks.csv:12: ...".
func At(file string, line int, format string, args ...any) error {
	return Inputf("%s:%d: %w", file, line, fmt.Errorf(format, args...))
}

// IsInput reports whether err, or an error that it wraps, is the fault of the input.
func IsInput(err error) bool {
	_, ok := errors.AsType[inputError](err)
	return ok
}
