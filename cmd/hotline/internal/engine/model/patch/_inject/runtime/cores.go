package runtime

// The modelled cores, and the queue of the goroutines that hold one.

import "internal/runtime/sys"

type hlQueue struct{ head, tail guintptr }

func (q *hlQueue) push(gp *g) {
	gp.hl.next = 0
	if q.head == 0 {
		q.head.set(gp)
	} else {
		q.tail.ptr().hl.next.set(gp)
	}
	q.tail.set(gp)
}

func (q *hlQueue) pop() *g {
	gp := q.head.ptr()
	q.head = gp.hl.next
	return gp
}

var hlCores struct {
	busy      [MaxCores]bool
	residents [MaxCores]int32 // live goroutines that last ran there
	busyCount int
	waiting   hlQueue // runnable, with no core free
}

// hlSetProcs stands in for GOMAXPROCS.
func hlSetProcs(n int) int {
	old := hl.procs
	if n > 0 {
		hl.procs = n
	}
	return old
}

// hlAdmit queues a runnable goroutine for its turn, or for a core.
func hlAdmit(gp *g) {
	if gp.hl.holds {
		hlWheelPush(gp)
		return
	}
	if hlIdentify(gp); gp.hl.system {
		gp.hl.clock = hl.now + hlGoschedTicks
		hlWheelPush(gp)
		return
	}
	hlCores.waiting.push(gp)
}

func hlFillCores() {
	for q := &hlCores.waiting; q.head != 0 && hlClaimCore(q.head.ptr()); {
		hlWheelPush(q.pop())
	}
}

// hlClaimCore reserves gp's last core if it is free, and otherwise the free
// core that is least likely to be wanted back.
func hlClaimCore(gp *g) bool {
	c := &hlCores
	cores := min(hl.procs, MaxCores)
	if c.busyCount >= cores {
		return false
	}
	if core := int(gp.hl.core); !gp.hl.resident || core >= cores || c.busy[core] {
		hlEvict(gp)
		best := -1
		for i := range cores {
			if !c.busy[i] && (best < 0 || c.residents[i] < c.residents[best]) {
				best = i
			}
		}
		gp.hl.core, gp.hl.resident = uint8(best), true
		c.residents[best]++
	}
	c.busy[gp.hl.core] = true
	c.busyCount++
	gp.hl.holds, gp.hl.sliceEnd = true, max(gp.hl.clock, hl.now)+hlSet[SetSlice]
	return true
}

func hlReleaseCore(gp *g) {
	if gp.hl.holds {
		gp.hl.holds, hlCores.busy[gp.hl.core] = false, false
		hlCores.busyCount--
	}
}

func hlEvict(gp *g) {
	if gp.hl.resident {
		gp.hl.resident = false
		hlCores.residents[gp.hl.core]--
	}
}

const hlSlots = 1024

// hlWheel orders goroutines by their clocks, with a slot for each tick from
// hl.now on. One that is further ahead waits in the last slot and goes round again.
var hlWheel struct {
	count int
	used  [hlSlots / 64]uint64
	slots [hlSlots]hlQueue
}

// hlHasWork reports whether the model holds runnable goroutines.
//
//go:nosplit
func hlHasWork() bool { return hlWheel.count > 0 || hlCores.waiting.head != 0 }

func hlWheelPush(gp *g) {
	i := min(max(gp.hl.clock, hl.now), hl.now+hlSlots-1) % hlSlots
	hlWheel.slots[i].push(gp)
	hlWheel.used[i/64] |= 1 << (i % 64)
	hlWheel.count++
}

// hlWheelEarliest returns the time of the first slot in use. There must be one.
func hlWheelEarliest() uint64 {
	for t := hl.now; ; t += 64 - t%64 {
		if used := hlWheel.used[t%hlSlots/64] >> (t % 64); used != 0 {
			return t + uint64(sys.TrailingZeros64(used))
		}
	}
}

func hlWheelPop() *g {
	for hlWheel.count > 0 {
		hl.now = hlWheelEarliest()
		i := hl.now % hlSlots
		gp := hlWheel.slots[i].pop()
		if hlWheel.slots[i].head == 0 {
			hlWheel.used[i/64] &^= 1 << (i % 64)
		}
		hlWheel.count--
		if gp.hl.clock <= hl.now {
			return gp
		}
		hlWheelPush(gp)
	}
	return nil
}
