// Package perf takes snapshots of a process through Linux's perf events: by a
// software timer, which needs no hardware counters, and by breakpoints. The
// kernel does the work, so the process never waits for hotline.
package perf

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
)

// ErrLimit matches the errors of a limit on open files or locked memory that is too low.
var ErrLimit = errors.New("a limit is too low")

// Record types, and the least of the markers that a call chain is mixed with.
const (
	recordLost   = 2
	recordSample = 9
	headerSize   = 8
	firstMarker  = 1<<64 - 4095

	// The part of a header's flags that says where the thread was.
	modeMask, modeKernel = 7, 1
)

// A batch holds the snapshots of one process that have been read from rings.
// They point into its buffers, which the next batch reuses.
type batch struct {
	arch      *isa.Arch
	pid       int
	data      []byte
	returns   []uint64
	snapshots []isa.Snapshot
	lost      int64
}

func (b *batch) reset() {
	b.data, b.returns, b.snapshots = b.data[:0], b.returns[:0], b.snapshots[:0]
}

// parse reads the records in b.data.
func (b *batch) parse() {
	for data := b.data; len(data) >= headerSize; {
		kind, size := binary.NativeEndian.Uint32(data), int(binary.NativeEndian.Uint16(data[6:]))
		if size < headerSize || size > len(data) {
			return
		}
		switch body := words(data[headerSize:size]); kind {
		case recordSample:
			b.parseSample(body, binary.NativeEndian.Uint16(data[4:])&modeMask == modeKernel)
		case recordLost:
			body.next() // the event
			b.lost += int64(body.next())
		}
		data = data[size:]
	}
}

// parseSample reads the fields that newAttr asks for, in the kernel's order.
func (b *batch) parseSample(w words, kernel bool) {
	s := isa.Snapshot{PC: w.next(), Kernel: kernel}
	ids := w.next()
	if int(uint32(ids)) != b.pid { // a child of the target
		return
	}
	s.Thread, s.Time, s.Point = int(ids>>32), time.Duration(w.next()), w.next()
	s.CPU, s.Period = int(uint32(w.next())), time.Duration(w.next())

	start := len(b.returns)
	for n := w.next(); n > 0 && len(w) > 0; n-- {
		if pc := w.next(); pc < firstMarker {
			b.returns = append(b.returns, pc)
		}
	}
	if kernel && start < len(b.returns) {
		s.PC = b.returns[start]
	}
	s.Returns = b.returns[min(start+1, len(b.returns)):] // the chain starts with PC

	if abi := w.next(); abi == 0 {
		return
	}
	for _, r := range b.arch.PerfRegs {
		if r != isa.None {
			s.Regs[r] = w.next()
		}
	}
	stack := w.bytes(w.next())
	s.Stack = stack[:min(w.next(), uint64(len(stack)))]
	b.snapshots = append(b.snapshots, s)
}

// words consumes a record, and yields zeros past its end.
type words []byte

func (w *words) bytes(n uint64) []byte {
	b := (*w)[:min(n, uint64(len(*w)))]
	*w = (*w)[len(b):]
	return b
}

func (w *words) next() uint64 {
	if b := w.bytes(8); len(b) == 8 {
		return binary.NativeEndian.Uint64(b)
	}
	return 0
}
