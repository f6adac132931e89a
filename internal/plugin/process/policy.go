package process

import "io"

// program is a policy that may have a process. Errorf tells it from one of the user's in Go with a Start of its own.
type program interface {
	Start() error
	Errorf(format string, args ...any) error
}

// Start starts the processes of any policies that have one, since only those know their faults and settings.
// A run calls it first, as it may never ask for a decision.
func Start(policies ...any) error {
	for _, policy := range policies {
		if p, ok := policy.(program); ok {
			if err := p.Start(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Try starts and ends the processes of any policies that have one.
func Try(policies ...any) error {
	defer Close(policies...)
	return Start(policies...)
}

// Close ends the processes of any policies that have one. A run calls it when it is over.
func Close(policies ...any) {
	for _, policy := range policies {
		if closer, ok := policy.(io.Closer); ok {
			_ = closer.Close() // Its decisions are made, and have been checked.
		}
	}
}
