package gobin

import (
	"bytes"
	"encoding/binary"
	"iter"
	"sort"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
)

// A table is the runtime's function table. debug/gosym reads it too, but gives
// neither inlining nor frame sizes. Damage yields empty answers, not errors.
type table struct {
	text     uint64 // function entries count from here
	funcData uint64 // and inlining trees from here
	quantum  uint64 // the unit of code offsets
	names    []byte
	units    []byte // for each compilation unit, offsets into files
	files    []byte
	values   []byte // tables from code offsets to values
	funcs    []byte // runtime._func records
	index    []byte // pairs of entry and offset into funcs, and a last entry
}

// Offsets in runtime._func.
const (
	funcName      = 4
	funcSP        = 16
	funcFile      = 20
	funcLine      = 24
	funcTables    = 28
	funcUnit      = 32
	funcDataCount = 43
	funcSize      = 44

	inlineIndexTable = 2
	inlineTreeData   = 3
	inlinedCallSize  = 16
	noFuncData       = ^uint32(0)
)

func (t *table) count() int { return len(t.index)/8 - 1 }

func (t *table) entry(i int) uint64 { return t.text + uint64(u32(t.index, 8*i)) }

func u32(b []byte, at int) uint32 {
	if at < 0 || at+4 > len(b) {
		return 0
	}
	return le.Uint32(b[at:])
}

func cstring(b []byte, at uint32) string {
	if int64(at) >= int64(len(b)) {
		return ""
	}
	s, _, _ := bytes.Cut(b[at:], []byte{0})
	return string(s)
}

// A Func is one compiled function.
type Func struct {
	Name       string // without type arguments
	Symbol     string // with them
	Entry, End uint64

	file        *File
	record      []byte
	inlineIndex uint32
	inlineTree  uint32
}

// Func returns the Go function that holds pc, or nil.
func (f *File) Func(pc uint64) *Func {
	t := f.table
	i := sort.Search(t.count()+1, func(i int) bool { return t.entry(i) > pc }) - 1
	if i < 0 || i >= t.count() {
		return nil
	}
	return f.funcAt(i)
}

// Funcs yields the program's Go functions, in the order of their addresses.
func (f *File) Funcs() iter.Seq[*Func] {
	return func(yield func(*Func) bool) {
		for i := range f.table.count() {
			if fn := f.funcAt(i); fn != nil && !yield(fn) {
				return
			}
		}
	}
}

func (f *File) funcAt(i int) *Func {
	t := f.table
	at := int(u32(t.index, 8*i+4))
	if at < 0 || at+funcSize > len(t.funcs) {
		return nil
	}
	r := t.funcs[at:]
	symbol := cstring(t.names, u32(r, funcName))
	fn := &Func{
		Name: evidence.StripTypeArguments(symbol), Symbol: symbol,
		Entry: t.entry(i), End: t.entry(i + 1),
		file: f, record: r, inlineTree: noFuncData,
	}
	tables := int(u32(r, funcTables))
	if tables > inlineIndexTable && r[funcDataCount] > inlineTreeData {
		fn.inlineIndex = u32(r, funcSize+4*inlineIndexTable)
		fn.inlineTree = u32(r, funcSize+4*(tables+inlineTreeData))
	}
	return fn
}

// Code returns the function's machine code.
func (fn *Func) Code() []byte { return fn.file.Read(fn.Entry, fn.End-fn.Entry) }

// FrameSize returns how far the stack pointer at pc is below its value at entry.
func (fn *Func) FrameSize(pc uint64) (int, bool) {
	size := fn.value(u32(fn.record, funcSP), pc)
	return size, size >= 0
}

// Frames returns the calls in progress at pc, innermost first. All but the last
// are inlined.
func (fn *Func) Frames(pc uint64) []evidence.Frame {
	const maxInlining = 64 // ends a cycle in a damaged tree
	var frames []evidence.Frame
	for range maxInlining {
		name, parent, ok := fn.inlinedCall(fn.value(fn.inlineIndex, pc))
		if !ok {
			break
		}
		frame := fn.frame(evidence.StripTypeArguments(cstring(fn.file.table.names, name)), pc)
		frame.Inlined = true
		frames, pc = append(frames, frame), parent
	}
	return append(frames, fn.frame(fn.Name, pc))
}

func (fn *Func) frame(name string, pc uint64) evidence.Frame {
	t := fn.file.table
	frame := evidence.Frame{Function: name}
	if file := fn.value(u32(fn.record, funcFile), pc); file >= 0 {
		frame.File = cstring(t.files, u32(t.units, 4*(int(u32(fn.record, funcUnit))+file)))
		frame.Line = max(0, fn.value(u32(fn.record, funcLine), pc))
	}
	return frame
}

// inlinedCall returns an inlined callee's name and the position of its call.
func (fn *Func) inlinedCall(i int) (name uint32, parent uint64, ok bool) {
	base := fn.file.table.funcData
	if i < 0 || base == 0 || fn.inlineTree == noFuncData {
		return 0, 0, false
	}
	call := fn.file.Read(base+uint64(fn.inlineTree)+uint64(i)*inlinedCallSize, inlinedCallSize)
	return u32(call, 4), fn.Entry + uint64(u32(call, 8)), len(call) == inlinedCallSize
}

// value looks pc up in a table of alternating steps in value and code offset.
// It returns -1 if the table has no value there.
func (fn *Func) value(table uint32, pc uint64) int {
	t := fn.file.table
	if table == 0 || int64(table) >= int64(len(t.values)) {
		return -1
	}
	value, end := -1, fn.Entry
	for p := t.values[table:]; ; {
		step, n := binary.Varint(p)
		if n <= 0 || step == 0 && end != fn.Entry {
			return -1
		}
		length, m := binary.Uvarint(p[n:])
		if m <= 0 {
			return -1
		}
		p, value, end = p[n+m:], value+int(step), end+length*t.quantum
		if pc < end {
			return value
		}
	}
}
