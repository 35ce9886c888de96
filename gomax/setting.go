package gomax

import (
	"os"
	"runtime"
	"runtime/metrics"
	"strconv"
)

// pinned reports whether the GOMAXPROCS variable holds a value that the runtime accepts.
func pinned() bool {
	n, err := strconv.ParseInt(os.Getenv("GOMAXPROCS"), 10, 32)
	return err == nil && n > 0
}

// takeOver ends the runtime's automatic updates of GOMAXPROCS, and returns a function that
// puts back the value or the automatic mode that it found. Neither may run on a thread with
// its own affinity, because the runtime would compute the default from that affinity.
func takeOver() (restore func()) {
	found, automatic := runtime.GOMAXPROCS(0), isAutomatic()
	runtime.GOMAXPROCS(found)
	if automatic {
		return runtime.SetDefaultGOMAXPROCS
	}
	return func() { runtime.GOMAXPROCS(found) }
}

// isAutomatic reports whether the runtime was choosing GOMAXPROCS, and leaves it
// doing so. The runtime does not say, and a fixed value may equal the default;
// but SetDefaultGOMAXPROCS stops the world only if it has something to change.
//
// It wrongly reports a fixed value if the limits have changed since the runtime last looked,
// or if another goroutine stops the world in the same microseconds.
func isAutomatic() bool {
	before := worldStops()
	runtime.SetDefaultGOMAXPROCS()
	return worldStops() == before
}

// worldStops counts the stop-the-world pauses so far that were not for the GC.
func worldStops() (n uint64) {
	sample := []metrics.Sample{{Name: "/sched/pauses/total/other:seconds"}}
	metrics.Read(sample)
	for _, count := range sample[0].Value.Float64Histogram().Counts {
		n += count
	}
	return n
}
