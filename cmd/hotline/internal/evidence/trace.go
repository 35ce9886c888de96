package evidence

import "time"

// A Trace sums up an execution trace. Tracing slows a program, so its
// proportions are worth more than its absolute times.
type Trace struct {
	Wall  time.Duration `json:"wall_ns"`
	Procs int           `json:"procs"` // GOMAXPROCS
	// Running is the time that Ps spent on the program's own goroutines, and
	// Parallel the part of Wall in which two or more of those ran.
	Running  time.Duration `json:"running_ns"`
	Parallel time.Duration `json:"parallel_ns,omitempty"`
	// System is the time of Ps on the runtime's goroutines other than GC
	// workers: the sweeper, the scavenger and the tracer itself.
	System time.Duration `json:"system_ns,omitempty"`

	Parks []Park `json:"parks,omitempty"` // the costliest
	// Queued is the wait for a P after being woken or created, and Preempted
	// the same after being preempted.
	Queued    Latency `json:"queued,omitzero"`
	Preempted Latency `json:"preempted,omitzero"`

	GC Collector `json:"gc,omitzero"`
}

// A Park is a place where goroutines left their P, or with [ReasonGo] the go
// statement that made them.
type Park struct {
	Stack  StackID `json:"stack"`
	Reason string  `json:"reason"`
	Count  int64   `json:"count"`
	// Blocked is the time asleep, Woken the time from then until running, and
	// Ran the time running until the next Park. For a lock, Woken is the wait to
	// be scheduled after Unlock.
	Blocked time.Duration `json:"blocked_ns,omitempty"`
	Woken   time.Duration `json:"woken_ns,omitempty"`
	Ran     time.Duration `json:"ran_ns,omitempty"`
	// Idle is the time of idle Ps that these goroutines could have used. No idle
	// time counts twice: it goes to the collector, then to runnable goroutines,
	// then to those asleep on locks, sends and receives, in that order.
	Idle time.Duration `json:"idle_ns,omitempty"`
	// Locked counts the times that a P had to change threads to resume the
	// goroutine, as it must for one locked to its thread.
	Locked int64 `json:"locked,omitempty"`
}

// A Latency sums up a set of delays. Its quantiles are good to about 6%.
type Latency struct {
	Count  int64         `json:"count"`
	Total  time.Duration `json:"total_ns"`
	Median time.Duration `json:"median_ns"`
	P99    time.Duration `json:"p99_ns"`
	Max    time.Duration `json:"max_ns"`
}

// A Collector is what the garbage collector did during a trace.
type Collector struct {
	Cycles  int64         `json:"cycles"`
	Marking time.Duration `json:"marking_ns"` // the part of Wall in mark phases
	// Stops are the stops of the world, the program's own included, and Stopping
	// the part of each that was spent waiting for goroutines to be preempted.
	Stops    Latency `json:"stops,omitzero"`
	Stopping Latency `json:"stopping,omitzero"`

	// These are times of Ps. Workers leaves out marking by Ps that had nothing
	// else to do; Assists and Sweeping are part of [Trace.Running]; Idle is the
	// time that Ps were stopped, or idle while goroutines waited for the collector.
	Workers  time.Duration `json:"workers_ns,omitempty"`
	Assists  time.Duration `json:"assists_ns,omitempty"`
	Sweeping time.Duration `json:"sweeping_ns,omitempty"`
	Idle     time.Duration `json:"idle_ns,omitempty"`

	Allocated int64 `json:"allocated_bytes,omitempty"`
	// Live and Goal are the means over the cycles of the heap that was marked
	// and of the heap goal that followed from it.
	Live int64 `json:"live_bytes,omitempty"`
	Goal int64 `json:"goal_bytes,omitempty"`
	// Payers are the stacks that were made to assist, sweep or start a cycle.
	// Each of them was allocating, called runtime.GC, or stopped the world.
	Payers []Sample `json:"payers,omitempty"`
}
