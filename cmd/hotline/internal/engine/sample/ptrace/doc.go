// Package ptrace takes snapshots of a process where perf events are denied.
//
// It traces a thread only for the moment of a snapshot: seize, interrupt, read,
// detach. In between the process is not traced at all, so its signals, the
// runtime's preemption among them, reach it without a detour through hotline.
// It never sets a breakpoint, which would outlive a killed tracer.
package ptrace
