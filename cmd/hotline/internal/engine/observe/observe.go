// Package observe defines how a source of evidence other than the samples
// joins a measurement.
package observe

import "github.com/hotline-go/hotline/cmd/hotline/internal/evidence"

// An Observer watches one process for as long as it is sampled.
type Observer interface {
	// Start begins to watch a running process, and returns at once.
	Start(pid int)
	// Stop ends the watch and adds what it saw to run, or a blind spot if it
	// could not look. The process may have exited by then, so an observer
	// of /proc keeps its latest reading.
	Stop(run *evidence.Run)
}

// A Meter is an Observer that can report on one stretch after another.
type Meter interface {
	Observer
	// Lap adds to run what it saw since Start or the last Lap. It needs the pace [Manual].
	Lap(run *evidence.Run)
}
