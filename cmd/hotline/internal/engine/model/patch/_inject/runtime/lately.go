package runtime

// No other core runs during a turn, so an access that the filter drops once can be dropped
// until the turn ends. Those answers are cached in a table that fits the real L1 cache, so
// most accesses never touch the filter's large tables.

// An hlAnswer holds the bytes of a Unit that need no report in one turn.
type hlAnswer struct {
	tag   uintptr
	bytes [2]uint64 // to read; to write
	_     uintptr
}

var hlLately struct {
	turn    uintptr // in the bits of a tag that no Unit's number reaches
	answers [128]hlAnswer
}

const hlTurnShift = 44

func hlForgetLately() {
	if hlLately.turn += 1 << hlTurnShift; hlLately.turn == 0 {
		clear(hlLately.answers[:])
	}
}

// hlKnown returns the bytes of addr's Unit that need no report: for a read if
// write is 0, and for a write if it is 1.
//
//go:nosplit
func hlKnown(addr, write uintptr) uint64 {
	a := &hlLately.answers[addr/Unit%uintptr(len(hlLately.answers))]
	if a.tag != addr/Unit+hlLately.turn {
		return 0
	}
	return a.bytes[write%2]
}

// hlKnow adds to the bytes of addr's Unit that need no report.
//
//go:nosplit
func hlKnow(addr uintptr, read, write uint64) {
	a := &hlLately.answers[addr/Unit%uintptr(len(hlLately.answers))]
	if tag := addr/Unit + hlLately.turn; a.tag != tag {
		a.tag, a.bytes[0], a.bytes[1] = tag, read, write
		return
	}
	a.bytes[0] |= read
	a.bytes[1] |= write
}

// hlPass counts an access that needs no report, unless the turn is at its end.
//
//go:nosplit
func hlPass(addr uintptr) bool {
	clock := hl.clock + 1
	if !hlIsCurrent() || getg().syscallsp != 0 || clock >= hl.end {
		return false
	}
	hl.clock, hlRecent[clock%uint64(len(hlRecent))] = clock, addr
	return true
}
