//go:build !linux

package main

import (
	"math"
	"os"
)

// peakMiB is measured on Linux only. Elsewhere the table shows NaN.
func peakMiB(*os.ProcessState) float64 { return math.NaN() }
