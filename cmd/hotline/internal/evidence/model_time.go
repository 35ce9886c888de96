package evidence

import "errors"

// What turns the model's counts into time. Recordings from before it had time hold none of it.

// Hardware describes a modelled machine. Times are in nanoseconds.
type Hardware struct {
	Name string `json:"name"` // as -machine takes it
	// Assumed says that the user named no machine, so the real one may differ widely.
	Assumed bool `json:"assumed,omitempty"`
	// Tiers holds the time for a line to pass between two cores, the nearest first.
	Tiers []Tier `json:"tiers"`
	// Miss is how many times as long a miss stalls its core. Between cores that take turns, as
	// in Tiers, the next request is already on its way.
	Miss float64 `json:"miss"`
	// Keep is how long a core can use a line that others have asked for, as a part of a transfer.
	Keep float64 `json:"keep"`
	// Spin is one round of a mutex's busy waiting.
	Spin float64 `json:"spin_ns"`
	// ThreadWake is the time to wake an idle CPU. GoroutineWake is the time until another
	// CPU takes over a goroutine whose waker keeps running.
	ThreadWake    float64 `json:"thread_wake_ns"`
	GoroutineWake float64 `json:"goroutine_wake_ns"`
	// WakeCall is what it costs the waker to wake a CPU.
	WakeCall float64 `json:"wake_call_ns"`
	// Bandwidth is that of all the memory, in bytes per nanosecond.
	Bandwidth float64 `json:"gb_per_s"`
}

// Check reports figures that no machine has.
func (h *Hardware) Check() error {
	const second = 1e9
	figures := []float64{h.Miss, h.Keep, h.Spin, h.ThreadWake, h.GoroutineWake, h.WakeCall, h.Bandwidth}
	for _, t := range h.Tiers {
		figures = append(figures, t.Ns)
	}
	for _, x := range figures {
		if x < 1e-3 || x > second || len(h.Tiers) == 0 {
			return errors.New("a latency or bandwidth of the machine is missing, or beyond belief")
		}
	}
	return nil
}

// A Tier is a group of cores that are equally far apart, such as a die or a socket.
type Tier struct {
	Cores int     `json:"cores,omitempty"` // in a group; zero in the last tier, which has them all
	Ns    float64 `json:"ns"`
}

// Native is a benchmark timed on one CPU of the recording machine, without instrumentation.
type Native struct {
	NsPerOp float64 `json:"ns_per_op"` // of CPU time
	// Busy is the part of the time in which it wanted the CPU. For the rest it slept.
	Busy float64 `json:"busy"`
	// CyclesPerOp counts collections, and CycleNs is the part of one that more CPUs do
	// not shorten: its pauses, and the marking of a tiny heap.
	CyclesPerOp float64 `json:"gc_cycles_per_op,omitempty"`
	CycleNs     float64 `json:"gc_serial_ns,omitempty"`
}

// GapBuckets is the length of [Misses.Again].
const GapBuckets = 10

// Misses counts the accesses that had to wait for another core: transfers, and writes to
// lines that others had copies of.
type Misses struct {
	Reads int64 `json:"reads,omitempty"`
	// FirstReads are the Reads that took a line from its writer. The others can be served together.
	FirstReads int64 `json:"first_reads,omitempty"`
	Atomics    int64 `json:"atomics,omitempty"`
	Stores     int64 `json:"stores,omitempty"`
	// Retries counts failed compare-and-swaps. They and the loads before them are in no other count.
	Retries int64 `json:"retries,omitempty"`
	// Again[i] counts the misses that came from 2^i to 2^(i+1) ticks after the same goroutine's
	// last miss on the same line.
	Again [GapBuckets]int64 `json:"again,omitzero"`
	// Sharers is the mean number of cores that use one of the lines.
	Sharers float64 `json:"sharers,omitempty"`
}

// Holds says how the locks that pass between cores were held. Those that are taken under
// another such lock count as its data.
type Holds struct {
	Writes     int64 `json:"writes,omitempty"` // exclusive holds
	WriteTicks int64 `json:"write_ticks,omitempty"`
	Reads      int64 `json:"reads,omitempty"`
	ReadTicks  int64 `json:"read_ticks,omitempty"`
	// Moves counts the Writes whose core was not the last to hold the lock. MoveMisses are the
	// misses under those, and StayMisses under the other Writes.
	Moves      int64 `json:"moves,omitempty"`
	MoveMisses int64 `json:"move_misses,omitempty"`
	StayMisses int64 `json:"stay_misses,omitempty"`
	Lines      int64 `json:"lines,omitempty"` // on which those misses fell
	// Hottest is the busiest lock's part of the holds, and Overlap the chance that two holds
	// are of the same lock.
	Hottest float64 `json:"hottest"`
	Overlap float64 `json:"overlap"`
}
