package process

import "io"

// Try starts and ends a policy's process, if it has one, since only that knows its settings.
func Try(policy any) error {
	program, ok := policy.(interface{ Start() error })
	if !ok {
		return nil
	}
	defer Close(policy)
	return program.Start()
}

// Close ends the processes of any policies that have one. A run calls it when it is over.
func Close(policies ...any) {
	for _, policy := range policies {
		if closer, ok := policy.(io.Closer); ok {
			_ = closer.Close() // Its decisions are made, and have been checked.
		}
	}
}
