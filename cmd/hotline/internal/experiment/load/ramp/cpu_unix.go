//go:build unix

package ramp

import (
	"syscall"
	"time"
)

// ownCPU returns this process's CPU time.
func ownCPU() time.Duration {
	var u syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &u) // it fails only on bad arguments
	return time.Duration(u.Utime.Nano() + u.Stime.Nano())
}
