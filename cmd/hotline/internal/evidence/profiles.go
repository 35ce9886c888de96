package evidence

import "time"

// Contention holds the runtime's mutex and block profiles. They get places
// right and sizes wrong: neither sees spinning on a sync.Mutex, nor the wait to
// be scheduled after Unlock.
type Contention struct {
	Wall time.Duration `json:"wall_ns,omitempty"` // zero if they cover a process's whole life
	// Holders is the mutex profile: the time that others waited, by the stack
	// that unlocked. It includes the runtime's own locks.
	Holders []Sample `json:"holders,omitempty"`
	// Waiters is the block profile, idle waits included.
	Waiters []Wait `json:"waiters,omitempty"`
}

// Allocations holds the runtime's allocation profile.
type Allocations struct {
	Wall  time.Duration `json:"wall_ns,omitempty"`    // zero if it covers a process's whole life
	Live  int64         `json:"live_bytes,omitempty"` // at the end; an estimate
	Sites []Allocation  `json:"sites,omitempty"`
}

// An Allocation is what one stack allocated.
type Allocation struct {
	Stack   StackID `json:"stack"`
	Objects int64   `json:"objects"`
	Bytes   int64   `json:"bytes"`
}

// Switches counts a process's context switches.
type Switches struct {
	Wall        time.Duration `json:"wall_ns"`
	Threads     int           `json:"threads"`
	Voluntary   int64         `json:"voluntary"`   // a thread went to sleep
	Involuntary int64         `json:"involuntary"` // the kernel took its CPU
}
