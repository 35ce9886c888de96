package pool

import (
	"fmt"
	"maps"
	"runtime"
	"strings"
	"unsafe"
	"weak"
)

// A ledger records where each object was put, until it is got again. Its keys
// are weak, so that it also knows dropped objects without keeping them alive.
type ledger struct{ puts map[weak.Pointer[byte]]stack }

// A stack is deep enough to reach from checkIn to the caller of Put.
type stack [16]uintptr

func newLedger() *ledger { return &ledger{map[weak.Pointer[byte]]stack{}} }

func (l *ledger) checkIn(x unsafe.Pointer) {
	key := weak.Make((*byte)(x))
	if first, ok := l.puts[key]; ok {
		at := first.callerOfPut()
		panic(fmt.Sprintf("pool: double Put of %p, which was first put at %s:%d", x, at.File, at.Line))
	}
	var here stack
	runtime.Callers(1, here[:])
	l.puts[key] = here
}

func (s *stack) callerOfPut() runtime.Frame {
	frames := runtime.CallersFrames(s[:])
	for {
		if frame, more := frames.Next(); !more || strings.HasSuffix(frame.Function, ").Put") {
			frame, _ = frames.Next()
			return frame
		}
	}
}

func (l *ledger) checkOut(x unsafe.Pointer) { delete(l.puts, weak.Make((*byte)(x))) }

// prune forgets the objects that have been collected.
func (l *ledger) prune() {
	maps.DeleteFunc(l.puts, func(key weak.Pointer[byte], _ stack) bool { return key.Value() == nil })
}
