package naming

import (
	"reflect"
	"slices"

	"github.com/hotline-go/hotline/cmd/hotline/internal/evidence"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/code/isa"
	"github.com/hotline-go/hotline/cmd/hotline/internal/target/debuginfo"
)

// inReceiver is the last resort for the operand v of the atomic instruction at pc in
// a stripped program. If the instruction is in an inlined method, and v came from
// outside that, v is taken to lie in the receiver. The receiver may be part of a
// larger object, from whose start v's offset counts. So the field at that offset must
// be of the right type, and the first that is. Otherwise v is returned as it is.
func (n *Namer) inReceiver(pc uint64, v *value) *value {
	p := n.point(pc)
	own := p.state.address(p.inst.Mem)
	if !n.stripped() || p.inst.Access != evidence.Atomic || !own.traceable() || own.typed() || own.indexed || v != nil && v.typ != nil {
		return v
	}
	frames := n.program.Frames(p.inst.PC)
	i := slices.IndexFunc(frames, func(f evidence.Frame) bool { return !evidence.IsPrimitive(f.ImportPath()) })
	if i < 0 || !frames[i].Inlined || n.arisesIn(frames[i].Function, pc, own) {
		return v
	}
	receiver := n.info.Receiver(frames[i].Function)
	if receiver == nil || receiver.Kind != reflect.Pointer {
		return v
	}
	// The compiler does not always record that the instruction is in a method of sync or sync/atomic.
	suits := func(t *debuginfo.Type) bool {
		return t.Size == int64(p.inst.Size) && reflect.Int <= t.Kind && t.Kind <= reflect.Uintptr
	}
	if i > 0 {
		primitive := n.info.Receiver(frames[i-1].Function)
		suits = func(t *debuginfo.Type) bool { return primitive != nil && t == primitive.Elem() }
	}
	if start, size, ok := firstPart(receiver.Elem(), suits); !ok || own.offset < start || own.offset >= start+size {
		return v
	}
	return &value{typ: receiver.Elem(), offset: own.offset, param: isa.None}
}

// arisesIn reports whether v's pointer is loaded or returned in code that was inlined
// from a method into the function that holds pc.
func (n *Namer) arisesIn(method string, pc uint64, v *value) bool {
	for in, s := range n.flow(n.program.Func(pc)).states() {
		source := in.PC == v.result.call || in.Op == isa.Load && v.holder != nil && equal(s.address(in.Mem).trimmed(maxUntyped-1), v.holder)
		if source && slices.ContainsFunc(n.program.Frames(in.PC), func(f evidence.Frame) bool { return f.Function == method }) {
			return true
		}
	}
	return false
}

// firstPart finds the first field of t, or of a struct in it, whose type suits.
func firstPart(t *debuginfo.Type, suits func(*debuginfo.Type) bool) (start, size int64, ok bool) {
	for _, f := range t.Fields {
		if suits(f.Type) {
			return f.Offset, f.Type.Size, true
		}
		if start, size, ok := firstPart(f.Type, suits); ok {
			return f.Offset + start, size, true
		}
	}
	return 0, 0, false
}
