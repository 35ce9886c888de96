package perf

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
)

// newAttr describes an event that takes snapshots. An ordinary user must
// exclude the kernel from the call chain as well as from the samples.
func newAttr(arch *isa.Arch, kind uint32, stackBytes uint32) *unix.PerfEventAttr {
	attr := &unix.PerfEventAttr{
		Type: kind, Size: uint32(unsafe.Sizeof(unix.PerfEventAttr{})),
		Sample_type: unix.PERF_SAMPLE_IP | unix.PERF_SAMPLE_TID | unix.PERF_SAMPLE_TIME | unix.PERF_SAMPLE_ADDR |
			unix.PERF_SAMPLE_CPU | unix.PERF_SAMPLE_PERIOD | unix.PERF_SAMPLE_CALLCHAIN |
			unix.PERF_SAMPLE_REGS_USER | unix.PERF_SAMPLE_STACK_USER,
		Bits: unix.PerfBitDisabled | unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv |
			unix.PerfBitExcludeCallchainKernel | unix.PerfBitUseClockID,
		Clockid:           unix.CLOCK_MONOTONIC,
		Sample_stack_user: stackBytes,
	}
	for bit, r := range arch.PerfRegs {
		if r != isa.None {
			attr.Sample_regs_user |= 1 << bit
		}
	}
	return attr
}

// events owns a set of open events and the rings that they write to.
type events struct {
	fds   []int
	rings [][]byte
}

func (e *events) open(attr *unix.PerfEventAttr, thread, cpu, group int) (int, error) {
	fd, err := unix.PerfEventOpen(attr, thread, cpu, group, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return -1, os.NewSyscallError("perf_event_open", err)
	}
	e.fds = append(e.fds, fd)
	return fd, nil
}

// mapRing gives an event a ring of the given size, which is a power of two, or the
// largest half of that, down to least, that the allowance of locked memory has room for.
func (e *events) mapRing(fd, size, least int) error {
	page := os.Getpagesize()
	ring, err := unix.Mmap(fd, 0, page+max(size, page), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	if err != nil && size > least {
		return e.mapRing(fd, size/2, least)
	} else if err != nil {
		return fmt.Errorf("%w: %w", ErrLockedMemory, err)
	}
	e.rings = append(e.rings, ring)
	return nil
}

// drain empties the rings into b.
func (e *events) drain(b *batch) {
	for _, ring := range e.rings {
		control, data := (*unix.PerfEventMmapPage)(unsafe.Pointer(&ring[0])), ring[os.Getpagesize():]
		head, size := atomic.LoadUint64(&control.Data_head), uint64(len(data))
		for tail := control.Data_tail; tail < head; {
			chunk := data[tail%size : min(size, tail%size+head-tail)]
			b.data = append(b.data, chunk...)
			tail += uint64(len(chunk))
		}
		atomic.StoreUint64(&control.Data_tail, head)
	}
}

// finish returns the snapshots that were drained, in order of time.
func (b *batch) finish() []isa.Snapshot {
	b.parse()
	slices.SortFunc(b.snapshots, func(a, b isa.Snapshot) int { return cmp.Compare(a.Time, b.Time) })
	return b.snapshots
}

func (e *events) close() {
	for _, ring := range e.rings {
		_ = unix.Munmap(ring) // fails only for an address that is not mapped
	}
	for _, fd := range e.fds {
		unix.Close(fd)
	}
	*e = events{}
}
