// Package bpf times each wait of one process's threads in the kernel's run
// queues, with eBPF programs on the scheduler's tracepoints.
//
// The programs are assembled here, against the running kernel's BTF, so there
// is no C source and no object file. They only read, and the kernel removes
// them when hotline exits, however it exits.
package bpf

import "time"

// Buckets is the length of a histogram. Bucket i counts the waits from 2^i up
// to 2^(i+1) ns; the last one, from 2.1 s, has no upper end.
const Buckets = 32

// Waits is what a Tracer has seen.
type Waits struct {
	Total time.Duration // all waiting, as schedstat counts it
	Own   time.Duration // the part of Total during which hotline had the CPU

	// Histogram and Rivals do not include Own.
	Histogram [Buckets]uint64
	Rivals    []Rival
}

// A Rival is another process that had the CPU while a thread waited. Each wait
// is charged to the one that stayed longest.
type Rival struct {
	PID  int // 0 if hotline runs in a PID namespace, where the number would mislead
	Name string
	Wait time.Duration
}
