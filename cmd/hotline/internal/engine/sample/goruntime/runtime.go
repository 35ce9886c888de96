package goruntime

import (
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/debuginfo"
)

// A Runtime is the runtime of one process. Its layout comes from the program's
// debug information, so it follows Go's releases.
type Runtime struct {
	memory *Memory
	bias   uint64

	gomaxprocs, allgs, waitReasons, heap *debuginfo.Global

	reasons map[uint64]string
}

// New returns a process's runtime, or nil if there is no way to read it.
func New(memory *Memory, info *debuginfo.Info, bias uint64) *Runtime {
	if memory == nil || info == nil {
		return nil
	}
	r := &Runtime{
		memory: memory, bias: bias, reasons: map[uint64]string{},
		gomaxprocs: info.Global("runtime.gomaxprocs"), allgs: info.Global("runtime.allgs"),
		waitReasons: info.Global("runtime.waitReasonStrings"), heap: info.Global("runtime.mheap_"),
	}
	if r.gomaxprocs == nil || r.allgs == nil || r.waitReasons == nil || r.heap == nil {
		return nil
	}
	return r
}

// A record is a copy of one of the runtime's structs.
type record struct {
	typ  *debuginfo.Type
	data []byte
}

func (r *Runtime) read(addr uint64, t *debuginfo.Type) record {
	const largest = 4096 // of the structs that are read whole
	return record{t, r.memory.Read(addr, int(min(t.Size, largest)))}
}

// get returns the integer or pointer that a chain of field names leads to.
func (rec record) get(names ...string) uint64 {
	t, offset := rec.typ, int64(0)
	for _, name := range names {
		f := t.Field(name)
		t, offset = f.Type, offset+f.Offset
	}
	return uintAt(rec.data, offset, min(t.Size, wordSize))
}

// GOMAXPROCS returns the process's setting, or zero.
func (r *Runtime) GOMAXPROCS() int {
	if r == nil {
		return 0
	}
	return int(r.read(r.gomaxprocs.Addr+r.bias, r.gomaxprocs.Type()).get())
}
