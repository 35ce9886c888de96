package runtime

// Writing the stream. All of this runs on the system stack, and allocates nothing.

import (
	"internal/abi"
	"unsafe"
)

const (
	hlMaxDepth     = 20
	hlShallowDepth = 9 // once the table of stacks is half full
)

var hlOut struct {
	n       int
	closed  bool
	flushed int64 // nanotime
	words   [1 << 13]uint64
}

//go:nosplit
func hlHead(kind, size, addr uintptr) uint64 { return uint64(kind | size<<8 | addr<<16) }

func hlPut(w uint64) {
	if hlOut.n == len(hlOut.words) {
		hlFlush()
	}
	hlOut.words[hlOut.n] = w
	hlOut.n++
}

func hlPut2(a, b uint64) {
	if hlOut.n+2 > len(hlOut.words) {
		hlFlush()
	}
	hlOut.words[hlOut.n], hlOut.words[hlOut.n+1] = a, b
	hlOut.n += 2
}

func hlPutString(s string) {
	s = s[:min(len(s), 4096)]
	hlPut(uint64(len(s)))
	for ; len(s) > 0; s = s[min(len(s), 8):] {
		var w uint64
		for i := range min(len(s), 8) {
			w |= uint64(s[i]) << (8 * i)
		}
		hlPut(w)
	}
}

// hlFlush blocks, holding the only P, until the model has caught up.
func hlFlush() {
	const interrupted = -4 // EINTR
	for done := 0; done < hlOut.n*8 && !hlOut.closed; {
		n := write(uintptr(hlSet[SetPipe]), add(unsafe.Pointer(&hlOut.words), uintptr(done)), int32(hlOut.n*8-done))
		if n > 0 {
			done += int(n)
		} else if n != interrupted {
			hlOut.closed = true
		}
	}
	hlOut.n, hlOut.flushed = 0, nanotime()
}

func hlProgress() {
	if hl.cur != 0 {
		hlAccount()
	}
	hlPut2(hlHead(EvProgress, 0, uintptr(hl.procs)), max(hl.clock, hl.now))
	hlPut2(hl.work, hl.overlap)
}

// hlAnnounce says who is running, before the first record of a turn.
func hlAnnounce() {
	hl.announced = true
	hlPut2(hlHead(EvRun, uintptr(hl.core), uintptr(hl.cur.ptr().hl.id)), hl.clock)
}

func hlPutAccess() {
	if !hl.announced {
		hlAnnounce()
	}
	stack := hlStack(hlArg.fp)
	hlPut2(hlHead(hlArg.kind, hlArg.size, hlArg.addr), uint64(stack)|uint64(hlHome(hlArg.addr))<<24|hl.clock<<32)
}

var (
	// hlStacks numbers call stacks by their hash. Number 0 is "unknown".
	hlStacks [1 << 18]struct {
		hash uint64
		id   uint32
	}
	hlStackCount uint32
	hlPCs        [hlMaxDepth]uintptr
)

// hlStack returns the number of the current goroutine's stack, from frame fp up.
func hlStack(fp uintptr) uint32 {
	bounds := hl.cur.ptr().stack
	depth, limit, hash := 0, hlMaxDepth, uint64(1)
	if hlStackCount > uint32(len(hlStacks)/2) {
		limit = hlShallowDepth
	}
	for ; depth < limit && fp >= bounds.lo && fp+16 <= bounds.hi; depth++ {
		pc := *(*uintptr)(unsafe.Pointer(fp + 8))
		hlPCs[depth] = pc
		hash = (hash<<23 | hash>>41) + uint64(pc)
		fp = *(*uintptr)(unsafe.Pointer(fp))
	}
	for i := hash * 0x9e3779b97f4a7c15 >> 40; ; i++ {
		e := &hlStacks[i%uint64(len(hlStacks))]
		if e.hash == hash {
			return e.id
		}
		if e.id != 0 {
			continue
		}
		if hlStackCount > uint32(len(hlStacks)/8*7) {
			return 0
		}
		hlStackCount++
		e.hash, e.id = hash, hlStackCount
		hlDefineStack(e.id, hlPCs[:depth])
		return e.id
	}
}

func hlDefineStack(id uint32, pcs []uintptr) {
	for _, pc := range pcs {
		if hlIsNew(pc) {
			hlDefinePC(pc)
		}
	}
	hlPut(hlHead(EvStack, uintptr(len(pcs)), uintptr(id)))
	for _, pc := range pcs {
		hlPut(uint64(pc))
	}
}

func hlDefinePC(pc uintptr) {
	f := findfunc(pc - 1)
	if !f.valid() {
		return
	}
	u, first := newInlineUnwinder(f, pc-1)
	var frames uintptr
	for uf := first; uf.valid() && frames < 255; uf = u.next(uf) {
		frames++
	}
	hlPut(hlHead(EvPC, frames, pc))
	for uf := first; frames > 0; uf, frames = u.next(uf), frames-1 {
		file, line := u.fileLine(uf)
		hlPut(uint64(line))
		hlPutString(u.srcFunc(uf).name())
		hlPutString(file)
	}
}

var (
	// hlDefined is the set of return addresses and types already described.
	hlDefined      [1 << 19]uintptr
	hlDefinedCount int
)

func hlIsNew(addr uintptr) bool {
	for i := addr * 0x9e3779b97f4a7c15 >> 40; addr != 0; i++ {
		e := &hlDefined[i%uintptr(len(hlDefined))]
		if *e == addr || *e == 0 && hlDefinedCount > len(hlDefined)/8*7 {
			break
		}
		if *e == 0 {
			*e = addr
			hlDefinedCount++
			return true
		}
	}
	return false
}

// hlDefineType describes a type, after the types that it is made of. Types
// that package reflect made go without their names: reading those takes a lock.
func hlDefineType(addr uintptr) {
	if !hlIsNew(addr) {
		return
	}
	t := (*_type)(unsafe.Pointer(addr))
	var elem uintptr
	var fields []abi.StructField
	switch t.Kind() {
	case abi.Array:
		elem = uintptr(unsafe.Pointer(t.ArrayType().Elem))
		hlDefineType(elem)
	case abi.Struct:
		fields = t.StructType().Fields
		for i := range fields {
			hlDefineType(uintptr(unsafe.Pointer(fields[i].Typ)))
		}
	}
	hlPut2(hlHead(EvType, uintptr(t.Kind()), addr), uint64(t.Size_))
	hlPut2(uint64(elem), uint64(len(fields)))
	if spanOfHeap(addr) == nil {
		hlPutString(toRType(t).string())
		hlPutString(toRType(t).pkgpath())
	} else {
		hlPut2(0, 0)
	}
	for i := range fields {
		hlPut2(uint64(fields[i].Offset), uint64(uintptr(unsafe.Pointer(fields[i].Typ))))
		hlPutString(fields[i].Name.Name())
	}
}
