// Package numa places threads and memory on a Linux machine's NUMA nodes.
//
// The Go runtime knows nothing of nodes. It moves goroutines between threads,
// and reuses a heap page for any goroutine, wherever the page first landed. So
// this package offers what can be relied on:
//
//   - [Current] tells where the caller is running.
//   - [RunOnNode], [RunOnCPUs] and [RunWithPolicy] run one function on a thread
//     that is placed for as long as the function runs.
//   - [Alloc] gives memory outside the Go heap that stays on the nodes asked for.
//   - [PageNodes] and [MovePages] find and move the pages of any process.
//
// Everything works on a machine with one node, and on a kernel built without
// NUMA, where all is on node 0. On other operating systems the errors match
// [errors.ErrUnsupported]. A call that fails leaves the thread's affinity and
// policy as they were.
//
// A denied system call gives an error that names it and matches
// [io/fs.ErrPermission]. Docker denies the memory policy calls unless the container
// has the SYS_NICE capability.
//
// A thread's policy affects only new pages, and the Go heap mostly reuses old ones.
// To place a whole heap, start the program with "hotline numa run". Package
// [github.com/hotline-go/hotline/topology] lists the nodes.
package numa
