package evidence

import "time"

// A RunQueue says how long a process's threads were ready to run but had no
// CPU. Every time but Wall is a sum over threads or CPUs.
type RunQueue struct {
	PID  int           `json:"pid"`
	Wall time.Duration `json:"wall_ns"`
	CPUs int           `json:"cpus"` // that its affinity allows

	// From the threads' schedstat files. Wait includes time stopped by a quota.
	Run        time.Duration `json:"run_ns"`
	Wait       time.Duration `json:"wait_ns"`
	Timeslices int64         `json:"timeslices"`

	// Traced is Wait as eBPF measured it, and zero if eBPF was not used.
	Traced time.Duration `json:"traced_ns,omitempty"`
	// Untraced says why eBPF was not used, if it was wanted.
	Untraced string `json:"untraced,omitempty"`
	// Own is the part of Wait that hotline caused. Without eBPF it is an upper
	// bound: hotline's CPU time.
	Own time.Duration `json:"own_ns"`

	// Others is what other processes, hotline apart, used of the allowed CPUs,
	// and Steal is what the hypervisor withheld of them.
	Others time.Duration `json:"others_ns"`
	Steal  time.Duration `json:"steal_ns"`

	// Load is hotline's time on the allowed CPUs while it sent the target load.
	// Interrupts is their time in interrupts meanwhile, which that traffic
	// causes and some kernels charge to no process.
	Load       time.Duration `json:"load_ns,omitempty"`
	Interrupts time.Duration `json:"interrupts_ns,omitempty"`

	// Histogram[i] counts the waits from 2^i up to 2^(i+1) ns, Own left out.
	// Without eBPF, each wait counts as its thread's mean between two readings.
	Histogram []int64 `json:"histogram,omitempty"`
	// Rivals are the processes that had the CPU meanwhile, the costliest first.
	// Only eBPF sees them.
	Rivals []Rival `json:"rivals,omitempty"`
	// Neighbours are the busiest processes that may use its CPUs, the busiest first.
	Neighbours []Neighbour `json:"neighbours,omitempty"`
}

// A Neighbour is another process, and the CPU time that it used on any CPU.
type Neighbour struct {
	Name string        `json:"name"`
	PID  int           `json:"pid"`
	CPU  time.Duration `json:"cpu_ns"`
}

// A Rival is the processes of one name that kept the target waiting.
type Rival struct {
	Name string        `json:"name"`
	PID  int           `json:"pid,omitempty"` // zero if there were several, or it is unknown
	Wait time.Duration `json:"wait_ns"`
}
