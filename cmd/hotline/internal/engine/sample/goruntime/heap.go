package goruntime

// The heap's geometry on 64-bit Linux.
const (
	arenaSize = 64 << 20
	pageSize  = 8 << 10

	arenaCount = 1 << 48 / arenaSize

	spanInUse  = 1
	spanManual = 2

	// From Go 1.22 on, larger objects with pointers start with a header that
	// points to their type, unless they have a span to themselves.
	largestHeaderless = 512
)

// An Object is a heap allocation.
type Object struct {
	Start, Size uint64 // without the allocator's header, and up to the size class
	Stack       bool   // it is a goroutine's stack, and the bounds are unset
	// Type is the address in the process of the descriptor of the object's type, or
	// of its elements' type. It is zero unless the allocator has recorded it.
	Type uint64
}

// ObjectAt returns the allocation that holds addr. Objects under 16 bytes without
// pointers are packed together, and are found as their 16-byte block.
func (r *Runtime) ObjectAt(addr uint64) (Object, bool) {
	span, ok := r.spanOf(addr)
	if !ok {
		return Object{}, false
	}
	start, size := r.Span.Start.In(span), r.Span.ElemSize.In(span)
	switch state := r.Span.State.In(span); {
	case state == spanManual:
		return Object{Stack: true}, true
	case state != spanInUse || size == 0:
		return Object{}, false
	}
	o := Object{Start: addr - (addr-start)%size, Size: size}
	largeType, hasHeaders := r.Span.LargeType.In(span)
	switch class := r.Span.Class.In(span); {
	case !hasHeaders, class&1 != 0, size <= largestHeaderless: // an odd class has no pointers
	case class == 0:
		o.Type = largeType
	default:
		o.Type, _ = r.memory.Word(o.Start)
		o.Start, o.Size = o.Start+wordSize, o.Size-wordSize
	}
	return o, true
}

// spanOf does what the runtime's function of that name does.
func (r *Runtime) spanOf(addr uint64) ([]byte, bool) {
	if r == nil {
		return nil, false
	}
	table, _ := r.memory.Word(r.Arenas.Addr)
	// The table starts at address zero, or, on amd64, has that in its middle.
	for _, zero := range []uint64{arenaCount / 2, 0} {
		index := zero + addr/arenaSize
		if table == 0 || index >= arenaCount {
			continue
		}
		if arena, _ := r.memory.Word(table + index*wordSize); arena != 0 {
			spanAddr, _ := r.memory.Word(arena + uint64(r.Arena.Spans.Offset) + addr%arenaSize/pageSize*wordSize)
			span, ok := r.read(spanAddr, r.Span.Extent)
			return span, ok && addr-r.Span.Start.In(span) < r.Span.Pages.In(span)*pageSize
		}
	}
	return nil, false
}
