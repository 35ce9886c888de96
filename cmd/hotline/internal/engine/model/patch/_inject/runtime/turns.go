package runtime

// Goroutines take turns on the one real P as if each ran on a core of its own. Each has a
// clock, which its accesses advance, and the one that is furthest behind runs next. A
// goroutine may run a quantum ahead of the others, but only a few ticks ahead when it touches
// contended memory.

import "unsafe"

// An hlG is the model's part of a goroutine. The zero value is a new one.
type hlG struct {
	id          uint64
	clock       uint64
	sliceEnd    uint64
	next        guintptr
	core        uint8
	resident    bool  // core is where it last ran
	holds       bool  // core is reserved for it
	system      bool  // the runtime's own: it needs no core, and is not modelled
	unpublished bool  // it has reported a plain access since its last synchronization
	preemptions uint8 // in a row, without a turn ending in a hook
}

var hl struct {
	cur       guintptr // the running goroutine, if it is modelled
	clock     uint64   // its clock
	end       uint64   // when its turn ends
	sync      uint64   // when it ends on contended memory
	core      uint8
	announced bool

	now       uint64 // no goroutine that can run is earlier
	counted   uint64 // the clock up to which work has been counted
	work      uint64 // ticks of all goroutines
	overlap   uint64 // those during which another core was busy
	idle      uint64 // nanoseconds with nothing to run; each is a tick
	idleSince int64
	procs     int // GOMAXPROCS, as the program sees it
	switches  uint64
	rounds    uint64
	pinned    bool
}

// A switch to or from a goroutine that is locked to its thread is a switch of threads, which
// costs hundreds of times more, so such turns are longer.
const hlPinnedTurns = 16

//go:nosplit
func hlIsCurrent() bool { return guintptr(unsafe.Pointer(getg())) == hl.cur }

// hlAdopt makes the caller current, if it is to be modelled. After a system
// call, a goroutine can get the P without the scheduler.
//
//go:nosplit
//go:noinline
func hlAdopt() bool {
	gp := getg()
	if !hlOn || gp != gp.m.curg || gp.m.p == 0 || gp.syscallsp != 0 || gp.hl.system {
		return false
	}
	systemstack(hlAdoptCaller)
	return hlIsCurrent()
}

func hlAdoptCaller() { hlEnter(getg().m.curg) }

// hlHandOver lets a coroutine carry on its partner's turn, under the same identity.
func hlHandOver(from, to *g) {
	from.hl, to.hl = to.hl, from.hl
	if hl.cur.ptr() == from {
		hl.cur.set(to)
	}
}

// hlYield ends the current turn, where that is safe.
//
//go:nosplit
func hlYield() {
	gp := getg()
	mp := gp.m
	if mp.locks != 0 || mp.mallocing != 0 || mp.preemptoff != "" || mp.dying != 0 || gp.stackguard0 == stackFork {
		return
	}
	if pp := mp.p.ptr(); gp.lockedm != 0 && (mp.lockedInt != 0 || hlWheel.count == 0 && pp.runnext == 0) {
		hl.end = hl.clock + hlSet[SetQuantum]
		hl.sync = hl.end
		return
	}
	mcall(hlSwitch)
}

func hlSwitch(gp *g) {
	hlSuspend()
	gp.hl.preemptions = 0
	gp.hl.clock += hlRandom(hlForSchedule) & 1 // Equal loops must not stay in step.
	if hlCores.waiting.head != 0 && gp.hl.clock > gp.hl.sliceEnd {
		hlReleaseCore(gp)
	}

	// The real scheduler runs timers and the collector, so it gets some turns.
	hl.switches++
	direct := hl.switches%64 != 0 && !gp.preempt && gp.lockedm == 0 && !traceEnabled() && !sched.gcwaiting.Load() && !sched.disable.user
	if !direct || !gp.atomicstatus.CompareAndSwap(_Grunning, _Grunnable) {
		trace := traceAcquire()
		if trace.ok() {
			trace.GoPreempt()
		}
		casgstatus(gp, _Grunning, _Grunnable)
		if trace.ok() {
			traceRelease(trace)
		}
	}
	dropg()
	hlAdmit(gp)
	if direct {
		if next := hlPick(getg().m.p.ptr()); next != nil {
			if next.lockedm == 0 {
				execute(next, true)
			}
			hlWheelPush(next)
		}
	}
	schedule()
}

// hlNext is the scheduler's source of goroutines. It returns nil if none can run.
func hlNext(pp *p) *g {
	hlLeave()
	hlEndIdle()
	if hl.rounds++; hl.rounds%16 == 0 {
		hlHousekeep()
	}
	gp := hlPick(pp)
	if gp == nil && gcBlackenEnabled == 0 {
		hl.idleSince = nanotime()
		hlFlushIfStale(hl.idleSince)
	}
	return gp
}

