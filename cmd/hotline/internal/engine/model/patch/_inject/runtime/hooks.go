package runtime

// The entry points: what the compiler's -race instrumentation and the patched
// standard library call. They are nosplit because their callers may be.

import (
	"internal/runtime/exithook"
	"unsafe"
)

// What things cost, in ticks. A plain access and a call cost one.
const (
	hlAtomicTicks  = 4
	hlAllocTicks   = 8
	hlChanTicks    = 16
	hlGoschedTicks = 16
	hlSpinTicks    = 32
)

var (
	hlOn  bool
	hlSet [SetCount]uint64
)

func init() {
	settings := gogetenv(EnvSettings)
	if settings == "" {
		return
	}
	i := 0
	for _, c := range []byte(settings) {
		if c == ',' {
			i++
		} else {
			hlSet[i] = hlSet[i]*10 + uint64(c-'0')
		}
	}
	// One P makes the hooks mutually exclusive, so they need no locks.
	GOMAXPROCS(1)
	// Instrumented code can hold a stack address in a uintptr across a hook.
	debug.gcshrinkstackoff = 1
	hl.procs = int(hlSet[SetCores])
	for i := range hlSeeds {
		hlSeeds[i] = (hlSet[SetSeed]*4 + uint64(i)) * 0xd1342543de82ef95
	}
	exithook.Add(exithook.Hook{F: hlExit, RunOnFailure: true})
	systemstack(func() {
		hlPut2(hlHead(EvStart, 0, uintptr(unsafe.Pointer(&firstmoduledata))), 0)
		hlFlush()
		hlOn = true
	})
}

func hlExit() { systemstack(hlClose) }

func hlClose() {
	hlProgress()
	hlFlush()
	hlOut.closed = true
}

//go:nosplit
func raceread(addr uintptr) {
	if hlKnown(addr, 0)>>(addr%Unit)&1 == 0 || !hlPass(addr) {
		hlAccess(addr, 1, EvRead)
	}
}

//go:nosplit
func racewrite(addr uintptr) {
	if hlKnown(addr, 1)>>(addr%Unit)&1 == 0 || !hlPass(addr) {
		hlAccess(addr, 1, EvWrite)
	}
}

//go:nosplit
func racereadrange(addr, size uintptr) { hlRange(addr, size, EvRead) }

//go:nosplit
func racewriterange(addr, size uintptr) { hlRange(addr, size, EvWrite) }

//go:nosplit
func racefuncenter(pc uintptr) {
	if hlIsCurrent() {
		hl.clock++
	}
}

//go:nosplit
func racefuncexit() {}

//go:nosplit
func hlRange(addr, size, kind uintptr) {
	for size > 0 {
		n := min(size, Unit-addr%Unit)
		if hlBytes(addr, n)&^hlKnown(addr, kind/EvWrite) != 0 || !hlPass(addr) {
			hlAccess(addr, n, kind)
		}
		addr, size = addr+n, size-n
	}
}

//go:nosplit
func hlCopy(to, from unsafe.Pointer, size uintptr) {
	hlRange(uintptr(from), size, EvRead)
	hlRange(uintptr(to), size, EvWrite)
}

//go:linkname hlAtomic sync/atomic.hlAtomic
//go:nosplit
func hlAtomic(addr, size, kind uintptr) {
	if hlIsCurrent() {
		hl.clock += hlAtomicTicks - 1
	}
	hlAccess(addr, min(size, Unit-addr%Unit), kind)
}

// hlSwapped passes on the result of a compare-and-swap, and reports a failure.
//
//go:linkname hlSwapped sync/atomic.hlSwapped
//go:nosplit
func hlSwapped(swapped bool) bool {
	if n := hlOut.n; !swapped && hlIsCurrent() && hl.announced && n+2 <= len(hlOut.words) {
		hlOut.words[n], hlOut.words[n+1] = EvRetry, hl.clock<<32
		hlOut.n += 2
	}
	return swapped
}

//go:linkname hlMap internal/runtime/maps.hlMap
//go:nosplit
func hlMap(addr, kind uintptr) { hlAccess(addr, 8, kind) }

//go:nosplit
func hlChan(c *hchan, kind uintptr) {
	if hlIsCurrent() {
		hl.clock += hlChanTicks - 1
	}
	hlAccess(uintptr(unsafe.Pointer(&c.lock)), 8, kind)
}

func hlSelect(cases []scase, order []uint16, sends int) {
	for _, i := range order {
		if int(i) < sends {
			hlChan(cases[i].c, EvSend)
		} else {
			hlChan(cases[i].c, EvRecv)
		}
	}
}

//go:linkname hlMutex internal/sync.hlMutex
//go:nosplit
func hlMutex(addr, kind uintptr) {
	if !hlIsCurrent() && !hlAdopt() {
		return
	}
	if n := hlOut.n; kind != EvWait && hl.announced && n+2 <= len(hlOut.words) {
		hlOut.words[n], hlOut.words[n+1] = hlHead(kind, 0, addr), hl.clock<<32
		hlOut.n += 2
		return
	}
	hlArg.addr, hlArg.size, hlArg.kind, hlArg.fp = addr, 0, kind, getfp()
	systemstack(hlPutAccess)
}

//go:linkname hlRWMutex sync.hlMutex
//go:nosplit
func hlRWMutex(addr, kind uintptr) { hlMutex(addr, kind) }

// hlSpin stands in for a round of a mutex's busy waiting.
//
//go:nosplit
func hlSpin() {
	if hlIsCurrent() {
		hl.clock += hlSpinTicks
		if hl.clock > hl.sync {
			hlYield()
		}
	}
}

func mallocgc(size uintptr, typ *_type, needzero bool) unsafe.Pointer {
	p := hlmallocgc(size, typ, needzero)
	if size > 0 && (hlIsCurrent() || hlAdopt()) {
		hlArg.addr, hlArg.size, hlArg.typ, hlArg.fp = uintptr(p), size, uintptr(unsafe.Pointer(typ)), getfp()
		systemstack(hlAllocated)
	}
	return p
}

//go:linkname hlMark testing.hlMark
func hlMark(mark uintptr, name string, n int) {
	if !hlIsCurrent() && !hlAdopt() {
		return
	}
	systemstack(func() {
		hlProgress()
		hlPut(hlHead(EvMark, mark, uintptr(n)))
		hlPutString(name)
		if mark == MarkBegin || mark == MarkEnd {
			hlFlush()
		}
	})
}

// hlBenchTime is the clock that decides b.N. It counts work, so that a busy
// machine runs as many operations as an idle one.
//
//go:linkname hlBenchTime testing.hlBenchTime
func hlBenchTime() int64 {
	if hlIsCurrent() {
		hlAccount()
	}
	return int64(hl.work*hlSet[SetTickTime] + hl.idle)
}

// Separate streams of random numbers, so that using one does not change another.
const (
	hlForSchedule = iota
	hlForSampling
	hlForRand
	hlForCheapRand
)

var hlSeeds [4]uint64

// hlRandom is SplitMix64.
//
//go:nosplit
func hlRandom(stream int) uint64 {
	hlSeeds[stream] += 0x9e3779b97f4a7c15
	x := hlSeeds[stream]
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// hlBooted is false while the runtime draws its hash keys. Those are fixed, so
// that keys fall into the same shards in every run.
var hlBooted bool
