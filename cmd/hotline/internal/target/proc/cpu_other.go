//go:build !linux

package proc

import "time"

// CPUTime needs Linux.
func CPUTime(int) (time.Duration, bool) { return 0, false }
