package goruntime

import (
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/debuginfo"
)

// A Runtime is the runtime of one process. A nil *Runtime has nothing in it.
type Runtime struct {
	*Layout
	memory *Memory

	reasons map[uint64]string
}

// New returns a process's runtime, which is nil if there is no memory or no
// description of the program. It fails if anything in [Layout] is missing.
func New(memory *Memory, info *debuginfo.Info, bias uint64) (*Runtime, error) {
	if memory == nil || info == nil {
		return nil, nil
	}
	layout, err := NewLayout(info, bias)
	if err != nil {
		return nil, err
	}
	return &Runtime{Layout: layout, memory: memory, reasons: map[uint64]string{}}, nil
}

// read copies one of the runtime's structs, and reports whether it is all there.
func (r *Runtime) read(addr uint64, extent Extent) ([]byte, bool) {
	record := r.memory.Read(addr, int(extent))
	return record, len(record) == int(extent)
}

// GOMAXPROCS returns the process's setting, or zero.
func (r *Runtime) GOMAXPROCS() int {
	if r == nil {
		return 0
	}
	size := min(r.Procs.Size, wordSize)
	return int(uintAt(r.memory.Read(r.Procs.Addr, int(size)), 0, size))
}

// Flag returns the bool at addr.
func (r *Runtime) Flag(addr uint64) bool { return uintAt(r.memory.Read(addr, 1), 0, 1) != 0 }
