package runtime

// Pointers to a contended object give a name to what has none of its own, such
// as a channel or a slice's array.

import "unsafe"

var (
	// hlRecent holds addresses accessed lately. One of them is likely to hold
	// the pointer through which the current access is made.
	hlRecent [32]uintptr

	// hlSearches counts the searches of the globals, which are slow.
	hlSearches int
)

// hlSampleHolders reports pointers to the object at addr: a few times while its
// conflicts are counted, and now and then afterwards.
func hlSampleHolders(addr uintptr, conflicts uint8) {
	r := hlRandom(hlForSampling)
	if conflicts%32 != 0 && r%512 != 0 {
		return
	}
	span := spanOfHeap(addr)
	if span == nil {
		return
	}
	size := span.elemsize
	base := addr - (addr-span.base())%size
	for _, at := range &hlRecent {
		// An interface's pointer is its second word.
		if at%8 == 0 && at-base >= size && spanOfHeap(at) != nil && spanOfHeap(at+8) != nil {
			hlPutHolders(at, at+16, base, size)
		}
	}
	// Later searches are made at random, so that on average each conflict costs about one word
	// of scanning.
	m := &firstmoduledata
	if conflicts == 64 && hlSearches < 256 || r%512 == 0 && r>>16%uint64((m.edata-m.data+m.ebss-m.bss)/4096+1) == 0 {
		hlSearches++
		hlPutHolders(m.data, m.edata, base, size)
		hlPutHolders(m.bss, m.ebss, base, size)
	}
}

func hlPutHolders(from, to, base, size uintptr) {
	for at := alignUp(from, 8); at+8 <= to; at += 8 {
		if p := *(*uintptr)(unsafe.Pointer(at)); p-base < size {
			hlPut2(hlHead(EvHolder, 0, p), uint64(at))
		}
	}
}
