package daemon

import "github.com/hotline-go/hotline/internal/sample"

// readProcs returns a process's GOMAXPROCS, or 0.
func readProcs(pid int) int { return sample.GOMAXPROCS(pid) }
