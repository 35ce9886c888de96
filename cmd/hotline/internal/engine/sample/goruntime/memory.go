// Package goruntime reads the Go runtime's own records out of a running process:
// the bounds of heap objects, and what goroutines are waiting for.
//
// The process is not stopped, so any answer may be stale or torn. Callers treat
// them as samples. Nothing is ever written.
package goruntime

import (
	"encoding/binary"
	"io"
)

const wordSize = 8

// Memory is a process's address space. A nil *Memory has nothing readable.
type Memory struct {
	r       io.ReaderAt
	scratch []byte // for Gather
}

// NewMemory returns the memory behind r, such as an open /proc/PID/mem.
func NewMemory(r io.ReaderAt) *Memory { return &Memory{r: r} }

// Read returns as many of the n bytes at addr as are mapped.
func (m *Memory) Read(addr uint64, n int) []byte {
	if m == nil || int64(addr) <= 0 {
		return nil
	}
	buf := make([]byte, n)
	n, _ = m.r.ReadAt(buf, int64(addr)) // a short read is the answer
	return buf[:n]
}

// Word returns the word at addr.
func (m *Memory) Word(addr uint64) (uint64, bool) {
	b := m.Read(addr, wordSize)
	return uintAt(b, 0, wordSize), len(b) == wordSize
}

// uintAt returns the little-endian number of the given size in b, or zero.
func uintAt(b []byte, offset, size int64) uint64 {
	var word [wordSize]byte
	if offset >= 0 && offset+size <= int64(len(b)) {
		copy(word[:], b[offset:offset+size])
	}
	return binary.LittleEndian.Uint64(word[:])
}

// Walk follows frame pointers. It returns the top of the stack at sp, and the
// return addresses, innermost first.
func (m *Memory) Walk(sp, fp uint64) (top []byte, returns []uint64) {
	const chunk, maxFrames = 1024, 64
	top = m.Read(sp, chunk)
	for base, data := sp, top; fp != 0 && len(returns) < maxFrames; {
		if fp < base || fp-base+2*wordSize > uint64(len(data)) {
			if base, data = fp, m.Read(fp, chunk); len(data) < 2*wordSize {
				break
			}
		}
		at := int64(fp - base)
		fp, returns = uintAt(data, at, wordSize), append(returns, uintAt(data, at+wordSize, wordSize))
	}
	return top, returns
}
