package goruntime

// The heap's geometry on 64-bit Linux.
const (
	arenaSize = 64 << 20
	pageSize  = 8 << 10

	spanInUse  = 1
	spanManual = 2

	// Objects with pointers in this range of sizes start with a header.
	largestHeaderless = 512
	largestSmall      = 32 << 10
)

// An Object is a heap allocation.
type Object struct {
	Start, Size uint64 // without the allocator's header, and up to the size class
	Stack       bool   // it is a goroutine's stack, and the bounds are unset
}

// ObjectAt returns the allocation that holds addr. Objects under 16 bytes without
// pointers are packed together, and are found as their 16-byte block.
func (r *Runtime) ObjectAt(addr uint64) (Object, bool) {
	span, ok := r.spanOf(addr)
	if !ok {
		return Object{}, false
	}
	start, size := span.get("startAddr"), span.get("elemsize")
	switch state := span.get("state"); {
	case state == spanManual:
		return Object{Stack: true}, true
	case state == spanInUse && size > 0:
		o := Object{Start: addr - (addr-start)%size, Size: size}
		class := span.get("spanclass")
		if hasPointers := class&1 == 0; hasPointers && class > 1 && largestHeaderless < size && size <= largestSmall {
			o.Start, o.Size = o.Start+wordSize, o.Size-wordSize
		}
		return o, true
	}
	return Object{}, false
}

// spanOf does what the runtime's function of that name does.
func (r *Runtime) spanOf(addr uint64) (record, bool) {
	if r == nil {
		return record{}, false
	}
	arenas := r.heap.Type().Field("arenas") // [1]*[n]*heapArena
	table := arenas.Type.Elem().Elem()
	spans := table.Elem().Elem().Field("spans") // [n]*mspan
	tableAddr, _ := r.memory.Word(r.heap.Addr + r.bias + uint64(arenas.Offset))
	entries := uint64(table.Size) / wordSize
	// The table starts at address zero, or, on amd64, has that in its middle.
	for _, zero := range []uint64{entries / 2, 0} {
		index := zero + addr/arenaSize
		if tableAddr == 0 || index >= entries {
			continue
		}
		if arena, _ := r.memory.Word(tableAddr + index*wordSize); arena != 0 {
			spanAddr, _ := r.memory.Word(arena + uint64(spans.Offset) + addr%arenaSize/pageSize*wordSize)
			span := r.read(spanAddr, spans.Type.Elem().Elem())
			return span, addr-span.get("startAddr") < span.get("npages")*pageSize
		}
	}
	return record{}, false
}