// hlHousekeep does what idle Ps would: the one P may never be idle.
func hlHousekeep() {
	if hlWheel.count > 0 && netpollinited() && netpollAnyWaiters() && sched.lastpoll.Load() != 0 {
		list, delta := netpoll(0)
		injectglist(&list)
		netpollAdjustWaiters(delta)
	}
	hlProgress()
	hlFlushIfStale(nanotime())
}

// hlFlushIfStale bounds what is lost if the program is killed.
func hlFlushIfStale(now int64) {
	if now-hlOut.flushed > 20e6 {
		hlProgress()
		hlFlush()
	}
}

func hlEndIdle() {
	if hl.idleSince != 0 {
		d := uint64(max(nanotime()-hl.idleSince, 0))
		hl.idle, hl.now, hl.idleSince = hl.idle+d, hl.now+d, 0
	}
}

// hlPick takes in the goroutines that have become runnable, and returns the earliest.
func hlPick(pp *p) *g {
	for pp.runnext != 0 || pp.runqhead != pp.runqtail {
		if gp, _ := runqget(pp); gp != nil {
			hlAdmit(gp)
		}
	}
	if !sched.runq.empty() {
		lock(&sched.lock)
		for !sched.runq.empty() {
			hlAdmit(globrunqget())
		}
		unlock(&sched.lock)
	}
	hlFillCores()
	return hlWheelPop()
}

// hlEnter starts a turn.
func hlEnter(gp *g) {
	hlLeave()
	hlEndIdle()
	if hlIdentify(gp); gp.hl.system {
		return
	}
	if !gp.hl.holds {
		hlClaimCore(gp) // If none is free, it shares its last one for this turn.
	}
	hl.cur.set(gp)
	hlForgetLately()
	hl.core, hl.announced = gp.hl.core, false
	hl.clock = max(gp.hl.clock, hl.now)
	hl.counted = hl.clock

	quantum, slack := hlSet[SetQuantum], hlSet[SetSlack]
	if gp.lockedm != 0 && gp.lockedm.ptr().lockedInt == 0 {
		quantum, slack = quantum*hlPinnedTurns, slack*hlPinnedTurns
		if !hl.pinned && hlCores.busyCount > 1 {
			hl.pinned = true
			hlPut2(EvPinned, 0)
		}
	}
	r := hlRandom(hlForSchedule)
	hl.end = hl.clock + quantum/2 + (r>>32*quantum)>>32
	hl.sync = hl.end
	if hlWheel.count > 0 {
		hl.sync = hlWheelEarliest() + (r&(1<<32-1)*(slack+1))>>32
	}
}

func hlAccount() {
	ticks := hl.clock - hl.counted
	hl.counted = hl.clock
	hl.work += ticks
	if hlCores.busyCount > 1 {
		hl.overlap += ticks
	}
}

func hlSuspend() {
	hlAccount()
	gp := hl.cur.ptr()
	gp.hl.clock = max(gp.hl.clock, hl.clock)
	hl.cur = 0
	if hlWheel.count == 0 {
		hl.now = max(hl.now, hl.clock)
	}
}

// hlLeave ends the turn of a goroutine that has blocked, exited or been preempted.
func hlLeave() {
	gp := hl.cur.ptr()
	if gp == nil {
		return
	}
	hlSuspend()
	hlReleaseCore(gp)
	if readgstatus(gp)&^_Gscan != _Grunnable {
		gp.hl.preemptions = 0
		return
	}
	gp.hl.clock += hlGoschedTicks
	if gp.preempt {
		// A loop that calls no hook never advances its clock, and would always run next, so it
		// is charged some ticks. A single preemption is not charged, because a busy machine
		// can cause it.
		gp.hl.clock += 1 << (10 * gp.hl.preemptions)
		gp.hl.preemptions = min(gp.hl.preemptions+1, 2)
	}
}

// hlWake is called when gp is started or made ready.
func hlWake(gp *g) {
	if !hlOn || hl.cur == 0 || getg().m.curg != hl.cur.ptr() {
		return
	}
	if hlIdentify(gp); gp.hl.system {
		return
	}
	at := hl.clock + hlSet[SetWake]
	gp.hl.clock = max(gp.hl.clock, at)
	hl.end, hl.sync = min(hl.end, at), min(hl.sync, at)
	var mutex uint64
	if gp.waitreason.isMutexWait() {
		mutex = 1
	}
	if !hl.announced {
		hlAnnounce()
	}
	hlPut2(hlHead(EvWake, 0, uintptr(gp.hl.id)), mutex)
}

// hlExited is called when gp ends, before its g can be reused.
func hlExited(gp *g) {
	hlLeave()
	hlEvict(gp)
	gp.hl = hlG{}
}

func hlIdentify(gp *g) {
	if gp.hl.id == 0 {
		gp.hl.id, gp.hl.system = gp.goid, isSystemGoroutine(gp, true)
	}
}
