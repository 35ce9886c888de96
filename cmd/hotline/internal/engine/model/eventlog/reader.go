package eventlog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
)

// Limits above anything that the runtime writes.
const (
	maxString = 4096
	maxFields = 1 << 20
)

// An Event is a record that is not a definition. The kinds say which fields are set.
type Event struct {
	Kind  uint8
	Size  uint8 // or a core, or a mark
	Home  uint8
	Stack uint32
	Addr  uint64 // or a goroutine, or a number
	Clock uint64
	A, B  uint64 // the words that follow the head, and the stamp or clock if there is one
	Name  string
}

// A Frame is one call in a stack.
type Frame struct {
	Function, File string
	Line           int
}

// A Type is a Go type, as far as its own bytes go: pointers are not followed.
type Type struct {
	Name    string // as source code in another package writes it; empty if package reflect made it
	Package string // import path; empty unless the type is named
	Kind    reflect.Kind
	Size    int64
	Elem    *Type // of an array
	Fields  []Field
}

// A Field is a field of a struct.
type Field struct {
	Name   string
	Offset int64
	Type   *Type
}

// Tables holds a stream's definitions. The runtime bounds their number.
type Tables struct {
	Stacks [][]uint64         // return addresses, innermost first; stack 0 is unknown
	Frames map[uint64][]Frame // by return address, innermost first
	Types  map[uint32]*Type   // by the low half of the address
}

// A Reader decodes a stream.
type Reader struct {
	Tables
	in     io.Reader
	buf    []byte
	unread []byte
	err    error
	clock  uint64
}

// NewReader returns a Reader of in.
func NewReader(in io.Reader) *Reader {
	return &Reader{
		Tables: Tables{Stacks: [][]uint64{nil}, Frames: map[uint64][]Frame{}, Types: map[uint32]*Type{}},
		in:     in,
		buf:    make([]byte, 256<<10),
	}
}

// Next reads the next event into e. It returns io.EOF when the stream ends,
// even within a record, as that of a killed program does.
func (r *Reader) Next(e *Event) error {
	// Nearly all records are accesses, locks and turns: two words, already read.
	if len(r.unread) >= 16 && r.unread[0] <= EvRun && r.err == nil {
		head, second := binary.LittleEndian.Uint64(r.unread), binary.LittleEndian.Uint64(r.unread[8:])
		r.unread = r.unread[16:]
		e.Kind, e.Size, e.Addr = uint8(head), uint8(head>>8), head>>16
		r.finishPair(e, second)
		return r.err
	}
	return r.nextSlow(e)
}

func (r *Reader) nextSlow(e *Event) error {
	for r.err == nil {
		head := r.word()
		e.Kind, e.Size, e.Addr = uint8(head), uint8(head>>8), head>>16
		switch e.Kind {
		case EvRead, EvLoad, EvWrite, EvStore, EvSend, EvRecv, EvWait, EvLock, EvRLock, EvUnlock, EvRetry, EvRun:
			r.finishPair(e, r.word())
		case EvAlloc:
			r.finishPair(e, r.word())
			e.A, e.B = r.word(), r.word()
		case EvProgress:
			e.Clock, e.A, e.B = r.word(), r.word(), r.word()
		case EvMark:
			e.Name = r.string()
		case EvWake, EvHolder, EvStart, EvPinned:
			e.A = r.word()
		default:
			r.define(e)
			continue
		}
		return r.err
	}
	return r.err
}

// finishPair decodes the word after the head: a clock or a stamp.
func (r *Reader) finishPair(e *Event, w uint64) {
	if e.Kind == EvRun {
		r.clock, e.Clock = w, w
		return
	}
	r.clock += uint64(uint32(w>>32) - uint32(r.clock))
	e.Stack, e.Home, e.Clock = uint32(w&(1<<24-1)), uint8(w>>24), r.clock
	if int(e.Stack) >= len(r.Stacks) {
		r.fail("stack %d is not defined", e.Stack)
	}
	if e.Kind <= EvRecv && (e.Size == 0 || e.Addr%Unit+uint64(e.Size) > Unit) {
		r.fail("an access of %d bytes at %#x", e.Size, e.Addr)
	}
}

func (r *Reader) define(e *Event) {
	switch e.Kind {
	case EvStack:
		if e.Addr != uint64(len(r.Stacks)) {
			r.fail("stack %d is out of order", e.Addr)
		}
		pcs := make([]uint64, e.Size)
		for i := range pcs {
			pcs[i] = r.word()
		}
		r.Stacks = append(r.Stacks, pcs)
	case EvPC:
		frames := make([]Frame, e.Size)
		for i := range frames {
			frames[i] = Frame{Line: int(r.word()), Function: r.string(), File: r.string()}
		}
		r.Frames[e.Addr] = frames
	case EvType:
		t := &Type{Kind: reflect.Kind(e.Size), Size: int64(r.word()), Elem: r.Types[uint32(r.word())]}
		fields := r.word()
		if t.Name, t.Package = r.string(), r.string(); fields > maxFields {
			r.fail("a struct of %d fields", fields)
		}
		if strings.HasPrefix(t.Name, "*") || strings.HasPrefix(t.Name, "struct {") {
			t.Package = "" // It has methods, but no name.
		}
		for ; fields > 0 && r.err == nil; fields-- {
			if f := (Field{Offset: int64(r.word()), Type: r.Types[uint32(r.word())], Name: r.string()}); f.Type != nil {
				t.Fields = append(t.Fields, f)
			}
		}
		r.Types[uint32(e.Addr)] = t
	default:
		r.fail("a record of kind %d", e.Kind)
	}
}

func (r *Reader) word() uint64 {
	if len(r.unread) < 8 && !r.fill(8) {
		return 0
	}
	w := binary.LittleEndian.Uint64(r.unread)
	r.unread = r.unread[8:]
	return w
}

func (r *Reader) string() string {
	n := r.word()
	if n > maxString {
		r.fail("a string of %d bytes", n)
		return ""
	}
	padded := int(n+7) &^ 7
	if len(r.unread) < padded && !r.fill(padded) {
		return ""
	}
	s := string(r.unread[:n])
	r.unread = r.unread[padded:]
	return s
}

// fill reads until n bytes are unread.
func (r *Reader) fill(n int) bool {
	if r.err != nil {
		return false
	}
	kept := copy(r.buf, r.unread)
	got, err := io.ReadAtLeast(r.in, r.buf[kept:], n-kept)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	r.unread, r.err = r.buf[:kept+got], err
	return err == nil
}

func (r *Reader) fail(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf("the program's stream of events is damaged: "+format, args...)
	}
}
