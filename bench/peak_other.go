//go:build !unix

package main

import (
	"math"
	"os"
)

// peakBytes returns NaN: this system keeps no peak for a finished process.
func peakBytes(*os.ProcessState) float64 { return math.NaN() }
