package numa

// Current returns the CPU that the caller is running on, and its node. Unless the thread is
// pinned, the answer may be out of date at once: use it to choose a shard, but never in place
// of a lock. Both are -1 where the system cannot tell.
//
// On amd64 it is one instruction, RDPID or else RDTSCP. Elsewhere it is a
// system call.
func Current() (cpu, node int) { return current() }
