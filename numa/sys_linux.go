package numa

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
	"os"
	"strconv"
	"unsafe"

	"github.com/hotline-go/hotline/topology"
	"golang.org/x/sys/unix"
)

const wordBytes = bits.UintSize / 8

// Flags of get_mempolicy, and of mbind and move_pages.
const (
	flagMemsAllowed = 1 << 2

	flagStrict = 1 << 0
	flagMove   = 1 << 1
)

// callError names a failed system call and, if it was denied, how to allow it.
func callError(call string, errno unix.Errno) error {
	switch errno {
	case 0:
		return nil
	case unix.EPERM, unix.EACCES:
		return fmt.Errorf("the system call %s is denied (%w); allow it in the seccomp profile, "+
			"or in Docker add --cap-add SYS_NICE", call, errno)
	}
	return os.NewSyscallError(call, errno)
}

func getcpu() (cpu, node int) {
	var c, n uint32
	if _, _, errno := unix.RawSyscall(unix.SYS_GETCPU, uintptr(unsafe.Pointer(&c)), uintptr(unsafe.Pointer(&n)), 0); errno != 0 {
		return -1, -1
	}
	return int(c), int(n)
}

// getAffinity avoids unix.CPUSet, which stops at 1024 CPUs.
func getAffinity() (mask, error) {
	for size := 1024; ; size *= 8 {
		m := make(mask, size/bits.UintSize)
		n, _, errno := unix.RawSyscall(unix.SYS_SCHED_GETAFFINITY, 0, uintptr(size/8), uintptr(unsafe.Pointer(&m[0])))
		if errno == 0 {
			return m[:n/wordBytes], nil
		}
		if errno != unix.EINVAL || size > 8192 {
			return nil, callError("sched_getaffinity", errno)
		}
	}
}

func setAffinity(m mask) error {
	_, _, errno := unix.Syscall(unix.SYS_SCHED_SETAFFINITY, 0, uintptr(len(m)*wordBytes), uintptr(unsafe.Pointer(&m[0])))
	return callError("sched_setaffinity", errno)
}

// maxnode is m's length as the policy calls take it: they read one bit fewer
// than they are told.
func (m mask) maxnode() uintptr { return uintptr(len(m)*bits.UintSize + 1) }

func getMempolicy(flags uintptr) (Policy, error) {
	var mode int32
	m := make(mask, maxNodes/bits.UintSize)
	_, _, errno := unix.Syscall6(unix.SYS_GET_MEMPOLICY, uintptr(unsafe.Pointer(&mode)), uintptr(unsafe.Pointer(&m[0])), m.maxnode(), 0, flags, 0)
	return Policy{mode: int(mode), nodes: m.set()}, callError("get_mempolicy", errno)
}

func getPolicy() (Policy, error) { return getMempolicy(0) }

// allowedNodes returns the nodes that have memory and are in the thread's cpuset.
func allowedNodes() (topology.Set, error) {
	p, err := getMempolicy(flagMemsAllowed)
	return p.nodes, err
}

func setPolicy(p Policy) error {
	m := maskOf(p.nodes)
	_, _, errno := unix.Syscall(unix.SYS_SET_MEMPOLICY, uintptr(p.mode), uintptr(unsafe.Pointer(&m[0])), m.maxnode())
	return callError("set_mempolicy", errno)
}

func mapMemory(size int) ([]byte, error) {
	mapping, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, fmt.Errorf("mmap of %d bytes: %w", size, err)
	}
	return mapping, nil
}

func unmapMemory(mapping []byte) error { return os.NewSyscallError("munmap", unix.Munmap(mapping)) }

func bindMemory(mapping []byte, p Policy) error {
	var flags uintptr
	if !p.nodes.IsEmpty() {
		flags = flagMove | flagStrict
	}
	m := maskOf(p.nodes)
	_, _, errno := unix.Syscall6(unix.SYS_MBIND, uintptr(unsafe.Pointer(&mapping[0])), uintptr(len(mapping)),
		uintptr(p.mode), uintptr(unsafe.Pointer(&m[0])), m.maxnode(), flags)
	if errno == unix.EIO {
		return fmt.Errorf("mbind: some pages could not move to nodes %v, which may be full: %w", p.nodes, errno)
	}
	return callError("mbind", errno)
}

// movePages returns each page's node, or a negative errno. If nodes is nil it
// moves nothing.
func movePages(pid int, addrs []uintptr, nodes []int32) ([]int32, error) {
	if pid < 0 || pid > math.MaxInt32 {
		return nil, fmt.Errorf("no process %d: %w", pid, unix.ESRCH)
	}
	status := make([]int32, len(addrs))
	_, _, errno := unix.Syscall6(unix.SYS_MOVE_PAGES, uintptr(pid), uintptr(len(addrs)), uintptr(unsafe.Pointer(unsafe.SliceData(addrs))),
		uintptr(unsafe.Pointer(unsafe.SliceData(nodes))), uintptr(unsafe.Pointer(unsafe.SliceData(status))), flagMove)
	switch {
	case errno == unix.ESRCH:
		return nil, fmt.Errorf("no process %d: %w", pid, errno)
	case errno == unix.EACCES && len(nodes) > 0:
		return nil, fmt.Errorf("move_pages: node %d is outside the cpuset of process %d: %w", nodes[0], pid, errno)
	case errno == unix.EPERM:
		return nil, fmt.Errorf("the system call move_pages is denied (%w); another user's process needs CAP_SYS_PTRACE, "+
			"and a container's seccomp profile must allow the call", errno)
	}
	return status, callError("move_pages", errno)
}

// residentPages stands in for move_pages on a kernel without NUMA.
func residentPages(pid int, addrs []uintptr, node int) ([]int, error) {
	process := "self"
	if pid != 0 {
		process = strconv.Itoa(pid)
	}
	pagemap, err := os.Open("/proc/" + process + "/pagemap")
	if err != nil {
		return nil, err
	}
	defer pagemap.Close()
	const present = 1 << 63
	nodes := make([]int, len(addrs))
	for i, addr := range addrs {
		var entry [8]byte
		offset := int64(addr/uintptr(os.Getpagesize())) * int64(len(entry))
		if _, err := pagemap.ReadAt(entry[:], offset); err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		if nodes[i] = Absent; binary.NativeEndian.Uint64(entry[:])&present != 0 {
			nodes[i] = node
		}
	}
	return nodes, nil
}
