package process

import "io"

// Close ends the processes of any policies that have one. A run calls it when it is over.
func Close(policies ...any) {
	for _, policy := range policies {
		if closer, ok := policy.(io.Closer); ok {
			_ = closer.Close() // Its decisions are made, and have been checked.
		}
	}
}
