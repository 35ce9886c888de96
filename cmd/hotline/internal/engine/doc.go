// Package engine makes recordings with the sampling engine: it builds or finds a
// target, runs it under the engine and the other observers, and times it. Its
// functions return an error if there is nothing to report. If the target fails
// or is interrupted, they return what was seen, with Failure set.
//
// Every way to observe a program belongs below it: sampling (sample), the cache
// model (model), Go's profiles and traces (pprof), and the kernel's counters
// (observe). They produce evidence, and draw no conclusions. The area may import
// base, evidence, target and experiment/timing.
package engine
