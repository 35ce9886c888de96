package numa

import (
	"fmt"
	"os"
	"slices"
	"unsafe"
)

// Absent is what [PageNodes] gives for a page that is on no node: one that is
// not mapped, has never been written, or is swapped out.
const Absent = -1

// Pages returns an address in each page that s covers, for [PageNodes] and
// [MovePages]. Keep s alive for as long as the addresses are in use.
func Pages[T any](s []T) []uintptr {
	var zero T
	size := uintptr(len(s)) * unsafe.Sizeof(zero)
	if size == 0 {
		return nil
	}
	if escape.never {
		escape.sink = unsafe.Pointer(&s[0])
	}
	start, page := uintptr(unsafe.Pointer(&s[0])), uintptr(os.Getpagesize())
	pages := make([]uintptr, 0, size/page+2)
	for addr := start &^ (page - 1); addr < start+size; addr += page {
		pages = append(pages, addr)
	}
	return pages
}

// escape keeps the argument of Pages off the stack, where its address could change.
var escape struct {
	never bool
	sink  unsafe.Pointer
}

// PageNodes returns the node of the page at each address of the process pid, or of the caller
// if pid is 0. It does not touch the pages. For another user's process, the caller needs
// permission to trace it.
func PageNodes(pid int, addrs []uintptr) ([]int, error) {
	status, err := movePages(pid, addrs, nil)
	if withoutNUMA(err) {
		node, _ := soleNode()
		return residentPages(pid, addrs, node)
	}
	if err != nil {
		return nil, err
	}
	nodes := make([]int, len(status))
	for i, s := range status {
		nodes[i] = max(int(s), Absent)
	}
	return nodes, nil
}

// MovePages moves the pages at the given addresses of the process pid, or of
// the caller if pid is 0, to node. It skips absent pages. If others stay behind,
// the error counts them, and [PageNodes] tells which. Whole pages move, huge
// ones too, with whatever else is on them; NUMA balancing may move them back.
func MovePages(pid int, addrs []uintptr, node int) error {
	if err := Bind(node).check(); err != nil {
		return err
	}
	_, err := movePages(pid, addrs, slices.Repeat([]int32{int32(node)}, len(addrs)))
	if err != nil && !withoutNUMA(err) {
		return err
	}
	// The statuses of a move are incomplete after any failure, so look again.
	nodes, err := PageNodes(pid, addrs)
	stayed := slices.DeleteFunc(nodes, func(n int) bool { return n == node || n == Absent })
	if len(stayed) > 0 {
		return fmt.Errorf("%d of %d pages did not move to node %d: they are shared with another process or busy, or the node is full", len(stayed), len(addrs), node)
	}
	return err
}
