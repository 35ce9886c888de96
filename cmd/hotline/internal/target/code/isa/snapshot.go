package isa

import "time"

// A Snapshot is a thread caught between two instructions, by a timer or a
// breakpoint. Its addresses are those of the running process.
type Snapshot struct {
	Thread, CPU int
	Time        time.Duration // on the monotonic clock
	Period      time.Duration // the CPU time that a timer's snapshot stands for
	Point       uint64        // the address that a breakpoint was set on

	// Kernel says that the thread was in the kernel. The rest then describes the
	// place from which it went there.
	Kernel bool

	PC    uint64
	Regs  Regs
	Stack []byte // from the stack pointer up
	// Returns holds the return addresses found through frame pointers, so it
	// lacks the first if the function has not set up a frame.
	Returns []uint64
}

// A Breakpoint catches the uses of one aligned word or, if Execute is set, the
// executions of one instruction.
type Breakpoint struct {
	Addr    uint64
	Execute bool
}
