// Package forecast predicts a modelled benchmark's throughput. Its functions are pure.
//
// The model engine counts; this package gives the counts time. An operation takes what it took
// on one real CPU, plus its waits for other cores. Contended lines are queues that serve one
// core at a time (lines.go). Locks are played out by Go's rules for spinning, parking and waking
// (locks.go). Each collection stops all cores for its serial part. The range comes from doing
// it all again with every doubtful figure at its best and at its worst (scenario.go).
package forecast

import (
	"math"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// An Obstacle is why a run has no forecast.
type Obstacle string

// The obstacles.
const (
	Untimed   Obstacle = "untimed"   // it is no benchmark, or it did not run on one CPU
	FewOps    Obstacle = "few-ops"   // there were too few operations to keep the cores busy
	Sleeps    Obstacle = "sleeps"    // it mostly waits for I/O or timers
	Bandwidth Obstacle = "bandwidth" // it would ask far more of memory than the machine has
)

const (
	// OpsPerCore is the fewest operations that show how a core does in a steady state.
	OpsPerCore = 4
	// Margin widens the range for what no scenario holds, such as clocks that slow down as
	// more cores get busy.
	Margin = 1.2
	// dominates is the factor from which something that is not modelled decides the result.
	dominates = 2
)

// A Forecast is a benchmark's predicted throughput on the modelled machine.
type Forecast struct {
	// Speedup is the throughput on all cores over that on one, and Low to High its range.
	Speedup, Low, High float64
	// Best is the speed-up in the best scenario.
	Best float64
	// Unseen is the part of an operation's time that its ticks cannot account for.
	Unseen float64
	// NsPerOp is the time for an operation on all cores, as a benchmark would print it.
	NsPerOp float64
	Spent

	w         *workload
	scenarios [restless + 1]float64 // ns per operation
}

// Spent says where the cores' time goes, in CPUs. The parts add up to the run's CPUs.
type Spent struct {
	Work float64
	// Lines and Locks are in the order of the run's.
	Lines []float64
	Locks []LockTime
	// Scattered is the stalls on lines that are handed over, or that seldom move.
	Scattered float64
	GC        float64
	// Waiting is for goroutines that wait for one another, other than at a mutex.
	Waiting float64
	Unused  float64
}

// LockTime is the CPUs that a lock keeps stalled or spinning, and idle.
type LockTime struct{ Busy, Idle float64 }

// A Cure is what a change would remove.
type Cure struct {
	Lines map[int]float64 // parts of their misses, from 0 to 1
	Locks map[int]bool
	GC    bool
}

// Of returns a run's forecast, or else why it has none.
func Of(run *evidence.Run) (*Forecast, Obstacle) {
	m := run.Model
	if m == nil || m.Hardware == nil || m.Ops <= 0 || m.Work <= 0 || m.Elapsed <= 0 || run.Failure != "" {
		return nil, Untimed
	}
	if m.Ops < int64(OpsPerCore*run.CPUs) && parallelism(run)*Margin < float64(run.CPUs) {
		return nil, FewOps
	}
	if m.Native == nil || m.Native.NsPerOp <= 0 || m.Alone <= 0 {
		return nil, Untimed
	}
	if m.Native.Busy*dominates < 1 {
		return nil, Sleeps
	}
	f := &Forecast{w: newWorkload(run)}
	var spent [len(f.scenarios)]Spent
	for i, s := range scenarios(m.Hardware) {
		f.scenarios[i], spent[i] = f.w.solve(s, Cure{})
	}
	alone := m.Native.NsPerOp
	fetching := float64(m.Fills) / float64(m.Ops) * float64(run.LineSize) / m.Hardware.Bandwidth
	if fetching > dominates*f.scenarios[expected] {
		return nil, Bandwidth
	}
	f.NsPerOp, f.Spent = f.scenarios[expected], spent[expected]
	f.Speedup, f.Unseen = alone/f.NsPerOp, max(0, 1-seenTick/f.w.tick)
	f.Best = max(f.Speedup, alone/f.scenarios[best])
	f.Low = alone / (slices.Max(f.scenarios[:]) + fetching) / Margin
	f.High = min(alone/slices.Min(f.scenarios[:])*Margin, max(f.Speedup, f.w.workers))
	return f, ""
}

// Gain returns how many times faster the benchmark would be with a cure.
func (f *Forecast) Gain(cure Cure) float64 {
	ns, _ := f.w.solve(scenarios(f.w.hardware)[expected], cure)
	return max(1, f.NsPerOp/ns)
}

// Change returns how many times faster one benchmark would be than another on the same machine,
// and the range of that. What is doubtful about the machine is the same for both. Their
// timings on one CPU were not made in turn, so the range also allows that a difference in the
// length of their ticks is noise, up to a factor of two.
func Change(before, after *Forecast) (speedup, low, high float64) {
	low = math.Inf(1)
	steady := *after.w
	steady.tick = min(max(before.w.tick, steady.tick/2), steady.tick*2)
	steady.ns = steady.tick * steady.run.Model.Alone
	for i, s := range scenarios(steady.hardware) {
		ns, _ := steady.solve(s, Cure{})
		low = min(low, before.scenarios[i]/max(ns, after.scenarios[i]))
		high = max(high, before.scenarios[i]/min(ns, after.scenarios[i]))
	}
	return before.NsPerOp / after.NsPerOp, low / Margin, high * Margin
}
