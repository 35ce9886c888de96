package daemon

import "github.com/hotline-go/hotline/cmd/hotline/internal/engine/sample"

// readProcs returns a process's GOMAXPROCS, or 0.
func readProcs(pid int) int { return sample.GOMAXPROCS(pid) }
