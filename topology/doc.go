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
//
// # Kinds of core
//
// The first of these that shows a difference decides a core's [Kind]:
//
//  1. The cpu_core, cpu_atom and cpu_lowpower devices of a hybrid Intel processor.
//  2. Arm's part number in midr_el1, without the revision.
//  3. A gap of over 15% in cpu_capacity.
//  4. A gap of over 15% in the top frequency, or else in the base frequency.
//
// So cores of one design whose speeds differ by a few percent are one kind.
//
// # Missing and bad files
//
// Only the list of CPUs is required. Other missing files leave their fields
// unknown, and a kernel without NUMA has only node 0. A file that is malformed,
// has 64 MiB or more, or lists over 8192 CPUs or 1024 nodes gives an error that
// names it. Inside a cgroup namespace, the parent cgroups' quotas cannot be seen.
// Outside Linux, Discover's error matches [errors.ErrUnsupported].
package topology
