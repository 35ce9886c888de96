// Package topology describes a Linux machine's processors and memory, and the
// part of them that a process may use.
//
// [Discover] reads this machine. [Read] reads any file system laid out like a
// Linux root, such as a copy of another machine's /sys and /proc, and works on
// every operating system. [ReadLimits] gives the affinity, cpuset and cgroup
// quota of any process, and [Watch] follows hot-plug and quota changes.
//
// A CPU is what the kernel schedules a thread on: one hardware thread of a
// core. CPUs, nodes and packages go by the kernel's numbers, which may have
// gaps, so do not use them to index the slices of a [Topology].
//
// The levels do not always nest. A node may span packages, a cache may span
// nodes, and a node may lack CPUs or memory. Each part therefore carries the
// [Set] of CPUs that it serves, rather than a list of children.
package topology
